/*
 * distributed.c: ringkm_cluster_distributed, which runs each request of a coordinator as one query.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/shard/coordinator.h"
#include "pg/fit/matview.h"
#include "pg/fit/request.h"
#include "pg/host.h"
#include "pg/notice.h"
#include "pg/observe/progress.h"
#include "pg/options/options_table.h"
#include "pg/receiver.h"
#include "pg/shard/partial.h"
#include "pg/shard/shard_query.h"

/* Unless the call gives a tolerance. A pass over all shards is too dear for the usual one. */
#define PASS_TOLERANCE 2e-4

enum { SOURCE_ARGUMENT, COLUMN_ARGUMENT, K_ARGUMENT };

typedef struct Fit {
    const Request *request;
    ShardQuery query;
    Job job;
    RkCoordinator *coordinator;
    Progress *progress;
    RkObserver *observer;
    int passes;
    int64 skipped;
} Fit;

/* Running a pass */

typedef struct Receiver {
    DestReceiver base;
    Partial *partial;
    Oid type;
    MemoryContext row_memory;
} Receiver;

static void start_results(DestReceiver *self, int operation, TupleDesc columns)
{
    if (TupleDescAttr(columns, 0)->atttypid != ((Receiver *)self)->type)
        elog(ERROR, "ringkm_pass returns the wrong type");
}

static bool receive_result(TupleTableSlot *slot, DestReceiver *self)
{
    const Receiver *receiver = (const Receiver *)self;
    bool is_null;
    Datum result = slot_getattr(slot, 1, &is_null);
    MemoryContext executor = MemoryContextSwitchTo(receiver->row_memory);

    if (!is_null && !partial_merge(receiver->partial, partial_flatten(result)))
        partial_reject();
    MemoryContextSwitchTo(executor);
    MemoryContextReset(receiver->row_memory);
    rk_answer_peek(fit_host.observer);
    return true;
}

static void warn_of_slow_plan(const ShardQuery *query)
{
    if (query->unshipped != NIL)
        ereport(WARNING,
                errmsg("the rows of foreign table \"%s\" are fetched in every pass",
                       get_rel_name(linitial_oid(query->unshipped))),
                errdetail("Its server lacks the option extensions 'ringkm', or a view or a row "
                          "security policy cannot be sent there."),
                errhint("Run ALTER SERVER ... OPTIONS (ADD extensions 'ringkm')."));
    if (query->synchronous > 1)
        ereport(WARNING, errmsg("the shards work one after another"),
                errhint("Run ALTER SERVER ... OPTIONS (ADD async_capable 'true'), and leave "
                        "enable_async_append on."));
}

/* Merges the shards' results into the partial, which comes in with no rows. */
static void run_pass(Fit *fit, Partial *partial)
{
    ParamListInfo parameters;
    PlannedStmt *plan = shard_query_plan(
        &fit->query, PointerGetDatum(PG_DETOAST_DATUM(partial_datum(partial))), &parameters);
    Receiver receiver = {
        ROW_RECEIVER(start_results, receive_result), partial, fit->query.partial_type,
        AllocSetContextCreate(CurrentMemoryContext, "ringkm result", ALLOCSET_DEFAULT_SIZES)};
    QueryDesc *run = CreateQueryDesc(plan, fit->query.text, GetActiveSnapshot(), InvalidSnapshot,
                                     &receiver.base, parameters, NULL, 0);

    ExecutorStart(run, 0);
    if (fit->passes++ == 0)
        warn_of_slow_plan(&fit->query);
#if PG_VERSION_NUM >= 180000
    ExecutorRun(run, ForwardScanDirection, 0);
#else
    ExecutorRun(run, ForwardScanDirection, 0, true);
#endif
    ExecutorFinish(run);
    ExecutorEnd(run);
    FreeQueryDesc(run);
}

/* The fit */

/* False if there is no usable row. */
static bool run_request(Fit *fit, const RkShardRequest *request)
{
    Options options = fit->request->options;

    /* The shards need names only to match fields, and their encodings may lack the characters. */
    if (!fit->query.has_fields)
        options.dim_names = (DimNames){};

    Partial *partial =
        partial_create(partial_serialized_request(request, &options), CurrentMemoryContext);

    run_pass(fit, partial);
    if (partial->rules.dims > 0)
        options_check_dims(&fit->request->options, partial->rules.dims);
    partial_report(partial);
    fit->skipped = partial->skipped;

    RkPartial *result = partial_totals(partial);

    report_all_skipped(&partial->rules, result != NULL ? result->rows : 0, partial->skipped);
    if (result == NULL || result->rows == 0)
        return false;
    progress_set_rows(fit->progress, result->rows);

    /* A fit in a view that the pass has read will have replaced it. */
    fit_host.observer = fit->observer;
    JOB_RUN(&fit->job, rk_coordinator_advance(fit->coordinator, result));
    return true;
}

static RkModel *run_coordinator(Fit *fit)
{
    MemoryContext pass_memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm pass", ALLOCSET_DEFAULT_SIZES);
    const RkShardRequest *request;
    bool has_rows = true;

    while (has_rows && (request = rk_coordinator_request(fit->coordinator)) != NULL) {
        MemoryContext caller = MemoryContextSwitchTo(pass_memory);

        has_rows = run_request(fit, request);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(pass_memory);
    }
    return has_rows ? rk_coordinator_model(fit->coordinator) : NULL;
}

static double pass_tolerance(const Request *request)
{
    return options_from_jsonb(request->given_options).set & OPTION_BIT(OPTION_TOLERANCE)
               ? request->options.core.tolerance
               : PASS_TOLERANCE;
}

static Fit *start_fit(FunctionCallInfo fcinfo)
{
    Fit *fit = palloc0(sizeof(Fit));

    check_not_null(argument_at(fcinfo, SOURCE_ARGUMENT), "source");
    check_not_null(argument_at(fcinfo, COLUMN_ARGUMENT), "vector_column");
    matview_check_relation(PG_GETARG_OID(SOURCE_ARGUMENT));
    fit->request = request_create(TASK_CLUSTER, arguments_at(fcinfo, K_ARGUMENT));
    fit->query = shard_query_create(PG_GETARG_OID(SOURCE_ARGUMENT),
                                    text_to_cstring(PG_GETARG_TEXT_PP(COLUMN_ARGUMENT)),
                                    get_func_namespace(fcinfo->flinfo->fn_oid));
    fit->progress = progress_create(CurrentMemoryContext);
    progress_open_group(fit->progress);
    fit_host.observer = fit->observer =
        progress_begin(fit->progress, &fit->request->options, 0, RK_UNKNOWN);
    job_begin(&fit->job, &fit_host, CurrentMemoryContext);
    fit->coordinator = rk_coordinator_create(fit->job.arena, &fit->request->options.core,
                                             fit->request->k, pass_tolerance(fit->request));
    return fit;
}

PG_FUNCTION_INFO_V1(ringkm_cluster_distributed);
Datum ringkm_cluster_distributed(PG_FUNCTION_ARGS)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm fit", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Fit *fit = start_fit(fcinfo);
    RkModel *model = run_coordinator(fit);
    bool was_finished = progress_end(fit->progress);
    StoredModel *stored = NULL;

    MemoryContextSwitchTo(caller);
    if (model != NULL) {
        if (model->cluster_count < fit->request->k && !was_finished)
            notice_few_rows(fit->request->k, model->cluster_count);
        if (!was_finished)
            notice_largest_k(fit->request->k, model, &fit->request->options);
        model->converged &= !was_finished;
        model->skipped = fit->skipped;
        stored = model_pack(model, &fit->request->options);
    }
    MemoryContextDelete(memory);
    fcinfo->isnull = stored == NULL;
    PG_RETURN_POINTER(stored);
}
