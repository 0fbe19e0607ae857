/*
 * centers.h: centers that stay where they are, ready for any question about a row's neighbours.
 */
#ifndef RINGKM_CENTERS_H
#define RINGKM_CENTERS_H

#include "core/index/lookup.h"
#include "core/search/flat.h"

/* The centers are dense, but for a threshold model with many, which has an index. */
typedef struct RkCenters {
    RkPass *pass;
    int count;
    double threshold;
    double *dense; /* this and flat are NULL if there is an index */
    RkFlat *flat;
    RkIndex *index;
    const RkSingletons *singletons; /* rows that need no search; or NULL */
} RkCenters;

bool rk_are_many_centers(int count, int dims);

RkCenters rk_open_centers(RkArena *arena, RkPass *pass, const RkModel *model);
RkCenters rk_open_center_set(RkArena *arena, const RkCenterSet *center_set, double threshold);

/* Unless asked for all, a row with no center within the threshold may be assigned to any other. */
void rk_centers_assign(RkArena *arena, const RkCenters *centers, const RkStore *store, bool all,
                       RkColumn *assignments);

/* The calls below are about one row, which must also be open in the pass's first tile. */

/* For rk_centers_nearest, where there is an index. */
RkAssignment rk_centers_look_up(const RkCenters *centers, RkRecord row, double radius);

/*
 * If the nearest is beyond the radius, the answer may be any other, or -1. Unless measuring, the
 * square may be left at 0. It is inline, since ringkm_assign calls it for every row.
 */
static inline RkAssignment rk_centers_nearest(const RkCenters *centers, RkRecord row, double radius,
                                              bool measuring)
{
    return centers->index ? rk_centers_look_up(centers, row, radius)
                          : rk_flat_nearest(centers->flat, measuring);
}

/* The visitor will keep about so many centers. */
void rk_centers_visit(const RkCenters *centers, RkQuery *query, int wanted);

#endif
