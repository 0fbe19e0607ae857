/*
 * rows.c: ringkm_cluster_rows, ringkm_incremental_rows and ringkm_assign_rows: labels for a query.
 *
 * The vectors go to a store, and the keys wait in a tuplestore until their labels are known.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "pg/fit/fit.h"
#include "pg/fit/query.h"
#include "pg/host.h"

/* Enough to pay for starting threads and choosing a screen, were all values doubles. */
#define BATCH_BYTES ((size_t)256 << 20)

/* What a label, and the work of finding it, adds to a row. */
#define LABEL_BYTES 64

/* A k-means row meets every center, so this many pay for preparing any number of them. */
#define ENOUGH_KMEANS_ROWS 4096

/* Filing a center in a threshold model's index costs about as much as looking up a row. */
#define ROWS_PER_CENTER 16

typedef struct Labelling {
    Feed feed;
    Reader reader;
    int64 batch_rows; /* 0 if all rows are labelled at once */
    Tuplestorestate *keys;
    TupleTableSlot *key_slot; /* a key, and whether its row was kept */
    const ReturnSetInfo *result;
} Labelling;

/* Gives a result row for each key that waits, and starts afresh. */
static void label_batch(Labelling *labelling)
{
    RkLabels *labels = fit_labels(&labelling->feed);
    TupleTableSlot *slot = labelling->key_slot;
    MemoryContext caller = MemoryContextSwitchTo(labelling->feed.memory);
    int64 next_label = 0;

    while (tuplestore_gettupleslot(labelling->keys, true, false, slot)) {
        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(slot);

        bool kept = DatumGetBool(slot->tts_values[1]);
        RkMatch match = kept ? rk_labels_get(labels, next_label++) : (RkMatch){};
        Datum values[] = {slot->tts_values[0], Int32GetDatum(match.cluster),
                          Float8GetDatum(match.distance)};
        bool nulls[] = {slot->tts_isnull[0], match.cluster == 0, !kept};

        tuplestore_putvalues(labelling->result->setResult, labelling->result->setDesc, values,
                             nulls);
    }
    MemoryContextSwitchTo(caller);
    tuplestore_clear(labelling->keys);
    feed_release(&labelling->feed);
}

static void take_row(void *argument, NullableDatum key, NullableDatum vector)
{
    Labelling *labelling = argument;
    Feed *feed = &labelling->feed;

    feed->rules.key = key;

    Datum values[] = {key.value, BoolGetDatum(feed_add(feed, vector, NULL))};
    bool nulls[] = {key.isnull, false};

    tuplestore_putvalues(labelling->keys, labelling->key_slot->tts_tupleDescriptor, values, nulls);
    if (labelling->batch_rows > 0 && feed_rows(feed) >= labelling->batch_rows)
        label_batch(labelling);
}

/* Each batch prepares the model anew. To keep that a small share, rows may go to the file. */
static int64 rows_per_batch(const Request *request)
{
    if (request->task != TASK_APPLY)
        return 0;

    const RkModel *model = &request->model.core;
    size_t bytes = Min(BATCH_BYTES, fit_host.memory_limit / 2);
    int64 fitting = (int64)(bytes / (sizeof(double) * model->dims + LABEL_BYTES)) + 1;
    int64 paying = (int64)ROWS_PER_CENTER * model->cluster_count;

    return Max(fitting,
               model->kind == RK_THRESHOLD_MODEL ? paying : Min(paying, ENOUGH_KMEANS_ROWS));
}

static Labelling *start_labelling(const Request *request, const ReturnSetInfo *result)
{
    Labelling *labelling = palloc0(sizeof(Labelling));
    TupleDesc key_columns = CreateTemplateTupleDesc(2);

    TupleDescCopyEntry(key_columns, 1, result->setDesc, 1);
    TupleDescInitEntry(key_columns, 2, "kept", BOOLOID, -1, 0);

    feed_init(&labelling->feed, request, &labelling->reader, CurrentMemoryContext);
    labelling->feed.rules.key_type = TupleDescAttr(key_columns, 0)->atttypid;
    labelling->batch_rows = rows_per_batch(request);
    labelling->keys = tuplestore_begin_heap(false, false, work_mem);
    labelling->key_slot = MakeSingleTupleTableSlot(key_columns, &TTSOpsMinimalTuple);
    labelling->result = result;
    return labelling;
}

/* The query comes first, or second after a value of the key's type. */
static Datum label_query(FunctionCallInfo fcinfo, Task task, int query_position)
{
    check_not_null(argument_at(fcinfo, query_position), "the query");
    InitMaterializedSRF(fcinfo, 0);

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm rows", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Arguments arguments = arguments_at(fcinfo, query_position + 1);

    arguments.outlast_request = true;

    const Request *request = request_create(task, arguments);
    Labelling *labelling = start_labelling(request, (const ReturnSetInfo *)fcinfo->resultinfo);

    query_scan(TextDatumGetCString(PG_GETARG_DATUM(query_position)), labelling->feed.rules.key_type,
               &labelling->reader, take_row, labelling);
    label_batch(labelling);

    tuplestore_end(labelling->keys);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(ringkm_cluster_rows);
Datum ringkm_cluster_rows(PG_FUNCTION_ARGS)
{
    /* The last three arguments are the query, k and the options. */
    return label_query(fcinfo, TASK_CLUSTER, PG_NARGS() - 3);
}

PG_FUNCTION_INFO_V1(ringkm_incremental_rows);
Datum ringkm_incremental_rows(PG_FUNCTION_ARGS)
{
    return label_query(fcinfo, TASK_INCREMENTAL, PG_NARGS() - 3);
}

PG_FUNCTION_INFO_V1(ringkm_assign_rows);
Datum ringkm_assign_rows(PG_FUNCTION_ARGS)
{
    /* The last two are the query and the model. */
    return label_query(fcinfo, TASK_APPLY, PG_NARGS() - 2);
}
