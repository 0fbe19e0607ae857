/*
 * silhouette.h: the simplified silhouette: the weighted mean over rows of (b - a) / b, where a and
 * b are the distances to the nearest center and to the next. There are at least two centers.
 */
#ifndef RINGKM_SILHOUETTE_H
#define RINGKM_SILHOUETTE_H

#include "core/apply/centers.h"

/* Unless lone is NULL, the row of each cluster that it marks counts as 0. */
double rk_silhouette(RkArena *parent, const RkScreen *screen, const RkStore *store,
                     const double *centers, int count, const bool *lone);

/* The same over the rows that are placed within the threshold: at least one, and unweighted. */
double rk_centers_silhouette(RkArena *arena, const RkCenters *centers, const RkStore *store,
                             RkColumn *placings);

#endif
