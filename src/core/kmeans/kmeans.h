/*
 * kmeans.h: k-means, from fresh starts or from a model. core.h describes a fit.
 */
#ifndef RINGKM_KMEANS_H
#define RINGKM_KMEANS_H

#include "core/apply/labels.h"

/* The most values, k times dims, that k-means takes on: their text must fit 1 GB. */
#define RK_MAX_CENTER_VALUES 33554432

/* The lesser of k and the rows. Fails if their centers would be more than that. */
int rk_clusters_within_limit(RkHost *host, int64_t k, int64_t rows, int dims);

/* Needs a row of positive weight. Has fewer than k clusters if the distinct rows are fewer. */
RkModel *rk_cluster(RkArena *arena, RkStore *store, int64_t k, const RkOptions *options,
                    RkLabels **labels);

/* The options have start's space. The result, like an extended model, may point into start. */
RkModel *rk_refine(RkArena *arena, RkStore *store, const RkModel *start, const RkOptions *options);

/*
 * As rk_cluster, in the sample's arena. Each weight is the number of rows that its row stands for,
 * so the sizes of the trials are estimates for all_rows.
 */
RkModel *rk_cluster_sample(RkStore *sample, int64_t k, const RkOptions *options, int64_t all_rows);

#endif
