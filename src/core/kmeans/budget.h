/*
 * budget.h: refuses k-means, before it seeds, where the centers cannot fit the memory limit.
 *
 * The error gives a limit that is enough, which depends on the rows and arguments alone. A fit that
 * only might not fit goes ahead; should the arena then run out, the error gives the same figure.
 * It also takes from the pass any threads that the rest of the memory could not hold.
 */
#ifndef RINGKM_BUDGET_H
#define RINGKM_BUDGET_H

#include "core/pass/pass.h"

/* Each takes a sealed store, and the arena under which the work will allocate. */

/* For fits from fresh starts, with up to count centers. */
void rk_budget_cluster(RkArena *arena, RkPass *pass, const RkStore *store, const RkOptions *options,
                       int count);

/* For Lloyd's iterations from a model's centers, or for only counting rows at them. */
void rk_budget_refine(RkArena *arena, RkPass *pass, const RkStore *store, const RkModel *start,
                      bool iterates);

/* For the first batch of a step. */
void rk_budget_step(RkArena *arena, RkPass *pass, const RkStore *store, int count);

/* For any other, whose totals are already held. It refuses nothing. */
void rk_budget_later_step(RkArena *arena, RkPass *pass, const RkStore *store, int count);

/* For a distributed fit of k centers to a table, whose sample will be like the survey's. */
void rk_budget_shards(RkArena *arena, RkStore *surveyed, const RkOptions *options, int64_t k,
                      int64_t all_rows, double drawn_rows);

#endif
