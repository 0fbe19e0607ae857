/*
 * model_functions.c: the SQL functions that take a model apart or keep a part of it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "pg/memo.h"
#include "pg/model/model_io.h"
#include "pg/results.h"

typedef struct CenterScan {
    Model model;
    int64 min_size;
    int32 next;        /* position in the model */
    ArrayType *center; /* each row is a copy of it */
} CenterScan;

static void start_center_scan(FunctionCallInfo fcinfo)
{
    FuncCallContext *call = SRF_FIRSTCALL_INIT();
    MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
    CenterScan *scan = palloc0(sizeof(CenterScan));

    scan->model = model_open(PG_GETARG_STORED_MODEL(0));
    scan->min_size = PG_GETARG_INT64(1);
    scan->center = zeroed_array(FLOAT8OID, sizeof(double), scan->model.core.dims);
    call->user_fctx = scan;
    if (get_call_result_type(fcinfo, NULL, &call->tuple_desc) != TYPEFUNC_COMPOSITE)
        elog(ERROR, "return type must be a row type");
    BlessTupleDesc(call->tuple_desc);
    MemoryContextSwitchTo(caller);
}

/* PostgreSQL stores all the rows of a function before it applies WHERE, hence min_size. */
PG_FUNCTION_INFO_V1(ringkm_centers);
Datum ringkm_centers(PG_FUNCTION_ARGS)
{
    if (SRF_IS_FIRSTCALL())
        start_center_scan(fcinfo);

    FuncCallContext *call = SRF_PERCALL_SETUP();
    CenterScan *scan = call->user_fctx;
    const RkModel *model = &scan->model.core;

    while (scan->next < model->cluster_count && model->clusters[scan->next].size < scan->min_size)
        scan->next++;
    if (scan->next == model->cluster_count)
        SRF_RETURN_DONE(call);
    rk_model_center(model, scan->next, (double *)ARR_DATA_PTR(scan->center));

    const RkCluster *cluster = &model->clusters[scan->next++];
    Datum values[] = {
        Int32GetDatum(cluster->number),  Int64GetDatum(cluster->size),
        Float8GetDatum(cluster->weight), PointerGetDatum(scan->center),
        Float8GetDatum(cluster->cost),   Float8GetDatum(cluster->radius),
    };
    bool nulls[lengthof(values)] = {false};

    SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}

static Datum trials_as_jsonb(const RkModel *model)
{
    JsonWriter trials = json_writer_start_jsonb();

    model_write_trials(&trials, NULL, model);
    return JsonbPGetDatum(json_writer_jsonb(&trials));
}

PG_FUNCTION_INFO_V1(ringkm_info);
Datum ringkm_info(PG_FUNCTION_ARGS)
{
    enum { THRESHOLD_COLUMN = 9, TRIALS_COLUMN = 11 };
    Model opened = model_open_summary(PG_GETARG_DATUM(0));
    const RkModel *model = &opened.core;
    Datum values[] = {
        CStringGetTextDatum(options_method_name(&opened.options)),
        CStringGetTextDatum(options_metric_name(&opened.options)),
        Int32GetDatum(model->cluster_count),
        Int32GetDatum(model->dims),
        Int64GetDatum(model->rows),
        Int64GetDatum(model->skipped),
        Float8GetDatum(model->cost),
        Int32GetDatum(model->iterations),
        BoolGetDatum(model->converged),
        Float8GetDatum(model->threshold),
        JsonbPGetDatum(options_jsonb(&opened.options, options_in_scope(&opened.options))),
        model->trial_count > 0 ? trials_as_jsonb(model) : (Datum)0,
    };
    bool nulls[lengthof(values)] = {[THRESHOLD_COLUMN] = model->kind != RK_THRESHOLD_MODEL,
                                    [TRIALS_COLUMN] = model->trial_count == 0};

    return result_row(fcinfo, values, nulls, lengthof(values));
}

static int compare_number_to_cluster(const void *number, const void *cluster)
{
    int32 wanted = *(const int32 *)number;
    int32 found = ((const RkCluster *)cluster)->number;

    return (wanted > found) - (wanted < found);
}

/* For each of the model's clusters, whether the list names it. */
static bool *mark_listed(const RkModel *model, ArrayType *list)
{
    int count = ArrayGetNItems(ARR_NDIM(list), ARR_DIMS(list));
    const int32 *numbers = (const int32 *)ARR_DATA_PTR(list);
    bool *listed = palloc0(sizeof(bool) * model->cluster_count);

    if (count == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the list of clusters to keep is empty"),
                errdetail("A model has at least one cluster."));
    if (array_contains_nulls(list))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the list of clusters to keep must not contain NULL"));

    for (int i = 0; i < count; i++) {
        const RkCluster *cluster = bsearch(&numbers[i], model->clusters, model->cluster_count,
                                           sizeof(RkCluster), compare_number_to_cluster);

        CHECK_FOR_INTERRUPTS();
        if (!cluster)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("the model has no cluster %d", numbers[i]),
                    errhint("ringkm_centers lists its clusters."));
        listed[cluster - model->clusters] = true;
    }
    return listed;
}

static Datum keep_clusters(PG_FUNCTION_ARGS)
{
    Model whole = model_open(PG_GETARG_STORED_MODEL(0));
    const bool *listed = mark_listed(&whole.core, PG_GETARG_ARRAYTYPE_P(1));
    RkCluster *clusters = palloc(sizeof(RkCluster) * whole.core.cluster_count);
    RkModel kept = whole.core;

    kept.clusters = clusters;
    kept.cluster_count = 0;
    kept.rows = 0;
    kept.cost = 0;
    for (int32 i = 0; i < whole.core.cluster_count; i++) {
        const RkCluster *cluster = &whole.core.clusters[i];

        CHECK_FOR_INTERRUPTS();
        if (listed[i]) {
            clusters[kept.cluster_count++] = *cluster;
            kept.rows += cluster->size;
            kept.cost += cluster->cost;
        }
    }

    /* The fit rounded its total only once, and keeping everything should change nothing. */
    if (kept.cluster_count == whole.core.cluster_count && kept.rows == whole.core.rows)
        kept.cost = whole.core.cost;
    PG_RETURN_POINTER(model_pack(&kept, &whole.options));
}

PG_FUNCTION_INFO_V1(ringkm_keep);
Datum ringkm_keep(PG_FUNCTION_ARGS)
{
    return call_memoized(fcinfo, keep_clusters);
}
