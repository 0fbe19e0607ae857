/*
 * kmeans.h: k-means for the core's own use. Hosts call rk_cluster, in core.h.
 */
#ifndef RINGKM_KMEANS_H
#define RINGKM_KMEANS_H

#include "core/core.h"

/*
 * As rk_cluster, in the sample's arena. Each weight is the number of rows that its row stands for,
 * so the sizes of the trials are estimates for all_rows.
 */
RkModel *rk_cluster_sample(RkStore *sample, int64_t k, const RkOptions *options, int64_t all_rows);

#endif
