/*
 * sample.h: samples that depend on which rows there are, never on their order.
 */
#ifndef RINGKM_SAMPLE_H
#define RINGKM_SAMPLE_H

#include "core/pass/keys.h"
#include "core/search/assignment.h"

/*
 * A store of at most size rows of positive weight, in random order, weighted to stand for them all.
 * Rows are drawn by weight. Given assignments, those far from their center are drawn more often.
 * The sample has its own unit of weight. whole, unless NULL, gets its sum in the unit of the store.
 */
RkStore *rk_sample(RkArena *arena, RkPass *pass, const RkStore *store, RkColumn *keys,
                   RkColumn *assignments, int size, RkRandom *random, double *whole);

#endif
