/*
 * standardize.c: two exact passes, for the mean and then for the squares about it.
 */
#include "core/pass/standardize.h"

#include <math.h>

#include "core/pass/tally.h"

void rk_column_units(const RkSpace *space, const double *means, const double *lowest,
                     const double *highest, double *units)
{
    for (int j = 0; j < space->stride; j++) {
        const double range = highest[j] - lowest[j];
        /* Scaling to unit length leaves rounding in a column that is really constant. */
        const double rounding = space->unit_length ? 0x1p-46 * fabs(means[j]) : 0;

        units[j] = range > rounding ? ldexp(1, ilogb(range)) : INFINITY;
    }
}

void rk_finish_deviations(int stride, const double *units, double *deviations)
{
    for (int j = 0; j < stride; j++) {
        const double deviation = deviations[j] > 0 ? sqrt(deviations[j]) * units[j] : 0;

        deviations[j] = deviation > 0 ? deviation : 1;
    }
}

typedef struct Moments {
    RkTally *tally;
    int stride;
    double *mean;
    double *units;
    double *lowest, *highest, *squares; /* each [thread][stride] */
} Moments;

static void add_rows(RkTile *tile, void *argument)
{
    const Moments *job = argument;
    double *lowest = job->lowest + (size_t)tile->thread * job->stride;
    double *highest = job->highest + (size_t)tile->thread * job->stride;

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row), *values = rk_tile_dense(tile, row);
        const RkRow *summand = rk_tile_summand(tile, row);

        if (weight == 0)
            continue;
        rk_tally_move(job->tally, tile, summand, weight, RK_NO_CLUSTER, 0);
        rk_widen_extremes(job->stride, values, lowest, highest);
    }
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

double *rk_column_deviations(RkArena *arena, RkPass *pass, const RkStore *store)
{
    const int stride = store->space.stride;
    const size_t all = (size_t)stride * pass->threads;
    double *deviations = RK_NEW(arena, double, stride);
    RkArena *work = rk_arena_child(arena);
    Moments job = {.stride = stride,
                   .mean = RK_NEW(work, double, stride),
                   .units = RK_NEW(work, double, stride),
                   .lowest = RK_NEW(work, double, all),
                   .highest = RK_NEW(work, double, all),
                   .squares = RK_NEW(work, double, all)};

    for (size_t i = 0; i < all; i++) {
        job.lowest[i] = INFINITY;
        job.highest[i] = -INFINITY;
    }
    average(work, pass, store, add_rows, &job, job.mean);
    for (size_t i = stride; i < all; i++) {
        job.lowest[i % stride] = fmin(job.lowest[i % stride], job.lowest[i]);
        job.highest[i % stride] = fmax(job.highest[i % stride], job.highest[i]);
    }
    rk_column_units(&store->space, job.mean, job.lowest, job.highest, job.units);
    average(work, pass, store, add_squares, &job, deviations);
    rk_finish_deviations(stride, job.units, deviations);
    rk_arena_destroy(work);
    return deviations;
}
