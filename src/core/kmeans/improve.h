/*
 * improve.h: a search that takes centers out of a local optimum of Lloyd's iterations.
 */
#ifndef RINGKM_IMPROVE_H
#define RINGKM_IMPROVE_H

#include "core/base/hash.h"
#include "core/kmeans/preview.h"
#include "core/search/screen.h"

/* Replaces the centers with the best that it finds for a sample, which has more rows than count. */
void rk_improve(RkArena *parent, const RkScreen *screen, const RkStore *sample, int64_t all_rows,
                int count, RkRandom *random, double *centers, RkPreview *preview);

#endif
