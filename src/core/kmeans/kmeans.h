/*
 * kmeans.h: k-means, from fresh starts or from a model. core.h describes a fit.
 */
#ifndef RINGKM_KMEANS_H
#define RINGKM_KMEANS_H

#include "core/apply/labels.h"
#include "core/observe/observer.h"

/* The most values, k times dims, that k-means takes on: their text must fit 1 GB. */
#define RK_MAX_CENTER_VALUES 33554432

/* The lesser of k and the rows. Fails if their centers would be more than that. */
int rk_clusters_within_limit(RkHost *host, int64_t k, int64_t rows, int dims);

/* Needs a row of positive weight. Has fewer than k clusters if the distinct rows are fewer. */
RkModel *rk_cluster(RkArena *arena, RkStore *store, int64_t k, const RkOptions *options,
                    RkLabels **labels);

/* The options have start's space. The result, like an extended model, may point into start. */
RkModel *rk_refine(RkArena *arena, RkStore *store, const RkModel *start, const RkOptions *options);

/* k-means as a step of another algorithm. All but k and the options may be left out. */
typedef struct RkKmeans {
    int64_t k;
    const RkOptions *options;
    RkObserver *observer;     /* without one, it shows nothing and cannot be finished early */
    const double *deviations; /* for standardize, in place of those of the store's rows */
    /* If the store is a sample: the rows that its weights stand for, in the sizes of the trials. */
    int64_t represented_rows;
} RkKmeans;

/* As rk_cluster. To fit some of a store's rows, copy them with rk_pass_copy_rows. */
RkModel *rk_kmeans(RkArena *arena, RkStore *store, RkKmeans task, RkLabels **labels);

#endif
