/*
 * statistics.c: counts a range of clusters at a time, since an exact sum takes half a kilobyte.
 */
#include "core/apply/statistics.h"

#include "core/apply/summary.h"

/* Over all threads, which keeps them under 20 MB. */
#define MOST_SUMS 32768

typedef struct Statistics {
    RkColumn *assignments;
    double threshold;
    int first, range;
    RkCosts *costs; /* of the range; then, if rows have weights, as many again for those */
} Statistics;

static void count_tile(RkTile *tile, void *argument)
{
    const Statistics *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const int at = (int)assignments[row].center - job->first;

        if (at < 0 || at >= job->range ||
            !rk_is_within(tile->space, assignments[row].square, job->threshold))
            continue;

        const double weight = rk_tile_weight(tile, row);

        rk_costs_add(job->costs, tile, at, assignments[row].square, weight);
        if (tile->store->weighted)
            rk_costs_add(job->costs, tile, job->range + at, 1, weight);
    }
}

double rk_cluster_statistics(RkArena *parent, RkPass *pass, const RkStore *store,
                             RkColumn *assignments, double threshold, RkCluster *clusters,
                             int count)
{
    if (count == 0)
        return 0;

    RkArena *arena = rk_arena_child(parent);
    const int range = count < MOST_SUMS / 2 ? count : MOST_SUMS / 2;
    const int sums = store->weighted ? 2 * range : range;
    const int threads = pass->threads < MOST_SUMS / sums ? pass->threads : MOST_SUMS / sums;
    Statistics job = {assignments, threshold, 0, range,
                      rk_costs_create(arena, pass, threads, sums)};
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
