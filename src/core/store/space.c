/*
 * space.c: transforms, unit length and the three metrics.
 */
#include "core/store/space.h"

#include <float.h>
#include <math.h>

#include "core/core.h"

/* Scaling to unit length moves a row by far less than this. */
#define UNIT_RESOLUTION 1e-12

RkSpace rk_space(const RkKernels *kernels, const RkOptions *options, int dims)
{
    return (RkSpace){.kernels = kernels,
                     .metric = options->metric,
                     .transform = options->transform,
                     .unit_length = options->unit_length,
                     .split_at = options->split_at,
                     .dims = dims,
                     .stride = rk_round_up(dims, RK_DOUBLE_LANES)};
}

double rk_space_lowest(const RkSpace *space)
{
    return space->transform == RK_SQRT    ? 0
           : space->transform == RK_LOG1P ? -1 + DBL_EPSILON / 2
                                          : -RK_MAX_MAGNITUDE;
}

/* These two take any stretch of a row, padded or not. */

static double square_length(const RkKernels *kernels, const double *values, int count)
{
    int whole = count - count % RK_DOUBLE_LANES;
    double square = kernels->square(values, whole);

    for (int i = whole; i < count; i++)
        square += values[i] * values[i];
    return square;
}

/* Returns the length before, or 0, and leaves in *rest what that many more equal values become. */
static double scale_to_unit(const RkKernels *kernels, double *values, int count, double *rest,
                            int rest_count)
{
    double square = square_length(kernels, values, count) + *rest * *rest * rest_count;
    double boost = 1;

    /* A power of two lifts tiny values clear of underflow, and changes no digit. */
    if (square < 0x1p-600) {
        boost = 0x1p700;
        kernels->rescale(values, count, 0, boost);
        *rest *= boost;
        square = square_length(kernels, values, count) + *rest * *rest * rest_count;
    }
    if (square == 0)
        return 0;

    double length = sqrt(square);

    kernels->rescale(values, count, 0, 1 / length);
    *rest *= 1 / length;
    return length / boost;
}

static void subtract_mean(const RkKernels *kernels, RkRow *row, int dims)
{
    int whole = row->count - row->count % RK_DOUBLE_LANES;

    /* Taking off one value first is exact where the offset is large, and leaves equals at 0. */
    if (!row->indices)
        kernels->rescale(row->values, row->count, row->values[0], 1);

    double total = kernels->sum(row->values, whole);

    for (int i = whole; i < row->count; i++)
        total += row->values[i];
    /* A mean among the subnormal numbers would be too coarse. */
    if (fabs(total) < 0x1p-900 && square_length(kernels, row->values, row->count) == 0) {
        kernels->rescale(row->values, row->count, 0, 0x1p300);
        total *= 0x1p300;
    }
    kernels->rescale(row->values, row->count, total / dims, 1);
    row->fill = -total / dims;
}

/* Returns the row's length before it was scaled. */
static double take_direction(const RkKernels *kernels, RkMetric metric, RkRow *row, int dims)
{
    if (metric == RK_PEARSON)
        subtract_mean(kernels, row, dims);
    return scale_to_unit(kernels, row->values, row->count, &row->fill, dims - row->count);
}

static void scale_parts(const RkSpace *space, RkRow *row)
{
    int first = space->split_at;
    double zero = 0;

    if (row->indices)
        for (first = 0; first < row->count && row->indices[first] < space->split_at;)
            first++;
    scale_to_unit(space->kernels, row->values, first, &zero, 0);
    scale_to_unit(space->kernels, row->values + first, row->count - first, &zero, 0);
}

bool rk_space_prepare(const RkSpace *space, RkRow *row)
{
    if (space->transform == RK_SQRT)
        space->kernels->square_root(row->values, rk_round_up(row->count, RK_DOUBLE_LANES));
    else if (space->transform == RK_LOG1P)
        for (int i = 0; i < row->count; i++)
            row->values[i] = log1p(row->values[i]);
    if (space->unit_length)
        scale_parts(space, row);
    if (space->metric == RK_EUCLIDEAN)
        return true;

    /* Two flat parts of one size are equal once scaled, but for rounding. */
    return take_direction(space->kernels, space->metric, row, space->dims) >
           (space->split_at ? UNIT_RESOLUTION : 0);
}

double rk_space_finish_center(const RkSpace *space, double *mean)
{
    if (space->metric == RK_EUCLIDEAN)
        return 1;

    RkRow row = {.values = mean, .count = space->dims};
    double length = take_direction(space->kernels, space->metric, &row, space->dims);

    return length > UNIT_RESOLUTION ? length : 0;
}

bool rk_center_normalize(RkMetric metric, double *center, int dims)
{
    RkRow row = {.values = center, .count = dims};

    return metric == RK_EUCLIDEAN ||
           take_direction(rk_kernels(RK_SIMD_AUTO), metric, &row, dims) > 0;
}

/* Without scaling, equal rows stay equal and their mean is that row, so there is no rounding. */
double rk_space_resolution(const RkSpace *space)
{
    return space->metric == RK_EUCLIDEAN && !space->unit_length ? 0
                                                                : UNIT_RESOLUTION * UNIT_RESOLUTION;
}

void rk_space_scale(RkSpace *space, RkArena *arena, const double *deviations, bool tiny)
{
    space->magnified = tiny && !deviations && space->metric == RK_EUCLIDEAN && !space->unit_length;
    if (!deviations && !space->magnified)
        return;

    double *scale = RK_NEW_ZERO(arena, double, space->stride);

    for (int j = 0; j < space->dims; j++)
        scale[j] = deviations ? 1 / fmax(deviations[j], DBL_MIN) : RK_MAGNIFICATION;
    space->scale = scale;
}

void rk_check_square(RkHost *host, double square)
{
    if (!(square <= RK_MAX_SQUARE))
        rk_fail(host, RK_FAIL_RANGE, "Leave out that row, or do without standardize.",
                "a row lies more than 1e103 standard deviations from its center");
}

double rk_space_distance(const RkSpace *space, double square)
{
    return space->metric == RK_EUCLIDEAN
               ? sqrt(square) * (space->magnified ? 1 / RK_MAGNIFICATION : 1)
           : square < 4 ? square / 2
                        : 2;
}

double rk_threshold_reach(const RkSpace *space, double threshold)
{
    const double reach =
        space->metric == RK_EUCLIDEAN
            ? fmin(threshold * (space->magnified ? RK_MAGNIFICATION : 1), sqrt(RK_MAX_SQUARE))
            : sqrt(2 * fmin(threshold, 3));

    return rk_reach_beyond(reach * reach);
}
