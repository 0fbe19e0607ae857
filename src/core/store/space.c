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

/*
 * Scales a row, or any stretch of one, whose values have this sum of squares and whose other dims
 * are its fill. Returns the length before, or 0.
 */
static inline double scale_to_unit(const RkKernels *kernels, RkRow *row, int dims, double square)
{
    double boost = 1;

    square += row->fill * row->fill * (dims - row->count);
    /* A power of two lifts tiny values clear of underflow, and changes no digit. */
    if (square < 0x1p-600) {
        boost = 0x1p700;
        kernels->rescale(row->values, row->count, boost);
        row->fill *= boost;
        square =
            kernels->square(row->values, row->count) + row->fill * row->fill * (dims - row->count);
    }
    if (square == 0)
        return 0;

    const double length = sqrt(square);

    kernels->rescale(row->values, row->count, 1 / length);
    row->fill *= 1 / length;
    return boost == 1 ? length : length / boost;
}

/* Returns the sum of the squares of the values afterwards. */
static inline double subtract_mean(const RkKernels *kernels, RkRow *row, int dims)
{
    /* Taking off one value first is exact where the offset is large, and leaves equals at 0. */
    double total = row->indices ? kernels->sum(row->values, row->count)
                                : kernels->shift_and_sum(row->values, row->count, row->values[0]);

    /* A mean among the subnormal numbers would be too coarse. */
    if (fabs(total) < 0x1p-900 && kernels->square(row->values, row->count) == 0) {
        kernels->rescale(row->values, row->count, 0x1p300);
        total *= 0x1p300;
    }
    row->fill = -total / dims;
    return kernels->shift_and_square(row->values, row->count, -row->fill);
}

/* Returns the row's length before it was scaled. */
static inline double take_direction(const RkKernels *kernels, RkMetric metric, RkRow *row, int dims)
{
    return scale_to_unit(kernels, row, dims,
                         metric == RK_PEARSON ? subtract_mean(kernels, row, dims)
                                              : kernels->square(row->values, row->count));
}

static void scale_parts(const RkSpace *space, RkRow *row)
{
    int first = space->split_at;

    if (row->indices)
        for (first = 0; first < row->count && row->indices[first] < space->split_at;)
            first++;

    RkRow parts[] = {{.values = row->values, .count = first},
                     {.values = row->values + first, .count = row->count - first}};

    for (RkRow *part = parts; part < parts + 2; part++)
        take_direction(space->kernels, RK_COSINE, part, part->count);
}

bool rk_space_prepare(const RkSpace *space, RkRow *row)
{
    if (space->transform == RK_SQRT)
        space->kernels->square_root(row->values, rk_round_up(row->count, RK_DOUBLE_LANES));
    else if (space->transform == RK_LOG1P)
        space->kernels->log_one_plus(row->values, rk_round_up(row->count, RK_DOUBLE_LANES));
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

/* Without scaling, equal rows stay equal and their mean is that row, so that adds no rounding. */
double rk_space_resolution(const RkSpace *space)
{
    const bool is_scaled = space->metric != RK_EUCLIDEAN || space->unit_length;

    return space->rounding + (is_scaled ? UNIT_RESOLUTION * UNIT_RESOLUTION : 0);
}

void rk_space_scale(RkSpace *space, RkArena *arena, const double *deviations, bool tiny)
{
    space->magnified = tiny && !deviations && space->metric == RK_EUCLIDEAN && !space->unit_length;
    if (!deviations && !space->magnified)
        return;

    double *scale = RK_NEW_ZERO(arena, double, space->stride);

    /* A fit gives no subnormal deviation, but a stored model may have one. */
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
