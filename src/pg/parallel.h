/*
 * parallel.h: the processes of a parallel query, which share one connection's caps.
 */
#ifndef RINGKM_PG_PARALLEL_H
#define RINGKM_PG_PARALLEL_H

#include "nodes/execnodes.h"

#pragma GCC visibility push(hidden)

/*
 * Before a plan runs: lowers the workers of each Gather that runs a step or a pass, so that they
 * and their leader are at most max_threads. Returns the most workers that any Gather then has.
 */
int parallel_limit_workers(PlanState *plan, int max_threads);

/* The workers of the plan that is running. They count before they have started. */
extern int parallel_planned_workers;

/* The leader and its workers; 1 outside a parallel operation. */
int parallel_processes(void);

#pragma GCC visibility pop

#endif
