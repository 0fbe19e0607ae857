/*
 * census.c: counts a range of clusters at a time, since an exact sum takes half a kilobyte.
 */
#include "core/apply/census.h"

#include "core/apply/summary.h"

#define MOST_SUMS 32768

typedef struct Census {
    RkColumn *placings;
    double threshold;
    int first, range;
    RkCosts *costs; /* of the range; then, if rows have weights, as many again for those */
} Census;

static void count_tile(RkTile *tile, void *argument)
{
    const Census *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const int at = (int)placings[row].center - job->first;

        if (at < 0 || at >= job->range ||
            !rk_is_within(tile->space, placings[row].square, job->threshold))
            continue;

        const double weight = rk_tile_weight(tile, row);

        rk_costs_add(job->costs, tile, at, placings[row].square, weight);
        if (tile->store->weighted)
            rk_costs_add(job->costs, tile, job->range + at, 1, weight);
    }
}

double rk_census(RkArena *parent, RkPass *pass, const RkStore *store, RkColumn *placings,
                 double threshold, RkCluster *clusters, int count)
{
    if (count == 0)
        return 0;

    RkArena *arena = rk_arena_child(parent);
    const int range = count < MOST_SUMS / 2 ? count : MOST_SUMS / 2;
    const int sums = store->weighted ? 2 * range : range;
    const int threads = pass->threads < MOST_SUMS / sums ? pass->threads : MOST_SUMS / sums;
    Census job = {placings, threshold, 0, range, rk_costs_create(arena, pass, threads, sums)};
    RkExact total;

    rk_exact_clear(&total);
    for (; job.first < count; job.first += range) {
        rk_costs_measure(job.costs, store, count_tile, &job);
        for (int at = 0; at < range && job.first + at < count; at++) {
            const double weight = store->weighted ? rk_costs_sum(job.costs, range + at)
                                                  : (double)rk_costs_rows(job.costs, at);

            rk_count_into(&clusters[job.first + at], store, job.costs, at, weight);
            rk_exact_merge(&total, rk_costs_exact(job.costs, at));
        }
    }
    rk_arena_destroy(arena);
    return rk_reported_cost(store, rk_exact_value(pass->space->kernels, &total).high);
}
