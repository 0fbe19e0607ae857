/*
 * assign.c: ringkm_assign, ringkm_distance and ringkm_nearest, which take one row at a time.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/tuplestore.h"

#include "pg/apply/labelers.h"

static pg_noinline void create_reader(FmgrInfo *function)
{
    MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
    Reader *reader = palloc(sizeof(Reader));

    reader_init(reader, get_fn_expr_argtype(function, 0));
    function->fn_extra = reader;
    MemoryContextSwitchTo(caller);
}

/* The model's labeler, busy and with the vector loaded, or NULL if the row is left out. */
static inline Labeler *load_row(FunctionCallInfo fcinfo)
{
    if (unlikely(fcinfo->flinfo->fn_extra == NULL))
        create_reader(fcinfo->flinfo);

    Labeler *labeler = labeler_for(PG_GETARG_DATUM(1));
    RkVector vector = read_row(&labeler->rules, fcinfo->flinfo->fn_extra, PG_GETARG_DATUM(0));

    if (unlikely(vector.values == NULL))
        return NULL;

    labeler->busy = true;

    RkVerdict verdict = rk_labeler_load(labeler->core, vector);

    if (unlikely(verdict.status != RK_ROW_USABLE)) {
        labeler->busy = false;
        reject_values(&labeler->rules, vector, verdict);
        return NULL;
    }
    return labeler;
}

PG_FUNCTION_INFO_V1(ringkm_assign);
Datum ringkm_assign(PG_FUNCTION_ARGS)
{
    Labeler *labeler = load_row(fcinfo);

    if (labeler == NULL)
        PG_RETURN_NULL();

    int32 cluster = rk_labeler_cluster(labeler->core);

    labeler->busy = false;
    if (cluster == 0)
        PG_RETURN_NULL();
    PG_RETURN_INT32(cluster);
}

PG_FUNCTION_INFO_V1(ringkm_distance);
Datum ringkm_distance(PG_FUNCTION_ARGS)
{
    Labeler *labeler = load_row(fcinfo);

    if (labeler == NULL)
        PG_RETURN_NULL();

    RkMatch match = rk_labeler_match(labeler->core);

    labeler->busy = false;
    PG_RETURN_FLOAT8(match.distance);
}

PG_FUNCTION_INFO_V1(ringkm_nearest);
Datum ringkm_nearest(PG_FUNCTION_ARGS)
{
    const ReturnSetInfo *result = (const ReturnSetInfo *)fcinfo->resultinfo;
    int64 wanted = PG_GETARG_INT64(2);

    if (wanted < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("n must not be negative, but is %lld", (long long)wanted));

    /* This is called for each row, so spare it the catalog lookups for its columns. */
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);

    Labeler *labeler = load_row(fcinfo);

    if (labeler == NULL)
        return (Datum)0;

    int count = (int)Min(wanted, labeler->cluster_count);
    RkMatch *matches = palloc(sizeof(RkMatch) * count);

    rk_labeler_nearest(labeler->core, count, matches);
    labeler->busy = false;
    for (int i = 0; i < count; i++) {
        Datum values[] = {Int32GetDatum(matches[i].cluster), Float8GetDatum(matches[i].distance)};
        bool nulls[lengthof(values)] = {false};

        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return (Datum)0;
}
