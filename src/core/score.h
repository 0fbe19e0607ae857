/*
 * score.h: the simplified silhouette, which fits use to choose k.
 */
#ifndef RINGKM_SCORE_H
#define RINGKM_SCORE_H

#include "core/centers.h"

/*
 * The weighted mean of (b - a) / b over the rows that the naming assigns, where a and b are the
 * distances to the nearest center and to the next. There are at least two centers.
 */
double rk_silhouette(RkArena *parent, const RkScreen *screen, const RkStore *store,
                     const double *centers, int count, double threshold);

#endif
