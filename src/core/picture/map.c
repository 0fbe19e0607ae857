/*
 * map.c: takes one center through the levels of a map.
 *
 * It makes the journeys that the landmarks made, so a center equal to one of them ends exactly
 * where that did. That is how an anchor works: each center starts where the anchor's map puts it,
 * and cluster numbers play no part.
 */
#include "core/picture/map.h"

/* So much of a point's shadow parts it from others that an anchor's map cannot tell it from. */
#define SHADOW_SHARE 1e-4

/* In units: a center this near one of a map's own is much the same cluster. */
#define FAMILIAR 0.01

/* And the map has nothing to say about one this far away. */
#define FOREIGN 1e3

/* In units. An anchor that is larger still is shrunk, or its rounding would swamp the map. */
#define LARGEST_ANCHOR 1e8

/* Returns the least. */
static double measure(const RkMap *map, const double *center, double *distances)
{
    const int count = map->landmarks->count;
    double least = INFINITY;

    for (int i = 0; i < count; i++) {
        distances[i] = rk_landmark_distance(map->landmarks, i, center);
        least = distances[i] < least ? distances[i] : least;
    }
    for (int i = count; i % RK_DOUBLE_LANES != 0; i++)
        distances[i] = 0; /* NOLINT(clang-analyzer-security.ArrayBound): count is not negative */
    return least;
}

static RkPoint start_freely(const RkMap *map, const double *center, const double *distances)
{
    return rk_follow(&map->coarse, distances, rk_shadow(&map->plane, center));
}

static RkPoint finish(const RkMap *map, const double *distances, RkPoint start)
{
    return rk_move(&map->motion, rk_follow(&map->fine, distances, start));
}

RkStart rk_map_place_stranger(const RkMap *map, const double *center, RkMapScratch *scratch)
{
    double *distances = scratch->anchor_distances;
    const double least = fmin(measure(map, center, distances), FOREIGN);
    RkStart place = {.familiarity = 1 / ((FAMILIAR + least) * (FAMILIAR + least))};

    if (least < FOREIGN)
        place.point = finish(map, distances, start_freely(map, center, distances));
    return place;
}

RkStart rk_map_start(const RkMap *map, const double *center, const double *distances,
                     RkMapScratch *scratch)
{
    if (!map->anchor)
        return (RkStart){start_freely(map, center, distances), 0};

    const double scale = fmin(map->anchor->landmarks->unit / map->landmarks->unit, LARGEST_ANCHOR);
    const RkPoint shadow = rk_shadow(&map->plane, center);
    RkStart start = rk_map_place_stranger(map->anchor, center, scratch);

    start.point.x = scale * start.point.x + SHADOW_SHARE * shadow.x;
    start.point.y = scale * start.point.y + SHADOW_SHARE * shadow.y;
    return start;
}

RkPoint rk_map_place(const RkMap *map, const double *center, RkMapScratch *scratch)
{
    measure(map, center, scratch->distances);
    return finish(map, scratch->distances,
                  rk_map_start(map, center, scratch->distances, scratch).point);
}
