/*
 * coordinator.h: k-means on rows that lie elsewhere, as a series of requests for the host to run.
 *
 * Each request follows from the merged result of the last alone, so the model does not depend on
 * how the rows are sharded. No thread outlives a call. It reports to the host's observer.
 */
#ifndef RINGKM_COORDINATOR_H
#define RINGKM_COORDINATOR_H

#include "core/shard/partial.h"

typedef struct RkCoordinator RkCoordinator;

/* The sample is fitted with these options. Passes over all rows stop at pass_tolerance instead. */
RkCoordinator *rk_coordinator_create(RkArena *arena, const RkOptions *options, int64_t k,
                                     double pass_tolerance);

/*
 * The next request, or NULL once the fit is over. It lasts until the next rk_coordinator_advance.
 */
const RkShardRequest *rk_coordinator_request(const RkCoordinator *coordinator);

/* Takes the request's result over all rows, of which there is at least one, and uses it up. */
void rk_coordinator_advance(RkCoordinator *coordinator, RkPartial *result);

/* The model so far, or NULL until the sample is fitted. Its skipped is left at 0. */
RkModel *rk_coordinator_model(const RkCoordinator *coordinator);

#endif
