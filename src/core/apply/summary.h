/*
 * summary.h: from the totals of a count to a model.
 */
#ifndef RINGKM_SUMMARY_H
#define RINGKM_SUMMARY_H

#include "core/pass/costs.h"
#include "core/pass/tally.h"

/* A cost measured on the store, as a model gives it. Fails if it is too large. */
double rk_reported_cost(const RkStore *store, double cost);

/* Adds the rows at a position in the costs, which have this weight in the store's unit. */
void rk_count_into(RkCluster *cluster, const RkStore *store, const RkCosts *costs, int position,
                   double weight);

/*
 * A model with the tally's clusters from the listed positions, in that order and numbered from 1,
 * and dense centers.
 */
RkModel *rk_summarize(RkArena *arena, const RkStore *store, const RkTally *tally,
                      const RkCosts *costs, const double *centers, const int32_t *positions,
                      int count);

/* The host will make a copy of the model, which is to fit the memory limit too. */
void rk_make_room_for_copy(RkHost *host, const RkModel *model);

#endif
