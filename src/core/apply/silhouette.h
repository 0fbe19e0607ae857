/*
 * silhouette.h: the simplified silhouette: the weighted mean over rows of (b - a) / b, where a and
 * b are the distances to the nearest center and to the next. There are at least two centers.
 *
 * As in Rousseeuw's silhouette, a row that is alone in its cluster adds 0. Its a is 0, so otherwise
 * more clusters would always score higher. lone marks those clusters, by position.
 */
#ifndef RINGKM_SILHOUETTE_H
#define RINGKM_SILHOUETTE_H

#include "core/index/centers.h"

double rk_silhouette(RkArena *parent, const RkScreen *screen, const RkStore *store,
                     const double *centers, int count, const bool *lone);

/* The same over the rows that are assigned within the threshold: at least one, and unweighted. */
double rk_centers_silhouette(RkArena *arena, const RkCenters *centers, const RkStore *store,
                             RkColumn *assignments, const bool *lone);

#endif
