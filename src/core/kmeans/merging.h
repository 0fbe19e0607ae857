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
    bool mixed;        /* centers of different families have been merged */
} RkMerging;

/* Merges at most this many of the cheapest pairs that share no center, and at least one. */
void rk_merge_pairs(RkArena *parent, RkMerging *merging, int most);

/* Whether some pair costs no more than this to merge. It needs no families. */
bool rk_has_cheap_pair(const RkMerging *merging, double cost);

#endif
