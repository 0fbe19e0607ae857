/*
 * minimize.c: ringkm_minimize, its arguments, and a SQL function as the core's objective.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "core/base/vector.h"
#include "core/minimize/minimize.h"
#include "pg/arguments.h"
#include "pg/host.h"
#include "pg/job.h"

#if PG_VERSION_NUM < 160000
#define schema_aclcheck(schema, role, mode) pg_namespace_aclcheck(schema, role, mode)
#else
#define schema_aclcheck(schema, role, mode) object_aclcheck(NamespaceRelationId, schema, role, mode)
#endif

/* How many coordinates the context of an error shows. */
#define SHOWN_COORDINATES 10

enum { ARG_OBJECTIVE, ARG_LOWER, ARG_UPPER, ARG_SAMPLES, ARG_KEEP, ARG_K, ARG_SEED };

static const char *const argument_names[] = {"objective", "lower", "upper", "samples",
                                             "keep",      "k",     "seed"};

/* The objective */

typedef struct Objective {
    ExprState *call;
    ExprContext *context;
    int dims;
    const double *x; /* of the call under way */
} Objective;

/* What keeps the function from being an objective, or NULL. */
static const char *find_fault(const FormData_pg_proc *function)
{
    if (function->prokind == PROKIND_AGGREGATE)
        return "It is an aggregate.";
    if (function->prokind == PROKIND_PROCEDURE)
        return "It is a procedure.";
    if (function->prokind == PROKIND_WINDOW)
        return "It is a window function.";
    if (function->proretset)
        return "It returns a set.";
    if (function->pronargs != 1 || function->proargtypes.values[0] != FLOAT8ARRAYOID)
        return "It does not take exactly one argument, of type double precision[].";
    if (getBaseType(function->prorettype) != FLOAT8OID)
        return "It does not return double precision.";
    return NULL;
}

static void check_function(Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("function with OID %u does not exist", function));

    const FormData_pg_proc *form = (Form_pg_proc)GETSTRUCT(tuple);
    const char *fault = find_fault(form);
    const Oid schema = form->pronamespace;

    ReleaseSysCache(tuple);

    /* An OID, unlike a name, has passed through no check of its schema. */
    const AclResult access = schema_aclcheck(schema, GetUserId(), ACL_USAGE);

    if (access != ACLCHECK_OK)
        aclcheck_error(access, OBJECT_SCHEMA, get_namespace_name(schema));
    if (fault != NULL)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("%s cannot be an objective", format_procedure(function)),
                errdetail("%s", fault),
                errhint("Wrap it in a function from double precision[] to double precision."));
}

/* The executor checks EXECUTE, and runs hooks and statistics, as for a call in a query. */
static Objective prepare_objective(Oid function, int dims)
{
    CaseTestExpr *argument = makeNode(CaseTestExpr);

    check_function(function);
    argument->typeId = FLOAT8ARRAYOID;
    argument->typeMod = -1;

    FuncExpr *call = makeFuncExpr(function, get_func_rettype(function), list_make1(argument),
                                  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

    return (Objective){.call = ExecInitExpr((Expr *)call, NULL),
                       .context = CreateStandaloneExprContext(),
                       .dims = dims};
}

static Datum point_to_array(const double *x, int dims)
{
    Datum elements[RK_MINIMIZE_MAX_DIMS];

    for (int i = 0; i < dims; i++)
        elements[i] = Float8GetDatum(x[i]);
    return PointerGetDatum(construct_array(elements, dims, FLOAT8OID, sizeof(float8),
                                           FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static void name_the_point(void *argument)
{
    const Objective *objective = argument;
    StringInfoData text;

    initStringInfo(&text);
    for (int i = 0; i < Min(objective->dims, SHOWN_COORDINATES); i++)
        appendStringInfo(&text, "%s%s", i > 0 ? "," : "", float8out_internal(objective->x[i]));
    errcontext("objective of ringkm_minimize at {%s%s}", text.data,
               objective->dims > SHOWN_COORDINATES ? ",..." : "");
}

static double evaluate(const double *x, void *argument)
{
    Objective *objective = argument;
    ExprContext *context = objective->context;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    ErrorContextCallback frame = {error_context_stack, name_the_point, objective};
    bool is_null;

    objective->x = x;
    context->caseValue_datum = point_to_array(x, objective->dims);
    context->caseValue_isNull = false;
    error_context_stack = &frame;

    const Datum result = ExecEvalExpr(objective->call, context, &is_null);
    const double value = is_null ? NAN : DatumGetFloat8(result);

    if (value == -INFINITY)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("the objective has no finite minimum"), errdetail("It returned -Infinity."),
                errhint("Return NULL at points that should not count."));
    error_context_stack = frame.previous;
    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return value;
}

/* The other arguments */

static const double *read_bounds(FunctionCallInfo fcinfo, int position, int *dims)
{
    const char *name = argument_names[position];
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(position);

    if (ARR_NDIM(array) != 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be a one-dimensional array that is not empty", name));
    if (array_contains_nulls(array))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not contain NULL", name));
    *dims = ARR_DIMS(array)[0];
    if (*dims > RK_MINIMIZE_MAX_DIMS)
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("%s has %d elements, but the limit is %d", name, *dims, RK_MINIMIZE_MAX_DIMS));

    const double *bounds = (const double *)ARR_DATA_PTR(array);

    for (int i = 0; i < *dims; i++)
        if (!(fabs(bounds[i]) <= RK_MAX_MAGNITUDE))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("element %d of %s is %s", i + 1, name, float8out_internal(bounds[i])),
                    errdetail("A bound must lie between -1e100 and 1e100."),
                    errhint("The box is sampled evenly, so make it as small as you can."));
    return bounds;
}

static void read_box(FunctionCallInfo fcinfo, RkProblem *problem)
{
    int upper_dims;

    problem->lower = read_bounds(fcinfo, ARG_LOWER, &problem->dims);
    problem->upper = read_bounds(fcinfo, ARG_UPPER, &upper_dims);
    if (problem->dims != upper_dims)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("lower and upper differ in length"),
                errdetail("Their lengths are %d and %d.", problem->dims, upper_dims));
    for (int i = 0; i < problem->dims; i++)
        if (problem->lower[i] > problem->upper[i])
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("lower exceeds upper in element %d", i + 1),
                    errdetail("The bounds are %s and %s.", float8out_internal(problem->lower[i]),
                              float8out_internal(problem->upper[i])));
}

static int32 read_count(FunctionCallInfo fcinfo, int position)
{
    const int64 count = PG_GETARG_INT64(position);

    if (count < 1 || count > PG_INT32_MAX)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be from 1 to %d, not %lld", argument_names[position], PG_INT32_MAX,
                       (long long)count));
    return (int32)count;
}

static int32 read_kept(FunctionCallInfo fcinfo, int32 samples)
{
    const double keep = PG_GETARG_FLOAT8(ARG_KEEP);

    if (!(keep > 0 && keep <= 1))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("keep must be above 0 and at most 1, not %s", float8out_internal(keep)),
                errhint("It is a share of the samples: 0.1 keeps the best tenth."));

    const int32 kept = (int32)fmax(round(keep * samples), 1);

    if (kept > RK_MINIMIZE_MAX_KEPT)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%d samples would be kept, but the limit is %d", kept, RK_MINIMIZE_MAX_KEPT),
                errhint("Lower keep or samples."));
    return kept;
}

static RkProblem read_problem(FunctionCallInfo fcinfo)
{
    RkProblem problem = {};

    for (int position = 0; position < (int)lengthof(argument_names); position++)
        check_not_null(argument_at(fcinfo, position), argument_names[position]);
    read_box(fcinfo, &problem);
    problem.samples = read_count(fcinfo, ARG_SAMPLES);
    problem.kept = read_kept(fcinfo, problem.samples);
    problem.clusters = read_count(fcinfo, ARG_K);
    problem.seed = PG_GETARG_INT64(ARG_SEED);
    return problem;
}

/* The search */

static void put_minima(Job *job, const RkProblem *problem, const ReturnSetInfo *result)
{
    RkMinimizer *minimizer = rk_minimize_sample(job->arena, problem);
    const RkMinimum *minima;

    if (minimizer == NULL) {
        ereport(NOTICE, errmsg("no sample is feasible, so there is no minimum"),
                errdetail("The objective returned only NULL, NaN or Infinity."),
                errhint("Narrow the box, or raise samples."));
        return;
    }

    /*
     * The objective must run outside this. Exit callbacks are few and must nest, and it could
     * register its own, or call this function again.
     */
    JOB_RUN(job, rk_minimize_cluster(minimizer));

    const int count = rk_minimize_search(minimizer, &minima);

    for (int i = 0; i < count; i++) {
        Datum values[] = {point_to_array(minima[i].x, problem->dims),
                          Float8GetDatum(minima[i].value)};
        bool nulls[] = {false, false};

        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
        pfree(DatumGetPointer(values[0]));
    }
}

PG_FUNCTION_INFO_V1(ringkm_minimize);
Datum ringkm_minimize(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm minimize", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    RkProblem problem = read_problem(fcinfo);
    Objective objective = prepare_objective(PG_GETARG_OID(ARG_OBJECTIVE), problem.dims);
    Job *job = palloc0(sizeof(Job));

    problem.objective = evaluate;
    problem.argument = &objective;
    job_begin(job, &fit_host, memory);
    put_minima(job, &problem, (const ReturnSetInfo *)fcinfo->resultinfo);
    job_end(job);

    FreeExprContext(objective.context, true);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return (Datum)0;
}
