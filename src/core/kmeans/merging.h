/*
 * merging.h: takes centers away by merging pairs, by Ward's measure of what that adds to the cost.
 */
#ifndef RINGKM_MERGING_H
#define RINGKM_MERGING_H

#include "core/pass/pass.h"

typedef struct RkMerging {
    RkPass *pass;
    int count;
    double *centers; /* [count][stride] */
    double *weights;
    int32_t *families; /* for rk_merge_pairs: a merged center keeps that of one of the two */
} RkMerging;

typedef struct RkMerge {
    int gone, kept;
    double cost;
} RkMerge;

/* Lists at most this many of the cheapest pairs that share no center, and at least one. */
int rk_cheapest_merges(RkArena *parent, const RkMerging *merging, int most, RkMerge *merges);

/* Gives the center that is kept the mean and the weight of both. The other becomes garbage. */
void rk_merge_centers(RkMerging *merging, RkMerge merge);

/* Makes the merges that rk_cheapest_merges lists, and closes the gaps. */
void rk_merge_pairs(RkArena *parent, RkMerging *merging, int most);

/* For two centers of these weights, at this squared distance. */
static inline double rk_merging_cost(double one, double other, double square)
{
    return one + other > 0 ? one * (other / (one + other)) * square : 0;
}

#endif
