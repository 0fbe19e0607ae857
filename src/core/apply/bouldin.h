/*
 * bouldin.h: the Davies-Bouldin index, in the space's metric.
 */
#ifndef RINGKM_BOULDIN_H
#define RINGKM_BOULDIN_H

#include "core/index/center_set.h"

/* From each cluster's mean, and the mean distance of its rows from that. */
double rk_davies_bouldin(RkArena *parent, const RkCenterSet *means, const double *scatters);

#endif
