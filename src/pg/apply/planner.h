/*
 * planner.h: the planner's hook for lateral joins with a model.
 */
#ifndef RINGKM_PG_PLANNER_H
#define RINGKM_PG_PLANNER_H

#pragma GCC visibility push(hidden)

/* Call it once. */
void planner_install_hook(void);

#pragma GCC visibility pop

#endif
