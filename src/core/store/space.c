/*
 * space.c: transforms, unit length, and the scale of each column.
 */
#include "core/store/space.h"

#include <float.h>
#include <math.h>

/* Scaling to unit length moves a row by far less than this. */
#define UNIT_RESOLUTION 1e-12

RkSpace rk_space(const RkKernels *kernels, const RkOptions *options, int dims)
{
    return (RkSpace){.kernels = kernels,
                     .metric = rk_metric(options->metric),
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

static void scale_parts(const RkSpace *space, RkRow *row)
{
    int first = space->split_at;

    if (row->indices)
        for (first = 0; first < row->count && row->indices[first] < space->split_at;)
            first++;

    RkRow parts[] = {{.values = row->values, .count = first},
                     {.values = row->values + first, .count = row->count - first}};

    for (RkRow *part = parts; part < parts + 2; part++)
        rk_metric(RK_COSINE)->prepare(space->kernels, part, part->count);
}

bool rk_space_prepare(const RkSpace *space, RkRow *row)
{
    if (space->transform == RK_SQRT)
        space->kernels->square_root(row->values, rk_round_up(row->count, RK_DOUBLE_LANES));
    else if (space->transform == RK_LOG1P)
        space->kernels->log_one_plus(row->values, rk_round_up(row->count, RK_DOUBLE_LANES));
    if (space->unit_length)
        scale_parts(space, row);
    if (!space->metric->prepare)
        return true;

    /* Two flat parts of one size are equal once scaled, but for rounding. */
    return space->metric->prepare(space->kernels, row, space->dims) >
           (space->split_at ? UNIT_RESOLUTION : 0);
}

double rk_space_finish_center(const RkSpace *space, double *mean)
{
    if (!space->metric->prepare)
        return 1;

    RkRow row = {.values = mean, .count = space->dims};
    double length = space->metric->prepare(space->kernels, &row, space->dims);

    return length > UNIT_RESOLUTION ? length : 0;
}

/* Without scaling, equal rows stay equal and their mean is that row, so that adds no rounding. */
double rk_space_resolution(const RkSpace *space)
{
    const bool is_scaled = space->metric->prepare || space->unit_length;

    return space->rounding + (is_scaled ? UNIT_RESOLUTION * UNIT_RESOLUTION : 0);
}

void rk_space_scale(RkSpace *space, RkArena *arena, const double *deviations, bool tiny)
{
    space->magnified = tiny && !deviations && !space->metric->prepare && !space->unit_length;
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

double rk_threshold_radius(const RkSpace *space, double threshold)
{
    const double radius =
        space->metric->radius(threshold * (space->magnified ? RK_MAGNIFICATION : 1));

    return rk_radius_beyond(radius * radius);
}
