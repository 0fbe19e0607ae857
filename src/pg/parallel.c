/*
 * parallel.c: counts the processes of a parallel query, and limits those that run fits.
 *
 * The limit is applied when a plan runs. The planner would be too early: it may come before the
 * library is loaded, and its plan may be cached under another cap.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "executor/nodeAgg.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "postmaster/bgworker_internals.h"
#include "storage/proc.h"
#include "utils/guc.h"

#include "pg/fit/load_node.h"
#include "pg/parallel.h"
#include "pg/walkers.h"

/* The transition functions of shard/step.c that take rows. */
extern PGDLLEXPORT Datum ringkm_step_add(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ringkm_step_add_any(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ringkm_pass_add(PG_FUNCTION_ARGS);

typedef struct WorkerLimit {
    int max_threads;
    bool is_nested; /* the whole plan runs below another's Gather */
    int most;       /* that any Gather has so far */
} WorkerLimit;

#define MOST_BYTES_SENT ((size_t)8 << 20)

#define PLANNED_WORKERS "ringkm.planned_workers"

/* Of the plan that is running. It is a setting so that workers know it before all have started. */
static int planned_workers;

static const ParallelRun *innermost_run;

void parallel_define_setting(void)
{
    DefineCustomIntVariable(PLANNED_WORKERS, "Internal: the workers that share ringkm's caps.",
                            NULL, &planned_workers, 0, 0, MAX_PARALLEL_WORKER_LIMIT, PGC_SUSET,
                            GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL, NULL,
                            NULL);
}

static bool runs_a_step(PlanState *node, void *unused)
{
    for (int i = 0; IsA(node, AggState) && i < ((AggState *)node)->numtrans; i++) {
        PGFunction function = ((AggState *)node)->pertrans[i].transfn.fn_addr;

        if (function == ringkm_step_add || function == ringkm_step_add_any ||
            function == ringkm_pass_add)
            return true;
    }
    return planstate_tree_walker(node, runs_a_step, NULL);
}

/* NULL unless the plan is a Gather or a Gather Merge. */
static int *workers_of(Plan *plan)
{
    if (IsA(plan, Gather))
        return &((Gather *)plan)->num_workers;
    return IsA(plan, GatherMerge) ? &((GatherMerge *)plan)->num_workers : NULL;
}

/* A query's text and parameters go to every worker through shared memory, and may hold a model. */
static bool is_too_large_to_send(const EState *executor)
{
    size_t text = executor->es_sourceText != NULL ? strlen(executor->es_sourceText) : 0;

    return text + EstimateParamListSpace(executor->es_param_list_info) > MOST_BYTES_SENT;
}

static int allowed_workers(PlanState *gather, const WorkerLimit *limit)
{
    if (!is_load_node(outerPlanState(gather)))
        return runs_a_step(gather, NULL) ? limit->max_threads - 1 : MAX_PARALLEL_WORKER_LIMIT;
    if (limit->is_nested || is_too_large_to_send(gather->state))
        return 0;
    return load_most_workers(limit->max_threads);
}

static bool limit_workers(PlanState *node, void *argument)
{
    WorkerLimit *limit = argument;
    int *workers = workers_of(node->plan);

    if (workers == NULL)
        return planstate_tree_walker(node, limit_workers, limit);

    int allowed = allowed_workers(node, limit);

    if (*workers > allowed) {
        /* The plan may be cached, so this run gets its own copy of the node. */
        size_t bytes = IsA(node->plan, Gather) ? sizeof(Gather) : sizeof(GatherMerge);

        node->plan =
            memcpy(MemoryContextAlloc(node->state->es_query_cxt, bytes), node->plan, bytes);
        workers = workers_of(node->plan);
        *workers = allowed;
    }
    limit->most = Max(limit->most, *workers);
    return planstate_tree_walker(node, limit_workers, limit);
}

void parallel_begin(ParallelRun *run, PlanState *plan, int max_threads)
{
    int sharers = parallel_sharers();
    WorkerLimit limit = {.max_threads = Max(max_threads / sharers, 1), .is_nested = sharers > 1};
    char workers[16];

    *run = (ParallelRun){innermost_run, plan->state, sharers, NewGUCNestLevel()};
    limit_workers(plan, &limit);

    /* The processes of a nested plan divide their leader's share. */
    int planned = Max(sharers * (limit.most + 1) - 1, planned_workers);

    snprintf(workers, sizeof(workers), "%d", Min(planned, MAX_PARALLEL_WORKER_LIMIT));
    set_config_option(PLANNED_WORKERS, workers, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
                      ERROR, false);
    innermost_run = run;
}

void parallel_end(const ParallelRun *run)
{
    innermost_run = run->outer;
}

/*
 * Each worker is in its leader's lock group while it lives. This counts those that no plan told of:
 * of an index build, of a second Gather, or of a query that began before the library was loaded.
 */
static int lock_group_size(void)
{
    PGPROC *leader = MyProc->lockGroupLeader;
    dlist_iter member;
    int size = 0;

    if (leader == NULL)
        return 1;
    LWLockAcquire(LockHashPartitionLockByProc(leader), LW_SHARED);
    dlist_foreach(member, &leader->lockGroupMembers)
    {
        size++;
    }
    LWLockRelease(LockHashPartitionLockByProc(leader));
    return Max(size, 1);
}

int parallel_processes(void)
{
    if (!IsInParallelMode())
        return 1;

    int started = lock_group_size();

    return Max(started, planned_workers + 1);
}

/* Where no plan told of the workers, some may be yet to start. */
static int presumed_processes(void)
{
    int processes = parallel_processes();
    int workers = Min(max_parallel_workers_per_gather, max_worker_processes);

    return planned_workers > 0 ? processes : Max(processes, workers + 1);
}

int parallel_sharers(void)
{
    if (!IsInParallelMode())
        return 1;
    if (IsParallelWorker())
        return presumed_processes();
    if (innermost_run == NULL)
        return ParallelContextActive() ? presumed_processes() : 1;

    /* A Gather sets this only while its leader runs the plan below it. */
    bool is_below = innermost_run->executor->es_query_dsa != NULL;

    return is_below ? parallel_processes() : innermost_run->sharers;
}
