/*
 * parallel.h: the processes of a parallel query, which share one connection's caps.
 */
#ifndef RINGKM_PG_PARALLEL_H
#define RINGKM_PG_PARALLEL_H

#include "nodes/execnodes.h"

#pragma GCC visibility push(hidden)

void parallel_define_setting(void);

/*
 * Before a plan runs: lowers the workers of each Gather that runs a step or a pass, or loads a
 * fit's rows, so that they and their leader are at most max_threads. Returns a nest level to give
 * to AtEOXact_GUC after it.
 */
int parallel_begin(PlanState *plan, int max_threads);

/* The leader and its workers; 1 outside a parallel operation. */
int parallel_processes(void);

#pragma GCC visibility pop

#endif
