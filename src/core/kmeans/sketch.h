/*
 * sketch.h: what a k-means fit shows of a run. The centers stay where they are until someone asks.
 *
 * Where nobody can watch, a sketch is NULL and these do nothing.
 */
#ifndef RINGKM_SKETCH_H
#define RINGKM_SKETCH_H

#include "core/pass/tally.h"

typedef struct RkSketch {
    const RkStore *store;
    const double *deviations;
    const RkCluster *names; /* the clusters whose numbers to use; NULL to count from 1 */
    bool hidden;            /* its gauges show, but another sketch is on offer */
    double sampled_weight;  /* of all rows, as the run's sample puts it */

    const double *centers; /* [count][stride] */
    int count;
    RkCluster *clusters; /* with only their size and weight */
    int iterations;
    double cost; /* as a model gives it, or RK_UNKNOWN */
} RkSketch;

RkSketch *rk_sketch_create(RkArena *arena, const RkStore *store, const double *deviations,
                           int most_clusters);

/* Takes the sizes from a tally of the store. The centers must last while the sketch is on offer. */
void rk_sketch_count(RkSketch *sketch, const RkTally *tally, const double *centers, int count);

/* The same from a tally of a sample, with its cost, both scaled up to all rows. */
void rk_sketch_estimate(RkSketch *sketch, const RkTally *tally, const double *centers, int count,
                        double cost);

/* The cost is as a tally of the store gives it, or RK_UNKNOWN. */
void rk_sketch_note(RkSketch *sketch, int iterations, double cost);

/* Offers a copy of a sketch without its empty clusters, whose centers the caller has copied. */
void rk_sketch_keep(RkSketch *kept, const RkSketch *sketch, const double *centers);

/* Does nothing if it is hidden. */
void rk_sketch_offer(const RkSketch *sketch);

static inline void rk_sketch_hide(RkSketch *sketch, bool hidden)
{
    if (sketch)
        sketch->hidden = hidden;
}

#endif
