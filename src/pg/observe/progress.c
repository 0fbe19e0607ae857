/*
 * progress.c: keeps this backend's slot in the progress array true, however its fits end.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "pg/context_state.h"
#include "pg/host.h"
#include "pg/notice.h"
#include "pg/observe/peek.h"
#include "pg/observe/progress.h"
#include "pg/observe/progress_array.h"

/* A query that is loading takes the slot from another, such as an idle cursor's, this often. */
#define ROWS_BETWEEN_CLAIMS 1024

typedef struct FitQuery {
    ContextState context_state;
    uint64 serial; /* 0 until it is first shown */
    Oid role;
    TimestampTz started;
    int64 groups;
    int64 fits_done;
    bool finishing;    /* as of when it last left the slot */
    Finished finished; /* since the last notice */
} FitQuery;

struct Progress {
    FitQuery *query;
    int64 waiting_rows; /* of all its groups that are yet to be fitted */
};

typedef struct RunningFit {
    RkObserver observer;
    Progress *progress; /* NULL: there is none */
    const Options *options;
    SubTransactionId subtransaction;
} RunningFit;

/* Stands in for this backend's slot while there is no array. Nobody else sees it. */
static Slot private_slot;

static Slot *slot;
static int notices_owed; /* queries with finished fits that they have not told of */
static FitQuery *shown;
static FitQuery *loading; /* shown, in the phase of loading */
static RunningFit running;

/* Gives the slot to a query, or to none. The caller holds the lock. */
static void hand_over(FitQuery *query)
{
    if (shown != NULL)
        shown->finishing = RK_GAUGE(&slot->gauges, finishing);
    shown = query;
    slot->info.pid = 0;
    slot->peek = DSM_HANDLE_INVALID;
    RK_SET_GAUGE(&slot->gauges, asked, false);
    RK_SET_GAUGE(&slot->gauges, watched, false);
    RK_SET_GAUGE(&slot->gauges, finishing, query != NULL && query->finishing);
}

static void show(FitQuery *query, const Options *options, RkPhase phase, int dims, int64 rows)
{
    if (query->serial == 0) {
        static uint64 last_serial;

        query->serial = ++last_serial;
        query->started = GetCurrentTimestamp();
    }

    SlotInfo info = {.pid = MyProcPid,
                     .serial = query->serial,
                     .role = query->role,
                     .database = MyDatabaseId,
                     .started = query->started,
                     .fits_done = query->fits_done,
                     .dims = dims,
                     .device = "cpu"};

    strlcpy(info.method, options_method_name(options), sizeof(info.method));

    SpinLockAcquire(&slot->lock);
    if (shown != query)
        hand_over(query);
    slot->info = info;
    rk_gauges_clear(&slot->gauges);
    RK_SET_GAUGE(&slot->gauges, phase, phase);
    RK_SET_GAUGE(slot, rows_loaded, rows);
    SpinLockRelease(&slot->lock);
    loading = phase == RK_PHASE_LOADING ? query : NULL;
}

static void stop_running(void)
{
    running.progress = NULL;
    fit_host.observer = NULL;
}

static void withdraw(void)
{
    if (shown == NULL)
        return;
    stop_running();
    loading = NULL;
    SpinLockAcquire(&slot->lock);
    hand_over(NULL);
    SpinLockRelease(&slot->lock);
}

/* A failed query's memory can outlast its abort. One that does go on shows itself again. */
static void after_transaction(XactEvent event, void *unused)
{
    withdraw();
}

static void after_subtransaction(SubXactEvent event, SubTransactionId ending,
                                 SubTransactionId parent, void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB &&
        (running.progress == NULL || running.subtransaction >= ending))
        withdraw();
}

/* A query that has failed has no result to tell of. */
static void tell_of_finished(FitQuery *query)
{
    Finished finished = query->finished;

    if (finished.fits == 0)
        return;
    query->finished = (Finished){};
    notices_owed--;
    if (IsTransactionState())
        notice_finished_early(finished);
}

static void forget_query(ContextState *query)
{
    if (shown == (FitQuery *)query)
        withdraw();

    /* A cancel must not break off the release of the query's memory. */
    HOLD_INTERRUPTS();
    tell_of_finished((FitQuery *)query);
    RESUME_INTERRUPTS();
}

static ContextStateKind queries = {.size = sizeof(FitQuery), .before_leaving = forget_query};

void progress_give_notice(MemoryContext query_memory)
{
    if (unlikely(notices_owed > 0))
        tell_of_finished((FitQuery *)context_state_in(&queries, query_memory));
}

static FitQuery *query_in(MemoryContext memory)
{
    FitQuery *query = (FitQuery *)context_state_in(&queries, memory);

    if (!OidIsValid(query->role))
        query->role = GetUserId();
    return query;
}

static void take_slot(void)
{
    Slot *shared = progress_array_own_slot();

    if (slot == NULL) {
        SpinLockInit(&private_slot.lock);
        RegisterXactCallback(after_transaction, NULL);
        RegisterSubXactCallback(after_subtransaction, NULL);
    }
    slot = shared != NULL ? shared : &private_slot;
}

Progress *progress_create(MemoryContext query_memory)
{
    if (slot == NULL || (slot == &private_slot && shown == NULL))
        take_slot();

    Progress *progress = MemoryContextAlloc(query_memory, sizeof(Progress));

    *progress = (Progress){.query = query_in(query_memory)};
    return progress;
}

void progress_open_group(Progress *progress)
{
    progress->query->groups++;
}

void progress_load_rows(Progress *progress, const Options *options, int count)
{
    int64 rows = progress->waiting_rows += count;

    if (likely(loading == progress->query))
        RK_SET_GAUGE(slot, rows_loaded, rows);
    else if (running.progress == NULL &&
             (loading == NULL || (rows - 1) % ROWS_BETWEEN_CLAIMS < count))
        show(progress->query, options, RK_PHASE_LOADING, 0, rows);
}

static void answer(RkObserver *observer)
{
    peek_answer(slot, observer, running.options);
}

RkObserver *progress_begin(Progress *progress, const Options *options, int dims, int64 rows)
{
    progress->waiting_rows = Max(progress->waiting_rows - Max(rows, 0), 0);
    if (running.progress != NULL)
        return NULL;

    show(progress->query, options, RK_PHASE_PREPARING, dims, rows);
    running = (RunningFit){.observer = {.gauges = &slot->gauges, .answer = answer},
                           .progress = progress,
                           .options = options,
                           .subtransaction = GetCurrentSubTransactionId()};
    return &running.observer;
}

void progress_set_rows(Progress *progress, int64 rows)
{
    if (running.progress == progress)
        RK_SET_GAUGE(slot, rows_loaded, rows);
}

void progress_show_device(const char *name)
{
    if (running.progress == NULL)
        return;
    SpinLockAcquire(&slot->lock);
    strlcpy(slot->info.device, name != NULL ? name : "cpu", sizeof(slot->info.device));
    SpinLockRelease(&slot->lock);
}

bool progress_end(Progress *progress)
{
    FitQuery *query = progress->query;

    if (running.progress != progress)
        return false;
    rk_answer_peek(&running.observer);
    rk_offer(&running.observer, NULL, NULL);
    stop_running();

    /* Where more fits may follow, a request to finish that comes now is for those. */
    TimestampTz idle_since = query->groups > 1 ? GetCurrentTimestamp() : 0;

    SpinLockAcquire(&slot->lock);

    bool finishing = RK_GAUGE(&slot->gauges, finishing);
    int64 rows = RK_GAUGE(slot, rows_loaded);

    slot->info.fits_done = ++query->fits_done;
    slot->info.idle_since = idle_since;
    if (idle_since == 0)
        hand_over(NULL);
    SpinLockRelease(&slot->lock);

    if (finishing) {
        notices_owed += query->finished.fits++ == 0;
        query->finished.rows += Max(rows, 0);
    }
    return finishing;
}

void progress_count_unlabelled(Progress *progress, int64 rows)
{
    Assert(progress->query->finished.fits > 0);
    progress->query->finished.unlabelled += rows;
}
