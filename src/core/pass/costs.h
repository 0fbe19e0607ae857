/*
 * costs.h: by cluster, how many values one pass brought, their exact weighted sum and the largest.
 *
 * Each thread adds to a part of its own, and the parts then go round the ring.
 */
#ifndef RINGKM_COSTS_H
#define RINGKM_COSTS_H

#include "core/pass/exact.h"
#include "core/pass/pass.h"

typedef struct RkCosts RkCosts;

/* For the first so many threads of the pass. Each takes half a kilobyte for a cluster. */
RkCosts *rk_costs_create(RkArena *arena, RkPass *pass, int threads, int clusters);

/* Runs a task that adds values, from zero. Fails if one is beyond RK_MAX_SQUARE. */
void rk_costs_measure(RkCosts *costs, const RkStore *store, RkTileTask *task, void *job);
void rk_costs_add(RkCosts *costs, const RkTile *tile, int cluster, double value, double weight);

/* The totals, between passes. */

int64_t rk_costs_rows(const RkCosts *costs, int cluster);
double rk_costs_largest(const RkCosts *costs, int cluster);
const RkExact *rk_costs_exact(const RkCosts *costs, int cluster);
double rk_costs_sum(const RkCosts *costs, int cluster);
double rk_costs_total(const RkCosts *costs);

#endif
