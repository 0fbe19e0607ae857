/*
 * swap.c: random swaps, after Franti ("Efficiency of random swap clustering").
 *
 * A swap puts one center on a row and lets Hartigan's moves follow. It is kept if the cost fell.
 */
#include "core/kmeans/swap.h"

/* Among more centers, a random swap seldom pays. */
#define MOST_CENTERS 10
/* In the unit of rk_sweep_work. The swaps then take a few milliseconds at most. */
#define MOST_WORK 1e5
/* Up to here swaps alone find the optimum as often as they do after breathing. */
#define FEW_CENTERS 4
#define LITTLE_WORK 5000
/* The tiniest samples cost so little that they get more swaps, for about this much work. */
#define LEAST_WORK 3e4
#define MOST_SWAPS 64

typedef struct Swapping {
    RkPartition *partition;
    double *centers; /* the best so far */
    double cost;
    double *row_costs;
    double *trial_centers, *trial_costs;
} Swapping;

bool rk_suits_swaps(const RkStore *sample, int count)
{
    return count <= MOST_CENTERS && rk_sweep_work(sample, count) <= MOST_WORK;
}

bool rk_swaps_suffice(const RkStore *sample, int count)
{
    return count <= FEW_CENTERS && rk_sweep_work(sample, count) <= LITTLE_WORK;
}

/* Descends from the trial's centers, and keeps the result if it is the best. */
static void try_centers(Swapping *job)
{
    const RkPartition *partition = job->partition;
    const size_t stride = partition->space->stride;
    double cost = 0;

    if (!rk_transfer_rows(job->partition, job->trial_centers))
        return;
    for (int row = 0; row < partition->rows; row++)
        cost += job->trial_costs[row] =
            partition->row_weights[row] *
            rk_judge(partition->space, rk_partition_row(partition, row),
                     job->trial_centers + stride * partition->labels[row]);
    if (cost >= job->cost)
        return;
    job->cost = cost;
    memcpy(job->centers, job->trial_centers, sizeof(double) * stride * partition->count);
    memcpy(job->row_costs, job->trial_costs, sizeof(double) * partition->rows);
}

static int draw_by_cost(const Swapping *job, RkRandom *random)
{
    double left = rk_random_fraction(random) * job->cost;
    int row = 0;

    while (row < job->partition->rows - 1 && (left -= job->row_costs[row]) >= 0)
        row++;
    return row;
}

static void put_center(const Swapping *job, int center, int row)
{
    const size_t stride = job->partition->space->stride;

    memcpy(job->trial_centers + stride * center, rk_partition_row(job->partition, row),
           sizeof(double) * stride);
}

void rk_search_by_swaps(RkArena *parent, RkPass *pass, const RkStore *sample, int count,
                        RkRandom *random, double *centers)
{
    RkArena *arena = rk_arena_child(parent);
    const size_t stride = pass->space->stride, rows = sample->rows;
    const int swaps =
        (int)fmax(8 + 2 * count, fmin(LEAST_WORK / rk_sweep_work(sample, count), MOST_SWAPS));
    Swapping job = {.partition = rk_partition_create(arena, pass, sample, count),
                    .centers = centers,
                    .cost = INFINITY,
                    .row_costs = RK_NEW_ZERO(arena, double, rows),
                    .trial_centers = RK_NEW(arena, double, stride * count),
                    .trial_costs = RK_NEW(arena, double, rows)};

    memcpy(job.trial_centers, centers, sizeof(double) * stride * count);
    try_centers(&job);
    for (int swap = 0; swap < swaps && job.cost > 0; swap++) {
        rk_poll(pass->host);
        memcpy(job.trial_centers, centers, sizeof(double) * stride * count);
        put_center(&job, swap % count, draw_by_cost(&job, random));
        /* Some optima are left only by moving two centers, so every other round of swaps does. */
        if (swap / count % 2 == 1)
            put_center(&job, (swap + 1) % count, (int)(rk_random_bits(random) % rows));
        try_centers(&job);
    }
    rk_arena_destroy(arena);
}
