/*
 * space.h: what a model's options make of a row, and the one distance between rows.
 */
#ifndef RINGKM_SPACE_H
#define RINGKM_SPACE_H

#include <math.h>

#include "core/base/arena.h"
#include "core/store/metric.h"

/* Where all values are below RK_TINY, their squared differences could underflow. */
#define RK_TINY 0x1p-330
#define RK_MAGNIFICATION 0x1p600

typedef struct RkSpace {
    const RkKernels *kernels;
    const RkMetricOps *metric;
    RkTransform transform;
    bool unit_length;
    int split_at;
    int dims;
    int stride;          /* dims, padded */
    const double *scale; /* what each column's differences are multiplied by, padded; or NULL */
    bool magnified;      /* by RK_MAGNIFICATION, which reported distances leave out */
    double rounding;     /* the most that standardize's constant columns add to a fit's squares */
} RkSpace;

RkSpace rk_space(const RkKernels *kernels, const RkOptions *options, int dims);

/* Standardizes, unless deviations is NULL; or magnifies, if all rows and centers are tiny. */
void rk_space_scale(RkSpace *space, RkArena *arena, const double *deviations, bool tiny);

/* The least value that the transform takes. */
double rk_space_lowest(const RkSpace *space);

/* Prepares a decoded row, whose fill is 0, in place. False if it has no direction. */
bool rk_space_prepare(const RkSpace *space, RkRow *row);

/* Turns a mean into a center, and returns its length before that; 0 if it has no direction. */
double rk_space_finish_center(const RkSpace *space, double *mean);

/* Points whose squared distance is no more than this differ only by rounding. */
double rk_space_resolution(const RkSpace *space);

static inline double rk_judge(const RkSpace *space, const double *a, const double *b)
{
    return space->kernels->judge(a, b, space->scale, space->stride);
}

/* Fails if a squared distance is beyond RK_MAX_SQUARE. */
void rk_check_square(RkHost *host, double square);

static inline double rk_space_distance(const RkSpace *space, double square)
{
    return space->metric->distance(square) * (space->magnified ? 1 / RK_MAGNIFICATION : 1);
}

/* A threshold of 0 stands for none. */
static inline bool rk_is_within(const RkSpace *space, double square, double threshold)
{
    return threshold == 0 ||
           (square <= RK_MAX_SQUARE && rk_space_distance(space, square) < threshold);
}

/*
 * A radius that takes in every point to which the judge gives this square or less. The judge is off
 * by under 2^-40, so 2^-30 also allows for a few steps of the triangle inequality. Terms that
 * underflow lose under 2^-1058 in all, whose root is below 2^-500.
 */
static inline double rk_radius_beyond(double square)
{
    return sqrt(square) * (1 + 0x1p-30) + 0x1p-500;
}

/* A distance between prepared points that takes in all those within the threshold. */
double rk_threshold_radius(const RkSpace *space, double threshold);

/* What a squared distance, or a sum of them, adds to a model's cost. */
static inline double rk_space_cost(const RkSpace *space, double square)
{
    if (space->magnified)
        return square / RK_MAGNIFICATION / RK_MAGNIFICATION;
    return square * space->metric->cost_per_square;
}

#endif
