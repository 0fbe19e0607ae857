/*
 * top.h: keeps the highest of a stream of rows, in an order that the stream's own cannot change.
 */
#ifndef RINGKM_TOP_H
#define RINGKM_TOP_H

#include "core/base/arena.h"

typedef struct RkRanked {
    double score;
    uint64_t tie; /* from the row's contents */
    double value; /* the caller's */
    int32_t row;
} RkRanked;

typedef struct RkTop {
    RkRanked *items; /* once full, a heap with the lowest first */
    int count, capacity;
} RkTop;

/* Without a branch, which a heap would mispredict every other time. */
static inline bool rk_ranks_below(const RkRanked *a, const RkRanked *b)
{
    return (a->score < b->score) | ((a->score == b->score) & (a->tie < b->tie));
}

RkTop rk_top_create(RkArena *arena, int capacity);

/* False if no row of this score can get in. */
static inline bool rk_top_may_take(const RkTop *top, double score)
{
    return top->count < top->capacity || score >= top->items[0].score;
}

void rk_top_offer(RkTop *top, RkRanked item);

/* Puts the items in order, highest first. No more may be offered until count is reset. */
void rk_top_sort(RkTop *top, RkHost *host);

#endif
