/*
 * statistics.h: each cluster's size, weight, cost and radius, from its rows' assignments.
 */
#ifndef RINGKM_STATISTICS_H
#define RINGKM_STATISTICS_H

#include "core/search/assignment.h"

/*
 * Adds the rows that lie within the threshold, or all if that is 0, to the clusters. Returns their
 * cost, as a model gives it.
 */
double rk_cluster_statistics(RkArena *parent, RkPass *pass, const RkStore *store,
                             RkColumn *assignments, double threshold, RkCluster *clusters,
                             int count);

#endif
