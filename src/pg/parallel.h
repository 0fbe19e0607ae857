/*
 * parallel.h: the processes of a parallel query, which share one connection's caps.
 */
#ifndef RINGKM_PG_PARALLEL_H
#define RINGKM_PG_PARALLEL_H

#include "nodes/execnodes.h"

#pragma GCC visibility push(hidden)

void parallel_define_setting(void);

/* One run of a parallel plan, in its leader. */
typedef struct ParallelRun {
    const struct ParallelRun *outer; /* the one that called a function that began this one */
    const EState *executor;
    int sharers;    /* what parallel_sharers gives above the plan's Gathers */
    int nest_level; /* to give to AtEOXact_GUC if the run succeeds */
} ParallelRun;

/*
 * Before a plan runs: lowers the workers of each Gather that runs a step or a pass, or loads a
 * fit's rows, so that they and their leader keep within max_threads.
 */
void parallel_begin(ParallelRun *run, PlanState *plan, int max_threads);

/* After it, even if it has failed. */
void parallel_end(const ParallelRun *run);

/* The leader and its workers; 1 outside a parallel operation. */
int parallel_processes(void);

/*
 * The processes that may be running the calling code at once: all of them in a worker or below a
 * Gather, but 1 above it. A fit gets below one in a function that is marked PARALLEL SAFE.
 */
int parallel_sharers(void);

#pragma GCC visibility pop

#endif
