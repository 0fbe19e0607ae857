/*
 * seed.h: first centers, taken from the rows of a sample.
 *
 * Each writes at most count distinct centers, and returns how many there were. If the fit is to
 * finish, the rest are simply the sample's next rows.
 */
#ifndef RINGKM_SEED_H
#define RINGKM_SEED_H

#include "core/pass/keys.h"
#include "core/search/screen.h"

/* The sample's first rows, since its order is random. */
int rk_seed_at_random(RkArena *parent, const RkScreen *screen, const RkStore *sample, int count,
                      double *centers);

/*
 * Greedy k-means++: each center is the best of a few rows drawn by their share of the cost. Every
 * center takes a pass, so it looks at only so many of the first rows.
 */
int rk_seed_by_cost(RkArena *parent, const RkScreen *screen, const RkStore *sample, int rows,
                    int count, RkRandom *random, double *centers);

#endif
