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
    int32_t *families; /* a merged center keeps that of one of the two */
} RkMerging;

/* Merges at most this many of the cheapest pairs that share no center, and at least one. */
void rk_merge_pairs(RkArena *parent, RkMerging *merging, int most);

/* For two centers of these weights, at this squared distance. */
static inline double rk_merging_cost(double one, double other, double square)
{
    return one + other > 0 ? one * (other / (one + other)) * square : 0;
}

#endif
