/*
 * index.h: answers queries about a set of centers, without judging every one.
 *
 * An index holds a snapshot of each center, and allows for its path since then having a fixed
 * length. One that drifts further is inserted again. Distances here are the judge's, not squared.
 */
#ifndef RINGKM_INDEX_H
#define RINGKM_INDEX_H

#include "core/index/center_set.h"
#include "core/pass/order.h"
#include "core/search/query.h"

typedef struct RkIndex RkIndex;

/* What a kind of index supplies. */
struct RkIndex {
    RkArena *arena;
    const RkCenterSet *center_set;
    RkPass *pass;
    double drift;
    int batch_rows; /* how many queries suit one search while centers move */

    /* Takes a snapshot of a center: one that it has, or the next. */
    void (*insert)(RkIndex *index, int center);
    /* Answers the queries, on the pass's threads. From then on no center counts as recent. */
    void (*search)(RkIndex *index, RkQuery *queries, int count);
    /*
     * Answers one query on the calling thread: from all centers, or from those inserted recently.
     */
    void (*search_one)(RkIndex *index, RkQuery *query, bool only_recent);
};

/*
 * Of the kind that suits some of these rows, with all centers inserted. Without drift, centers may
 * be added only if every center has one row.
 */
RkIndex *rk_index_create(RkArena *arena, const RkCenterSet *center_set, double drift,
                         const RkPick *rows, int count);
/* The same for centers that stay where they are, which serve as the examples. */
RkIndex *rk_index_fixed(RkArena *arena, const RkCenterSet *center_set);

/* For the kinds of index. */

RkIndex *rk_dense_index_create(RkArena *arena, const RkCenterSet *center_set,
                               const double *examples, int count);
RkIndex *rk_peak_index_create(RkArena *arena, const RkCenterSet *center_set);
/* In front of another, which has no centers yet. The examples must last as long. */
RkIndex *rk_device_index_create(RkIndex *inner, bool has_peaks, const double *examples, int count);
bool rk_peaks_suit(const RkSpace *space, const double *examples, int count);

/*
 * Opens the query's record as row 0 of a tile of this thread, apart from those that read centers.
 */
RkTile *rk_query_open(const RkIndex *index, const RkQuery *query, int thread);

/* Judges a center against the opened query, and lets it visit. Returns the square. */
static inline double rk_query_evaluate(const RkIndex *index, RkQuery *query, RkTile *tile,
                                       int center)
{
    const double square = rk_judge(tile->space, rk_tile_dense(tile, 0),
                                   rk_center_set_center(index->center_set, center, tile->thread));

    query->visit(query, center, square);
    return square;
}

#endif
