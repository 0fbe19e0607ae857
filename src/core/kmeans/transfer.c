/*
 * transfer.c: one row at a time, against every center; so only for small samples.
 */
#include "core/kmeans/transfer.h"

#define MOST_SWEEPS 8

typedef struct Transfers {
    RkLloyd *lloyd;
    double *means;
    double *weights;
    int32_t *labels;
    int moved;
} Transfers;

static void read_labels(RkTile *tile, void *argument)
{
    const Transfers *job = argument;

    memcpy(job->labels + tile->first_row, rk_tracker_labels(job->lloyd->tracker, tile),
           sizeof(int32_t) * tile->rows);
}

static void add_to_mean(const Transfers *job, int cluster, const double *row, double weight)
{
    const int stride = job->lloyd->space->stride;
    double *mean = job->means + (size_t)cluster * stride;
    const double share = weight / (job->weights[cluster] += weight);

    for (int j = 0; j < stride; j++)
        mean[j] += (row[j] - mean[j]) * share;
}

/* What the cost changes by when the cluster gains the row, or with a negative weight loses it. */
static double cost_of_adding(const Transfers *job, int cluster, const double *row, double weight)
{
    const RkSpace *space = job->lloyd->space;

    return weight * (job->weights[cluster] / (job->weights[cluster] + weight)) *
           rk_judge(space, row, job->means + (size_t)cluster * space->stride);
}

static void transfer_tile(RkTile *tile, void *argument)
{
    Transfers *job = argument;

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row), *values = rk_tile_dense(tile, row);
        const int from = job->labels[tile->first_row + row];
        int to = from;

        /* Taking out nearly all the weight would leave a mean that is mostly rounding. */
        if (weight > 0.99 * job->weights[from])
            continue;

        double least = -cost_of_adding(job, from, values, -weight) * (1 - 0x1p-30);

        for (int c = 0; c < job->lloyd->count; c++) {
            const double cost = c == from ? least : cost_of_adding(job, c, values, weight);

            to = cost < least ? c : to;
            least = cost < least ? cost : least;
        }
        if (to == from)
            continue;
        add_to_mean(job, from, values, -weight);
        add_to_mean(job, to, values, weight);
        job->labels[tile->first_row + row] = to;
        job->moved++;
    }
}

bool rk_transfer_rows(RkLloyd *lloyd, double *means)
{
    const size_t stride = lloyd->space->stride;
    Transfers job = {lloyd, means, RK_NEW(lloyd->arena, double, lloyd->count),
                     RK_NEW(lloyd->arena, int32_t, lloyd->store->rows), 0};

    for (int c = 0; c < lloyd->count; c++) {
        job.weights[c] = rk_tally_weight(lloyd->tally, c);
        if (job.weights[c] == 0)
            return false;
        rk_tally_mean(lloyd->tally, c, means + stride * c);
    }
    rk_pass_scan(lloyd->pass, lloyd->store, read_labels, &job);
    for (int sweep = 0, before = -1; sweep < MOST_SWEEPS && job.moved > before; sweep++) {
        before = job.moved;
        rk_pass_scan(lloyd->pass, lloyd->store, transfer_tile, &job);
    }
    for (int c = 0; c < lloyd->count; c++)
        if (rk_space_finish_center(lloyd->space, means + stride * c) == 0)
            return false;
    return job.moved > 0;
}
