/*
 * answers.h: what a finder does in place of a sweep, where the devices have answered for its tile.
 */
#ifndef RINGKM_ANSWERS_H
#define RINGKM_ANSWERS_H

#include "core/search/offload.h"

/* Each stands in for the rk_finder call of the same name. */
void rk_answers_sweep(RkFinder *finder);
void rk_answers_mark_within(RkFinder *finder, uint32_t lanes, const float *radii);
void rk_answers_resolve(RkFinder *finder, uint32_t lanes);

/* Fills the batch's lower bounds on the CPU, unless it has. The leaders stay. */
void rk_answers_fill_lower_bounds(RkFinder *finder);

/* In finder.c: the one of two centers that the judge gives a lane. */
int rk_finder_nearer(RkFinder *finder, int lane, int one, int other);

#endif
