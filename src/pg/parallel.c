/*
 * parallel.c: counts the processes of a parallel query, and limits those that run fits.
 *
 * The limit is applied when a plan runs. The planner would be too early: it may come before the
 * library is loaded, and its plan may be cached under another cap.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/nodeAgg.h"
#include "nodes/nodeFuncs.h"
#include "storage/proc.h"

#include "pg/parallel.h"

/* The transition functions of shard/step.c that take rows. */
extern PGDLLEXPORT Datum ringkm_step_add(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ringkm_step_add_any(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ringkm_pass_add(PG_FUNCTION_ARGS);

typedef struct WorkerLimit {
    int allowed; /* to a Gather that runs a step */
    int most;    /* that any Gather has so far */
} WorkerLimit;

int parallel_planned_workers;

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

static bool limit_workers(PlanState *node, void *argument)
{
    WorkerLimit *limit = argument;
    int *workers = workers_of(node->plan);

    if (workers == NULL)
        return planstate_tree_walker(node, limit_workers, limit);

    if (*workers > limit->allowed && runs_a_step(node, NULL)) {
        /* The plan may be cached, so this run gets its own copy of the node. */
        size_t bytes = IsA(node->plan, Gather) ? sizeof(Gather) : sizeof(GatherMerge);

        node->plan =
            memcpy(MemoryContextAlloc(node->state->es_query_cxt, bytes), node->plan, bytes);
        workers = workers_of(node->plan);
        *workers = limit->allowed;
    }
    limit->most = Max(limit->most, *workers);
    return planstate_tree_walker(node, limit_workers, limit);
}

int parallel_limit_workers(PlanState *plan, int max_threads)
{
    WorkerLimit limit = {.allowed = max_threads - 1};

    limit_workers(plan, &limit);
    return limit.most;
}

/* Each worker joins its leader's lock group as it starts, and leaves it as it exits. */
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
    return size;
}

int parallel_processes(void)
{
    if (!IsInParallelMode())
        return 1;

    int started = lock_group_size();

    return Max(started, parallel_planned_workers + 1);
}
