/*
 * preview.h: what a k-means fit shows of a run. The centers stay where they are until someone asks.
 *
 * Where nobody can watch, a preview is NULL and these do nothing.
 */
#ifndef RINGKM_PREVIEW_H
#define RINGKM_PREVIEW_H

#include "core/kmeans/numbering.h"
#include "core/pass/tally.h"

typedef struct RkPreview {
    RkObserver *observer;
    const RkStore *store;
    const double *deviations;
    const RkNumbering *numbering; /* NULL to count from 1 */
    bool hidden;                  /* its gauges show, but another preview is on offer */
    double sampled_weight;        /* of all rows, as the run's sample puts it */

    const double *centers; /* [count][stride] */
    int count;
    RkCluster *clusters; /* with only their size and weight */
    int iterations;
    double cost; /* as a model gives it, or RK_UNKNOWN */
} RkPreview;

RkPreview *rk_preview_create(RkArena *arena, RkObserver *observer, const RkStore *store,
                             const double *deviations, int most_clusters);

/* Takes the sizes from a tally of the store. The centers must last while they are on offer. */
void rk_preview_count(RkPreview *preview, const RkTally *tally, const double *centers, int count);

/* The same from a tally of a sample, with its cost, both scaled up to all rows. */
void rk_preview_estimate(RkPreview *preview, const RkTally *tally, const double *centers, int count,
                         double cost);

/* The cost is as a tally of the store gives it, or RK_UNKNOWN. */
void rk_preview_note(RkPreview *preview, int iterations, double cost);

/* Offers a copy of a preview without its empty clusters, whose centers the caller has copied. */
void rk_preview_keep(RkPreview *kept, const RkPreview *preview, const double *centers);

/* Does nothing if it is hidden. */
void rk_preview_offer(const RkPreview *preview);

static inline void rk_preview_hide(RkPreview *preview, bool hidden)
{
    if (preview)
        preview->hidden = hidden;
}

#endif
