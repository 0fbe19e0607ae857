/*
 * swap.h: a search for the best few clusters of a small sample.
 *
 * A breath needs a pair of centers that is cheap to merge, which few centers seldom have. A swap
 * needs none, and among few centers it often is the right one.
 */
#ifndef RINGKM_SWAP_H
#define RINGKM_SWAP_H

#include "core/base/hash.h"
#include "core/kmeans/transfer.h"

/* Whether the sample and the number of clusters are small enough. */
bool rk_suits_swaps(const RkStore *sample, int count);

/* Whether they are so small that breathing first would take longer than it is worth. */
bool rk_swaps_suffice(const RkStore *sample, int count);

/* Replaces the centers with the best that it finds. */
void rk_search_by_swaps(RkArena *parent, RkPass *pass, const RkStore *sample, int count,
                        RkRandom *random, double *centers);

#endif
