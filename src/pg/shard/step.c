/*
 * step.c: the aggregates ringkm_step, ringkm_combine and ringkm_pass, whose state is a partial.
 *
 * Citus calls these through a wrapper that keeps no fn_extra, so the state holds all they need.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/arguments.h"
#include "pg/model/digest.h"
#include "pg/model/model_io.h"
#include "pg/shard/partial.h"

enum { STATE_ARGUMENT, INPUT_ARGUMENT, MODEL_ARGUMENT };

static Partial *state_of(FunctionCallInfo fcinfo)
{
    return partial_of(PG_GETARG_DATUM(STATE_ARGUMENT), aggregate_memory(fcinfo));
}

/* Rows */

static pg_noinline void start_reader(Partial *partial, void (*init)(Reader *, Oid), Oid type)
{
    MemoryContext caller = MemoryContextSwitchTo(partial->header.eoh_context);

    /* The type of a ringkm_vector's elements can change with every row. */
    reader_free(&partial->reader);
    init(&partial->reader, type);
    MemoryContextSwitchTo(caller);
}

/* Each ringkm_vector says what type of array it is. */
static Datum add_vector(Partial *partial, NullableDatum vector)
{
    if (!vector.isnull) {
        struct varlena *array = PG_DETOAST_DATUM_PACKED(vector.value);
        Oid type;

        memcpy(&type, VARDATA_ANY(array) + offsetof(FlatArrayHeader, elemtype), sizeof(type));
        if (unlikely(type != partial->reader_type)) {
            start_reader(partial, reader_init_for_elements, type);
            partial->reader_type = type;
        }
        vector.value = PointerGetDatum(array);
    }
    partial_add(partial, vector);
    return partial_datum(partial);
}

/* ringkm_step */

static pg_noinline Partial *start_step(FunctionCallInfo fcinfo)
{
    if (PG_ARGISNULL(MODEL_ARGUMENT))
        return partial_create((Bytes){}, aggregate_memory(fcinfo));

    StoredModel *stored = PG_GETARG_STORED_MODEL(MODEL_ARGUMENT);
    Model model = model_open(stored);
    Options as_refit = options_for_refine(NULL, &model.options);

    options_check_dims(&as_refit, model.core.dims);

    RkShardRequest request = {.kind = model.core.kind == RK_THRESHOLD_MODEL ? RK_COUNT : RK_STEP,
                              .dims = model.core.dims,
                              .model = &model.core};
    Partial *partial = partial_create(partial_serialized_request(&request, &model.options),
                                      aggregate_memory(fcinfo));

    partial->digest = model_digest(PointerGetDatum(stored));
    return partial;
}

static Partial *step_state(FunctionCallInfo fcinfo)
{
    if (unlikely(PG_ARGISNULL(STATE_ARGUMENT)))
        return start_step(fcinfo);

    Partial *partial = state_of(fcinfo);

    if (PG_ARGISNULL(MODEL_ARGUMENT)
            ? partial->serialized_request.size > 0
            : !model_digests_equal(remembered_digest(PG_GETARG_DATUM(MODEL_ARGUMENT)),
                                   partial->digest))
        reject_varying("the model");
    return partial;
}

PG_FUNCTION_INFO_V1(ringkm_step_add);
Datum ringkm_step_add(PG_FUNCTION_ARGS)
{
    return add_vector(step_state(fcinfo), argument_at(fcinfo, INPUT_ARGUMENT));
}

PG_FUNCTION_INFO_V1(ringkm_step_add_any);
Datum ringkm_step_add_any(PG_FUNCTION_ARGS)
{
    Partial *partial = step_state(fcinfo);

    if (unlikely(partial->reader.read == NULL))
        start_reader(partial, reader_init, get_fn_expr_argtype(fcinfo->flinfo, INPUT_ARGUMENT));
    partial_add(partial, argument_at(fcinfo, INPUT_ARGUMENT));
    return partial_datum(partial);
}

PG_FUNCTION_INFO_V1(ringkm_step_final);
Datum ringkm_step_final(PG_FUNCTION_ARGS)
{
    Bytes totals = partial_flatten(PG_GETARG_DATUM(STATE_ARGUMENT));
    Partial *partial = partial_expand(totals, CurrentMemoryContext);

    if (partial->serialized_request.size == 0)
        PG_RETURN_NULL();
    if (partial->request.kind != RK_STEP && partial->request.kind != RK_COUNT)
        partial_reject();
    partial_report(partial);

    RkPartial *core = partial_totals(partial);
    RkModel *model = rk_partial_counts(core->arena, core);

    report_all_skipped(&partial->rules, core->rows, partial->skipped);
    if (partial->request.kind == RK_STEP)
        rk_partial_move(core->arena, core, model);
    model->skipped = partial->skipped;

    StoredModel *stored = model_pack_whole(&(Model){*model, partial->model.options, totals}, NULL);

    DeleteExpandedObject(partial_datum(partial));
    PG_RETURN_POINTER(stored);
}

/* Merging */

/* Returns NULL if the state has another serialized request. */
static Partial *merge_into_state(FunctionCallInfo fcinfo, Bytes flat)
{
    if (PG_ARGISNULL(STATE_ARGUMENT))
        return partial_expand(flat, aggregate_memory(fcinfo));

    Partial *partial = state_of(fcinfo);

    return partial_merge(partial, flat) ? partial : NULL;
}

static Datum unchanged_state(FunctionCallInfo fcinfo)
{
    fcinfo->isnull = PG_ARGISNULL(STATE_ARGUMENT);
    return PG_GETARG_DATUM(STATE_ARGUMENT);
}

PG_FUNCTION_INFO_V1(ringkm_partial_merge);
Datum ringkm_partial_merge(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(INPUT_ARGUMENT))
        return unchanged_state(fcinfo);

    Partial *partial = merge_into_state(fcinfo, partial_flatten(PG_GETARG_DATUM(INPUT_ARGUMENT)));

    if (partial == NULL)
        reject_varying("the model");
    return partial_datum(partial);
}

PG_FUNCTION_INFO_V1(ringkm_combine_add);
Datum ringkm_combine_add(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(INPUT_ARGUMENT))
        return unchanged_state(fcinfo);

    Bytes totals = model_open(PG_GETARG_STORED_MODEL(INPUT_ARGUMENT)).totals;

    if (totals.size == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("only the results of ringkm_step can be combined"),
                errdetail("This model has no totals."),
                errhint("Pass each shard's result as it is, even if it is NULL. To merge separate "
                        "fits, cluster their centers with their weights."));

    Partial *partial = merge_into_state(fcinfo, totals);

    if (partial == NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("steps from different models cannot be combined"),
                errhint("Give ringkm_step the same model on every shard."));
    return partial_datum(partial);
}

/* ringkm_pass */

/*
 * Citus copies all the arguments of an aggregate into a new tuple for each row, unless there is
 * only one. So the call is ringkm_pass(ringkm_pass_row(v, request)), and this takes the request
 * from there.
 */
static pg_noinline Partial *start_pass(FunctionCallInfo fcinfo)
{
    const Aggref *call = AggGetAggref(fcinfo);
    const Expr *row =
        call != NULL && call->args != NIL ? llast_node(TargetEntry, call->args)->expr : NULL;
    List *arguments = row != NULL && IsA(row, FuncExpr) ? ((const FuncExpr *)row)->args : NIL;
    Expr *request = list_length(arguments) == 2 ? lsecond(arguments) : NULL;
    bool is_null = true;
    Datum flat = 0;

    if (request != NULL && (IsA(request, Const) || IsA(request, Param)) &&
        exprType((Node *)request) == get_func_rettype(fcinfo->flinfo->fn_oid)) {
        AggState *node = castNode(AggState, fcinfo->context);

        flat = ExecEvalExpr(ExecInitExpr(request, &node->ss.ps), node->tmpcontext, &is_null);
    }
    if (is_null)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("ringkm_pass serves only ringkm_cluster_distributed"),
                errhint("For one iteration, call ringkm_step."));

    Partial *partial = partial_expand(partial_flatten(flat), aggregate_memory(fcinfo));

    partial->rules.source = OPTIONS_OF_CALL;
    return partial;
}

PG_FUNCTION_INFO_V1(ringkm_pass_add);
Datum ringkm_pass_add(PG_FUNCTION_ARGS)
{
    return add_vector(PG_ARGISNULL(STATE_ARGUMENT) ? start_pass(fcinfo) : state_of(fcinfo),
                      argument_at(fcinfo, INPUT_ARGUMENT));
}
