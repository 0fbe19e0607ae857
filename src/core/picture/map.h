/*
 * map.h: a map as a function, which gives a place to any center, its own or not.
 *
 * Places are in the landmarks' units. Any thread may ask, with a scratch of its own.
 */
#ifndef RINGKM_MAP_H
#define RINGKM_MAP_H

#include "core/picture/forces.h"
#include "core/picture/plane.h"

typedef struct RkMap {
    const RkLandmarks *landmarks; /* whose unit is not 0 */
    const struct RkMap *anchor;   /* NULL, or a map that has none itself */
    RkPlane plane;
    RkJourney coarse; /* of the largest landmarks, unless there is an anchor */
    RkJourney fine;   /* of them all */
    RkMotion motion;
} RkMap;

typedef struct RkMapScratch {
    double distances[RK_MOST_LANDMARKS], anchor_distances[RK_MOST_LANDMARKS];
    double center[];
} RkMapScratch;

typedef struct RkStart {
    RkPoint point;
    double familiarity; /* highest for a center that the anchor has too */
} RkStart;

/* Where a center joins the fine journey, given its padded distances to the landmarks. */
RkStart rk_map_start(const RkMap *map, const double *center, const double *distances,
                     RkMapScratch *scratch);

/* For a center within the landmarks' radius. */
RkPoint rk_map_place(const RkMap *map, const double *center, RkMapScratch *scratch);

/* For any center at all, on a map that has no anchor. */
RkStart rk_map_place_stranger(const RkMap *map, const double *center, RkMapScratch *scratch);

#endif
