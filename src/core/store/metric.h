/*
 * metric.h: a metric is a way to prepare rows, after which their distance is Euclidean.
 *
 * Kernels, screens and algorithms see only prepared rows and squared Euclidean distances.
 */
#ifndef RINGKM_METRIC_H
#define RINGKM_METRIC_H

#include "core/model/options.h"
#include "kernels/kernels.h"

/* No rows in range are this far apart, squared, unless standardize stretches them. */
#define RK_MAX_SQUARE 0x1p690

/* A prepared row: values at indices and fill elsewhere, or just values if indices is NULL. */
typedef struct RkRow {
    double *values; /* padded */
    const uint16_t *indices;
    int count;
    double fill;
} RkRow;

typedef struct RkMetricOps {
    /*
     * Prepares a transformed row in place, or turns a mean of prepared rows into a center. Returns
     * its length before any scaling, or 0 if it has no direction. NULL if rows stay as they are.
     */
    double (*prepare)(const RkKernels *kernels, RkRow *row, int dims);
    /* From the squared distance of prepared points to the distance that users see. */
    double (*distance)(double square);
    /* From such a distance to that of prepared points, not squared, but for rounding. */
    double (*radius)(double distance);
    double cost_per_square;
    bool is_angular;  /* prepared rows have length 1, so that only a row's direction counts */
    bool is_centered; /* they also sum to zero */
} RkMetricOps;

const RkMetricOps *rk_metric(RkMetric metric);

/* Prepares a center in place. False if it has no direction. */
bool rk_center_normalize(RkMetric metric, double *center, int dims);

#endif
