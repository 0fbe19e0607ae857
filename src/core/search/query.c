/*
 * query.c: the visitors that keep the nearest center, and the n nearest.
 */
#include "core/search/query.h"

void rk_visit_nearest(RkQuery *query, int center, double square)
{
    const int32_t rank = query->nearest >= 0 ? query->nearest : INT32_MAX;

    if (center == query->except || !rk_is_nearer(square, center, query->square, rank))
        return;
    query->nearest = center;
    query->square = square;
    query->radius = fmin(query->radius, rk_radius_beyond(square) + query->slack);
}

/* The heap keeps the highest, so both parts of rk_is_nearer's order are turned round. */
static void visit_top(RkQuery *query, int center, double square)
{
    RkTop *top = query->state;

    rk_top_offer(top, (RkRanked){.score = -square, .tie = ~(uint64_t)center, .row = center});
    if (top->count == top->capacity)
        query->radius = rk_radius_beyond(-top->items[0].score);
}

RkQuery rk_top_query(RkRecord record, RkTop *top)
{
    return (RkQuery){.record = record, .radius = INFINITY, .visit = visit_top, .state = top};
}
