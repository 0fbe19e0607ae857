/*
 * census.c: counts a range of clusters at a time, since an exact sum takes half a kilobyte.
 */
#include "core/apply/census.h"

#include "core/apply/summary.h"

#define RANGE 16384

typedef struct Count {
    int64_t size;
    double largest;
    RkExact weight, cost;
} Count;

typedef struct Census {
    RkColumn *placings;
    double threshold;
    int first, count;
    Count *counts;
} Census;

static void count_tile(RkTile *tile, void *argument)
{
    const Census *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const RkPlacing placing = placings[row];

        if (placing.center < job->first || placing.center >= job->first + job->count ||
            !rk_is_within(tile->space, placing.square, job->threshold))
            continue;

        Count *count = &job->counts[placing.center - job->first];
        const double weight = rk_tile_weight(tile, row);

        count->size++;
        count->largest = placing.square > count->largest ? placing.square : count->largest;
        if (tile->store->weighted)
            rk_exact_add(&count->weight, weight);
        rk_exact_add(&count->cost, weight * fmin(placing.square, RK_MAX_SQUARE));
    }
}

double rk_census(RkArena *arena, RkPass *pass, const RkStore *store, RkColumn *placings,
                 double threshold, RkCluster *clusters, int count)
{
    const RkKernels *kernels = pass->space->kernels;
    Census job = {placings, threshold, 0, 0, RK_NEW(arena, Count, count < RANGE ? count : RANGE)};
    RkExact total;

    rk_exact_clear(&total);
    for (; job.first < count; job.first += RANGE) {
        job.count = count - job.first < RANGE ? count - job.first : RANGE;
        memset(job.counts, 0, sizeof(Count) * job.count);
        rk_pass_scan(pass, store, count_tile, &job);
        for (int i = 0; i < job.count; i++) {
            const Count *found = &job.counts[i];
            RkCluster *cluster = &clusters[job.first + i];

            rk_check_square(pass->host, found->largest);
            cluster->size += found->size;
            cluster->weight += store->weighted ? ldexp(rk_exact_value(kernels, &found->weight).high,
                                                       -store->weight_exponent)
                                               : (double)found->size;
            cluster->cost += rk_reported_cost(store, rk_exact_value(kernels, &found->cost).high);
            cluster->radius = fmax(cluster->radius, rk_space_distance(pass->space, found->largest));
            rk_exact_merge(&total, &found->cost);
        }
    }
    rk_free(job.counts);
    return rk_reported_cost(store, rk_exact_value(kernels, &total).high);
}
