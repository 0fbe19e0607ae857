/*
 * standardize.c: two exact passes, for the mean and then for the squares about it.
 */
#include "core/pass/standardize.h"

#include <math.h>

#include "core/pass/tally.h"

typedef struct Moments {
    RkTally *tally;
    int stride;
    double *mean;
    double *ranges; /* the squares are of differences over this, so that none underflows */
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
        for (int j = 0; j < job->stride; j++) {
            lowest[j] = values[j] < lowest[j] ? values[j] : lowest[j];
            highest[j] = values[j] > highest[j] ? values[j] : highest[j];
        }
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
        for (int j = 0; j < job->stride; j++) {
            const double share = (values[j] - job->mean[j]) / job->ranges[j];

            squares.values[j] = share * share;
        }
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
                   .ranges = RK_NEW(work, double, stride),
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
    for (int j = 0; j < stride; j++) {
        const double range = job.highest[j] - job.lowest[j];
        /* Scaling to unit length leaves rounding in a column that is really constant. */
        const double rounding = store->space.unit_length ? 0x1p-46 * fabs(job.mean[j]) : 0;

        job.ranges[j] = range > rounding ? ldexp(1, ilogb(range)) : INFINITY;
    }
    average(work, pass, store, add_squares, &job, deviations);
    for (int j = 0; j < stride; j++) {
        const double deviation = deviations[j] > 0 ? sqrt(deviations[j]) * job.ranges[j] : 0;

        deviations[j] = deviation > 0 ? deviation : 1;
    }
    rk_arena_destroy(work);
    return deviations;
}
