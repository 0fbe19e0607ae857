/*
 * placing.h: each row's nearest center and its exact distance, as a side column.
 */
#ifndef RINGKM_PLACING_H
#define RINGKM_PLACING_H

#include "core/search/search.h"

typedef struct RkPlacing {
    double square;
    int64_t center;
} RkPlacing;

static inline RkColumn *rk_placings_create(RkArena *arena, const RkPass *pass, const RkStore *store)
{
    return rk_column_create(arena, store, sizeof(RkPlacing), pass->threads);
}

/* One search of every row, with no bounds kept. Returns the largest square. */
double rk_place_rows(RkArena *parent, RkPass *pass, const RkStore *store, const double *centers,
                     int count, RkColumn *placings);

#endif
