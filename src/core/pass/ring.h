/*
 * ring.h: Rudolph's reduction on a one-way ring ("Parallel Clustering on a Unidirectional Ring").
 *
 * Each of P workers holds a partial result in P slices. In P - 1 steps a worker adds one slice of
 * its predecessor's to its own, after which worker p has the whole of slice p + 1. In P - 1 more
 * steps the whole slices are copied on, until every worker has them all.
 */
#ifndef RINGKM_RING_H
#define RINGKM_RING_H

#include "core/base/thread_pool.h"

typedef struct RkRingStep {
    int from, to; /* workers */
    int slice;
    bool adding; /* or else copying */
} RkRingStep;

typedef void RkRingTransfer(RkWorker *worker, RkRingStep step, void *job);

/* Comes before each task that takes results round the ring. */
void rk_ring_reset(RkThreadPool *pool);

/* The first size workers of the pool call this, each once its partial result is ready. */
void rk_ring_reduce(RkWorker *worker, int size, RkRingTransfer *transfer, void *job);

/* Where a slice of count items starts. The first count % slices are one longer than the rest. */
static inline int rk_slice_start(int count, int slices, int slice)
{
    return slice * (count / slices) + (slice < count % slices ? slice : count % slices);
}

#endif
