/*
 * census.h: each cluster's size, weight, cost and radius, from the placings of a store's rows.
 */
#ifndef RINGKM_CENSUS_H
#define RINGKM_CENSUS_H

#include "core/search/placing.h"

/*
 * Adds the rows that lie within the threshold, or all if that is 0, to the clusters. Returns their
 * cost, as a model gives it.
 */
double rk_census(RkArena *parent, RkPass *pass, const RkStore *store, RkColumn *placings,
                 double threshold, RkCluster *clusters, int count);

#endif
