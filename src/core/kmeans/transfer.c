/*
 * transfer.c: Hartigan's method ("Clustering Algorithms", 1975), with running means.
 *
 * A sample's order is canonical, so plain sums in that order are repeatable.
 */
#include "core/kmeans/transfer.h"

/* Bounds the time. Later sweeps move few rows. */
#define MOST_SWEEPS 16

static void copy_tile(RkTile *tile, void *argument)
{
    const RkPartition *partition = argument;
    const size_t stride = tile->space->stride;

    for (int row = 0; row < tile->rows; row++) {
        memcpy(partition->values + stride * (tile->first_row + row), rk_tile_dense(tile, row),
               sizeof(double) * stride);
        partition->row_weights[tile->first_row + row] = rk_tile_weight(tile, row);
    }
}

RkPartition *rk_partition_create(RkArena *arena, RkPass *pass, const RkStore *sample, int count)
{
    const size_t stride = pass->space->stride, rows = sample->rows;
    RkPartition *partition = RK_NEW(arena, RkPartition, 1);

    *partition = (RkPartition){.space = pass->space,
                               .rows = (int)rows,
                               .count = count,
                               .values = RK_NEW(arena, double, rows * stride),
                               .row_weights = RK_NEW(arena, double, rows),
                               .labels = RK_NEW(arena, int32_t, rows),
                               .means = RK_NEW(arena, double, count * stride),
                               .weights = RK_NEW(arena, double, count)};
    rk_pass_scan(pass, sample, copy_tile, partition);
    return partition;
}

/* With a negative weight, takes the row out. */
static void add_to_mean(const RkPartition *partition, int cluster, const double *row, double weight)
{
    const RkSpace *space = partition->space;
    double *mean = partition->means + (size_t)cluster * space->stride;

    partition->weights[cluster] += weight;
    space->kernels->blend(mean, row, partition->weights[cluster] / weight, space->stride, mean);
}

static void assign(const RkPartition *partition, const double *centers)
{
    const size_t stride = partition->space->stride;

    memset(partition->means, 0, sizeof(double) * stride * partition->count);
    memset(partition->weights, 0, sizeof(double) * partition->count);
    for (int row = 0; row < partition->rows; row++) {
        const double *values = rk_partition_row(partition, row);
        double least = INFINITY;
        int nearest = 0;

        for (int c = 0; c < partition->count; c++) {
            const double square = rk_judge(partition->space, values, centers + stride * c);

            nearest = square < least ? c : nearest;
            least = square < least ? square : least;
        }
        partition->labels[row] = nearest;
        add_to_mean(partition, nearest, values, partition->row_weights[row]);
    }
}

/* What the cost changes by when the cluster gains the row, or with a negative weight loses it. */
static double cost_of_adding(const RkPartition *partition, int cluster, const double *row,
                             double weight)
{
    const RkSpace *space = partition->space;

    return weight * (partition->weights[cluster] / (partition->weights[cluster] + weight)) *
           rk_judge(space, row, partition->means + (size_t)cluster * space->stride);
}

/* Returns whether the row moved. */
static bool transfer_row(RkPartition *partition, int row)
{
    const double weight = partition->row_weights[row], *values = rk_partition_row(partition, row);
    const int from = partition->labels[row];
    int to = from;

    /* Taking out nearly all the weight would leave a mean that is mostly rounding. */
    if (weight > 0.99 * partition->weights[from])
        return false;

    /* The margin keeps rounding from moving a row back and forth. */
    double least = -cost_of_adding(partition, from, values, -weight) * (1 - 0x1p-30);

    for (int c = 0; c < partition->count; c++) {
        const double cost = c == from ? least : cost_of_adding(partition, c, values, weight);

        to = cost < least ? c : to;
        least = cost < least ? cost : least;
    }
    if (to == from)
        return false;
    add_to_mean(partition, from, values, -weight);
    add_to_mean(partition, to, values, weight);
    partition->labels[row] = to;
    partition->has_moved = true;
    return true;
}

bool rk_transfer_rows(RkPartition *partition, double *centers)
{
    const size_t stride = partition->space->stride;

    assign(partition, centers);
    partition->has_moved = false;
    for (int c = 0; c < partition->count; c++)
        if (partition->weights[c] == 0)
            return false;
    /* It ends once every row has stayed since the last move. */
    for (int sweep = 0, stayed = 0; sweep < MOST_SWEEPS && stayed < partition->rows; sweep++)
        for (int row = 0; row < partition->rows && stayed < partition->rows; row++)
            stayed = transfer_row(partition, row) ? 0 : stayed + 1;
    memcpy(centers, partition->means, sizeof(double) * stride * partition->count);
    for (int c = 0; c < partition->count; c++)
        if (rk_space_finish_center(partition->space, centers + stride * c) == 0)
            return false;
    return true;
}
