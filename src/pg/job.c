/*
 * job.c: every arena gets its share of the caps, and is destroyed however its statement ends.
 */
#include "postgres.h"

#include "access/xact.h"

#include "core/observe/observer.h"
#include "pg/host.h"
#include "pg/job.h"
#include "pg/parallel.h"
#include "pg/placeholders.h"

static dlist_head running_jobs = DLIST_STATIC_INIT(running_jobs);
static int sharing_jobs;

/*
 * An aborted statement's memory can outlast the point where PostgreSQL closes the transaction's
 * temporary files. This comes before it, so the shared file is closed once, by the host.
 */
static void end_all_jobs(XactEvent event, void *unused)
{
    /* Held cursors and deferred work may still run after these. */
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PARALLEL_PRE_COMMIT ||
        event == XACT_EVENT_PRE_PREPARE)
        return;

    while (!dlist_is_empty(&running_jobs))
        job_end(dlist_head_element(Job, link, &running_jobs));
}

static void end_with_owner(void *job)
{
    job_end(job);
}

/* Gives fit_host the caps that hold where the job now runs. Returns how many share them. */
static int take_share(Job *job)
{
    int processes = parallel_sharers();

    if (processes > 1 && !job->shares) {
        job->shares = true;
        sharing_jobs++;
    }
    host_share_among(processes);
    return processes;
}

static void give_up_share(Job *job)
{
    if (job->shares && --sharing_jobs == 0)
        host_share_among(1);
    job->shares = false;
}

void job_begin(Job *job, RkHost *host, MemoryContext owner)
{
    static bool watching_transactions;

    placeholders_require_caps();
    if (!watching_transactions) {
        RegisterXactCallback(end_all_jobs, NULL);
        watching_transactions = true;
    }
    if (job->on_reset.func == NULL) {
        job->on_reset = (MemoryContextCallback){.func = end_with_owner, .arg = job};
        MemoryContextRegisterResetCallback(owner, &job->on_reset);
    }
    job->arena = rk_arena_create(host, owner);
    dlist_push_head(&running_jobs, &job->link);
    take_share(job);
}

static void show_threads(int threads)
{
    if (fit_host.observer != NULL)
        RK_SET_GAUGE(fit_host.observer->gauges, threads, threads);
}

int job_await_turn(Job *job)
{
    int threads = host_whole_max_threads();

    if (take_share(job) <= threads)
        return NO_TURN;
    show_threads(0);

    int turn = turn_take(threads);

    show_threads(1);
    return turn;
}

void job_end(Job *job)
{
    RkArena *arena = job->arena;

    if (arena == NULL)
        return;
    job->arena = NULL;
    dlist_delete(&job->link);
    rk_arena_destroy(arena);
    give_up_share(job);
    host_release_if_idle();
}

void job_abandon(int code, Datum job)
{
    job_end((Job *)DatumGetPointer(job));
}
