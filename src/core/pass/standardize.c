/*
 * standardize.c: two exact passes, for the mean and then for the squares about it.
 */
#include "core/pass/standardize.h"

#include <float.h>
#include <math.h>

#include "core/pass/tally.h"

/* A range up to this share of the magnitude is rounding: 16 to 32 units in the last place. */
#define DOUBLE_ROUNDING 0x1p-48
/*
 * Long sums, and differences of larger numbers, leave more. This bounds the range itself as well as
 * its share, since times and coordinates vary by a smaller share, but not by less than a billionth.
 */
#define BUILT_UP_ROUNDING 0x1p-32
/* Where floats have been rounded: 2 to 4 units in their last place. */
#define FLOAT_ROUNDING 0x1p-22
/* And this to either side of a round number, such as the total of shares. */
#define FLOAT_SUM_ROUNDING 0x1p-18
/* Rounding beyond this would show in distances, at a deviation of 1. */
#define VISIBLE_NOISE 0x1p-21
/* What a transform adds, and what scaling to unit length does. */
#define TRANSFORM_ROUNDING 0x1p-51
#define UNIT_ROUNDING 0x1p-46
/* Up to here whole numbers count as exact. */
#define EXACT_IN_DOUBLES 0x1p53

double *rk_extremes_create(RkArena *arena, int stride)
{
    double *extremes = RK_NEW(arena, double, RK_EXTREMES * stride);

    for (int j = 0; j < RK_EXTREMES * stride; j++)
        extremes[j] = j < 2 * stride ? INFINITY : -INFINITY;
    return extremes;
}

/* Infinite for 0. */
static inline double lowest_bit(double value)
{
    const double magnitude = fabs(value);
    double rest;
    uint64_t bits;

    memcpy(&bits, &magnitude, sizeof bits);
    bits = bits << 12 ? bits & (bits - 1) : 0;
    memcpy(&rest, &bits, sizeof bits);
    return value == 0 ? INFINITY : magnitude - rest;
}

void rk_widen_extremes(RkTile *tile, void *extremes)
{
    const RkSpace *space = tile->space;
    const int stride = space->stride;
    double *restrict lowest = extremes, *restrict bits = lowest + stride,
                     *restrict highest = bits + stride;
    RkSpace as_given = *space;

    /* A transform keeps the order of values, but hides how many digits they had. */
    if (!space->unit_length)
        as_given.transform = RK_NO_TRANSFORM;
    tile->space = &as_given;
    tile->current = -1;
    for (int row = 0; row < tile->rows; row++) {
        if (rk_tile_weight(tile, row) == 0)
            continue;

        const double *values = rk_tile_dense(tile, row);

        for (int j = 0; j < stride; j++) {
            const double bit = lowest_bit(values[j]);

            lowest[j] = values[j] < lowest[j] ? values[j] : lowest[j];
            bits[j] = bit < bits[j] ? bit : bits[j];
            highest[j] = values[j] > highest[j] ? values[j] : highest[j];
        }
    }
    tile->space = space;
    tile->current = -1;
}

/*
 * Whether a value was evidently rounded to a float: it is one, of over 16 binary digits. Any id,
 * time or coordinate could be one by chance, unless it ends below 1/1024 or is beyond all integers.
 */
static bool is_rounded_float(double value)
{
    const double magnitude = fabs(value), bit = lowest_bit(value);

    return magnitude <= FLT_MAX && (float)value == value && magnitude >= bit * 0x1p16 &&
           (bit < 0x1p-10 || magnitude > 0x1p64);
}

/* Whether two magnitudes are near one number of three decimal digits. The higher is positive. */
static bool is_near_round_number(double least, double most)
{
    double scale = 1;

    while (most * scale < 100)
        scale *= 10;
    while (most * scale >= 1000)
        scale /= 10;

    const double number = round(most * scale) / scale;

    return fmax(most - number, number - least) <= number * FLOAT_SUM_ROUNDING;
}

/*
 * The range that rounding could give a column, or 0 if its values are exact. The values alone tell
 * whether they are floats, since their type must not change a result.
 */
static double rounding_of(double lowest, double bit, double highest)
{
    const double least = fmin(fabs(lowest), fabs(highest));
    const double most = fmax(fabs(lowest), fabs(highest));

    if (is_rounded_float(lowest) || is_rounded_float(highest))
        return most * (is_near_round_number(least, most) ? 2 * FLOAT_SUM_ROUNDING : FLOAT_ROUNDING);
    if (bit >= 1 && most <= EXACT_IN_DOUBLES)
        return 0;
    /* Subnormal numbers share one last place. */
    return fmax(fmax(most, DBL_MIN) * DOUBLE_ROUNDING, fmin(most, 1) * BUILT_UP_ROUNDING);
}

/* Adds what a constant column can to a squared distance. */
static double column_unit(const RkSpace *space, double lowest, double bit, double highest,
                          double *square)
{
    const double rounding = rounding_of(lowest, bit, highest);
    bool is_constant = !space->unit_length && highest - lowest <= rounding;
    double ends[RK_DOUBLE_LANES] = {lowest, highest};

    if (!space->unit_length)
        rk_space_prepare(space, &(RkRow){.values = ends, .count = 2});

    const double range = fabs(ends[1] - ends[0]), most = fmax(fabs(ends[0]), fabs(ends[1]));

    is_constant |= range <= most * (space->unit_length ? UNIT_ROUNDING
                                    : space->transform ? TRANSFORM_ROUNDING
                                                       : 0);
    if (!is_constant)
        return ldexp(1, ilogb(range));

    /* Later rows may differ in their last place, even if these do not. */
    const double noise = fmax(range, rounding > 0 ? most * DBL_EPSILON : 0);
    const double deviation = noise > VISIBLE_NOISE ? fmax(most, 1) : 1;

    *square += (range / deviation) * (range / deviation);
    return -deviation;
}

double rk_column_units(const RkSpace *space, const double *extremes, double *units)
{
    const int stride = space->stride;
    double square = 0;

    for (int j = 0; j < stride; j++)
        units[j] = column_unit(space, extremes[j], extremes[stride + j], extremes[2 * stride + j],
                               &square);
    /* With room for the rounding of distances themselves. */
    return 2 * square;
}

void rk_finish_deviations(int stride, const double *units, double *deviations)
{
    for (int j = 0; j < stride; j++) {
        const double deviation = units[j] > 0 ? sqrt(deviations[j]) * units[j] : -units[j];

        /* A subnormal one has few digits, and may have no reciprocal. */
        deviations[j] = deviation >= DBL_MIN ? deviation : 1;
    }
}

typedef struct Moments {
    RkTally *tally;
    int stride;
    double *mean;
    double *units;
    double **extremes; /* by thread */
    double *squares;   /* [thread][stride] */
} Moments;

static void add_rows(RkTile *tile, void *argument)
{
    const Moments *job = argument;

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row);

        if (weight > 0)
            rk_tally_move(job->tally, tile, rk_tile_summand(tile, row), weight, RK_NO_CLUSTER, 0);
    }
    rk_widen_extremes(tile, job->extremes[tile->thread]);
}

static void add_squares(RkTile *tile, void *argument)
{
    const Moments *job = argument;
    const RkRow squares = {.values = job->squares + (size_t)tile->thread * job->stride,
                           .count = job->stride};

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row), *values = rk_tile_dense(tile, row);

        if (weight == 0)
            continue;
        rk_square_differences(job->stride, values, job->mean, job->units, squares.values);
        rk_tally_move(job->tally, tile, &squares, weight, RK_NO_CLUSTER, 0);
    }
}

static void average(RkArena *arena, RkPass *pass, const RkStore *store, RkTileTask *task,
                    Moments *job, double *mean)
{
    job->tally = rk_tally_create(arena, pass, store, 1);
    rk_tally_moves(job->tally, task, task, job);
    rk_tally_mean(job->tally, 0, mean);
}

double *rk_column_deviations(RkArena *arena, RkPass *pass, RkStore *store)
{
    const int stride = store->space.stride;
    const size_t all = (size_t)stride * pass->threads;
    double *deviations = RK_NEW(arena, double, stride);
    RkArena *work = rk_arena_child(arena);
    Moments job = {.stride = stride,
                   .mean = RK_NEW(work, double, stride),
                   .units = RK_NEW(work, double, stride),
                   .extremes = RK_NEW(work, double *, pass->threads),
                   .squares = RK_NEW(work, double, all)};

    for (int i = 0; i < pass->threads; i++)
        job.extremes[i] = rk_extremes_create(work, stride);
    average(work, pass, store, add_rows, &job, job.mean);
    for (int i = 1; i < pass->threads; i++)
        for (int j = 0; j < RK_EXTREMES * stride; j++)
            job.extremes[0][j] =
                rk_wider_extreme(stride, j, job.extremes[0][j], job.extremes[i][j]);
    store->space.rounding = rk_column_units(&store->space, job.extremes[0], job.units);
    average(work, pass, store, add_squares, &job, deviations);
    rk_finish_deviations(stride, job.units, deviations);
    rk_arena_destroy(work);
    return deviations;
}
