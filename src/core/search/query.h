/*
 * query.h: asks for a row's nearest center, its n nearest, or all within a radius.
 *
 * Whatever answers it calls the visitor for every center within the radius, with the judge's
 * squared distance. The visitor keeps what it wants, and shortens the radius as it learns more.
 */
#ifndef RINGKM_QUERY_H
#define RINGKM_QUERY_H

#include "core/base/top.h"
#include "core/store/record.h"

/* The tie rule: of two centers at one distance, that of lower rank is the nearer. No branch. */
static inline bool rk_is_nearer(double square, int32_t rank, double other_square,
                                int32_t other_rank)
{
    return (square < other_square) | ((square == other_square) & (rank < other_rank));
}

typedef struct RkQuery RkQuery;

/* Any thread may call it. A center may be visited twice, but not by search_one of a fixed index. */
typedef void RkVisitor(RkQuery *query, int center, double square);

struct RkQuery {
    RkRecord record;
    bool is_center; /* the record is a center set's, and not a row */
    bool is_rough;  /* the visitor will take squares that are a little too low */
    double radius;  /* every center within this is visited, and perhaps others */
    RkVisitor *visit;
    void *state;       /* the visitor's */
    const void *notes; /* the index's on the record, from the latest search; or NULL */

    /* For rk_visit_nearest. */
    int32_t except;
    int32_t nearest; /* -1 until one is visited; it may be beyond the radius */
    double square;
    double slack; /* the radius is kept this much beyond the nearest so far */
};

void rk_visit_nearest(RkQuery *query, int center, double square);

static inline RkQuery rk_nearest_query(RkRecord record, double radius)
{
    return (RkQuery){.record = record,
                     .radius = radius,
                     .visit = rk_visit_nearest,
                     .except = -1,
                     .nearest = -1,
                     .square = INFINITY};
}

/* For as many as the heap holds. An item's row is a center, and its score is minus the square. */
RkQuery rk_top_query(RkRecord record, RkTop *top);

#endif
