/*
 * executor.h: what ringkm does before and after each run of a plan.
 */
#ifndef RINGKM_PG_EXECUTOR_H
#define RINGKM_PG_EXECUTOR_H

#pragma GCC visibility push(hidden)

/* Call it once. A plan that calls ringkm loads the library as it starts, and so before it runs. */
void executor_install_hook(void);

#pragma GCC visibility pop

#endif
