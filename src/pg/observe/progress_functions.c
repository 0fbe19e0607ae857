/*
 * progress_functions.c: ringkm_running_fits, ringkm_peek and ringkm_finish.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/observe/peek.h"
#include "pg/observe/rights.h"

static const char *const phase_names[] = {
    [RK_PHASE_LOADING] = "loading",     [RK_PHASE_PREPARING] = "preparing",
    [RK_PHASE_SEEDING] = "seeding",     [RK_PHASE_SEARCHING] = "searching",
    [RK_PHASE_ITERATING] = "iterating", [RK_PHASE_GATHERING] = "gathering",
    [RK_PHASE_ABSORBING] = "absorbing", [RK_PHASE_SETTLING] = "settling",
    [RK_PHASE_COUNTING] = "counting"};

/* A slot's contents, all of one query. */
typedef struct Reading {
    SlotInfo info;
    RkPhase phase;
    int64 rows_loaded, rows_done;
    int threads, run, runs, iteration, clusters, significant;
    double share, cost;
    bool finishing;
} Reading;

static Reading read_slot(Slot *slot)
{
    RkGauges *gauges = &slot->gauges;

    SpinLockAcquire(&slot->lock);

    Reading reading = {.info = slot->info,
                       .phase = RK_GAUGE(gauges, phase),
                       .rows_loaded = RK_GAUGE(slot, rows_loaded),
                       .rows_done = RK_GAUGE(gauges, rows_done),
                       .threads = RK_GAUGE(gauges, threads),
                       .run = RK_GAUGE(gauges, run),
                       .runs = RK_GAUGE(gauges, runs),
                       .iteration = RK_GAUGE(gauges, iteration),
                       .clusters = RK_GAUGE(gauges, clusters),
                       .significant = RK_GAUGE(gauges, significant),
                       .share = RK_GAUGE(gauges, share),
                       .cost = RK_GAUGE(gauges, cost),
                       .finishing = RK_GAUGE(gauges, finishing)};

    SpinLockRelease(&slot->lock);
    return reading;
}

/* The view */

typedef struct ViewRow {
    Datum values[18];
    bool nulls[18];
    int count;
} ViewRow;

static void put(ViewRow *row, Datum value, bool known)
{
    row->values[row->count] = value;
    row->nulls[row->count++] = !known;
}

static void put_count(ViewRow *row, int count)
{
    put(row, Int32GetDatum(count), count >= 0);
}

/* The cost and the numbers of clusters tell of the rows' values, as a peek does. */
static void put_counters(ViewRow *row, const Reading *fit, bool may_peek)
{
    double share = fit->share < 0 && fit->rows_done >= 0 && fit->rows_loaded > 0
                       ? (double)fit->rows_done / (double)fit->rows_loaded
                       : fit->share;

    put(row, CStringGetTextDatum(fit->info.method), true);
    put(row, CStringGetTextDatum(phase_names[fit->phase]), true);
    put(row, Int64GetDatum(fit->rows_loaded), fit->rows_loaded >= 0);
    put(row, Int64GetDatum(Max(fit->rows_done, 0)), true);
    put_count(row, fit->iteration);
    put_count(row, may_peek ? fit->clusters : RK_UNKNOWN);
    put_count(row, may_peek ? fit->significant : RK_UNKNOWN);
    put(row, Float8GetDatum(fit->cost), may_peek && fit->cost >= 0);
    put_count(row, fit->threads);
    put(row, CStringGetTextDatum(fit->info.device), true);
    put(row, TimestampTzGetDatum(fit->info.started), true);
    put(row, Float8GetDatum(Min(share, 1)), share >= 0);
    put_count(row, fit->run);
    put_count(row, fit->runs);
    put(row, Int64GetDatum(fit->info.fits_done), true);
    put(row, BoolGetDatum(fit->finishing), true);
}

/* As in PostgreSQL's own progress views, anyone sees that there is a fit, and in which database. */
static ViewRow view_row(Slot *slot, const Reading *fit, Oid caller)
{
    const char *database = get_database_name(fit->info.database);
    Name name = palloc0(sizeof(NameData));
    ViewRow row = {};

    namestrcpy(name, database != NULL ? database : "");
    put_count(&row, fit->info.pid);
    put(&row, NameGetDatum(name), database != NULL);
    if (rights_to_progress(&fit->info)) {
        bool may_peek = rights_to_values(&fit->info, caller);

        if (may_peek)
            RK_SET_GAUGE(&slot->gauges, watched, true);
        put_counters(&row, fit, may_peek);
    }
    while (row.count < (int)lengthof(row.values))
        put(&row, (Datum)0, false);
    return row;
}

PG_FUNCTION_INFO_V1(ringkm_running_fits);
Datum ringkm_running_fits(PG_FUNCTION_ARGS)
{
    const ReturnSetInfo *result = (const ReturnSetInfo *)fcinfo->resultinfo;

    InitMaterializedSRF(fcinfo, 0);
    if (!progress_array_attach(WARNING))
        return (Datum)0;
    for (int i = 0; i < progress_array_size(); i++) {
        Reading fit = read_slot(progress_array_slot(i));

        if (slot_info_is_live(&fit.info)) {
            ViewRow row = view_row(progress_array_slot(i), &fit, fcinfo->flinfo->fn_oid);

            tuplestore_putvalues(result->setResult, result->setDesc, row.values, row.nulls);
        }
    }
    return (Datum)0;
}

/* Peeking and finishing */

/* NULL if the process is running no fit. The rights hold only for the query that info describes. */
static Slot *find_fit(FunctionCallInfo fcinfo, const char *action, SlotInfo *info)
{
    int pid = PG_GETARG_INT32(0);

    if (!progress_array_attach(WARNING))
        return NULL;
    for (int i = 0; i < progress_array_size(); i++) {
        *info = read_slot(progress_array_slot(i)).info;
        if (info->pid == pid && slot_info_is_live(info)) {
            rights_check(info, fcinfo->flinfo->fn_oid, action);
            return progress_array_slot(i);
        }
    }
    return NULL;
}

PG_FUNCTION_INFO_V1(ringkm_peek);
Datum ringkm_peek(PG_FUNCTION_ARGS)
{
    SlotInfo info;
    Slot *slot = find_fit(fcinfo, "peek at", &info);

    /* A backend cannot answer while it waits for itself. */
    StoredModel *model = slot != NULL && info.pid != MyProcPid ? peek_ask(slot, &info) : NULL;

    if (model == NULL)
        PG_RETURN_NULL();
    PG_RETURN_POINTER(model);
}

PG_FUNCTION_INFO_V1(ringkm_finish);
Datum ringkm_finish(PG_FUNCTION_ARGS)
{
    SlotInfo info;
    Slot *slot = find_fit(fcinfo, "finish", &info);

    if (slot == NULL)
        PG_RETURN_BOOL(false);

    SpinLockAcquire(&slot->lock);

    bool still_there = slot->info.pid == info.pid && slot->info.serial == info.serial;

    if (still_there)
        RK_SET_GAUGE(&slot->gauges, finishing, true);
    SpinLockRelease(&slot->lock);
    PG_RETURN_BOOL(still_there);
}
