/*
 * descent.c: draws a store's far rows, tries the relocation that they suggest, and checks its cost.
 */
#include "core/kmeans/descent.h"

#include "core/base/top.h"
#include "core/kmeans/relocate.h"

/* Enough to judge a relocation. Converging can wait until no far group is left. */
#define TRIAL_ITERATIONS 2

typedef struct Drawing {
    const RkDescent *descent;
    double least_square;
    uint64_t salt;
    RkTop top;
} Drawing;

/* Priority sampling by cost, as in sample.c. */
static void draw_tile(RkTile *tile, void *argument)
{
    Drawing *job = argument;
    const uint64_t *keys = rk_column_open(job->descent->keys, tile, RK_READ);
    const RkAssignment *assignments = rk_column_open(job->descent->assignments, tile, RK_READ);
    uint16_t far[RK_BLOCK_ROWS];
    int count = 0;

    /* Listed first, since a branch on the distance would be mispredicted. */
    for (int row = 0; row < tile->rows; row++) {
        far[count] = (uint16_t)row;
        count += assignments[row].square > job->least_square ? 1 : 0;
    }
    for (int i = 0; i < count; i++) {
        const int row = far[i];
        /* The unit keeps the quotient finite for the largest weights and squares. */
        const double cost = rk_tile_weight(tile, row) * 0x1p-64 * assignments[row].square;
        const double priority = cost / rk_hash_fraction(rk_hash_pair(keys[row], job->salt));

        if (cost > 0 && rk_top_may_take(&job->top, priority))
            rk_top_offer(&job->top,
                         (RkRanked){priority, keys[row], cost, (int32_t)(tile->first_row + row)});
    }
}

static RkFarRows draw_far_rows(RkArena *arena, const RkDescent *descent, double least_square)
{
    const RkLloyd *lloyd = descent->lloyd;
    const size_t stride = lloyd->space->stride;
    const int wanted = rk_far_rows_wanted(lloyd->store->rows, lloyd->count, (int)stride);
    Drawing job = {descent, least_square, rk_random_bits(descent->random),
                   rk_top_create(arena, wanted + 1)};

    rk_pass_scan(lloyd->pass, lloyd->store, draw_tile, &job);
    rk_top_sort(&job.top, lloyd->pass->host);

    const double cutoff = job.top.count > wanted ? job.top.items[wanted].score : 0;
    const int count = job.top.count > wanted ? wanted : job.top.count;
    const RkFarRows far = {count, RK_NEW(arena, RkFarRow, count),
                           RK_NEW(arena, double, stride * count)};

    for (int i = 0; i < count; i++) {
        int row;
        RkTile *tile = rk_pass_seek(lloyd->pass, lloyd->store, job.top.items[i].row, &row);
        const RkAssignment *assignments = rk_column_open(descent->assignments, tile, RK_READ);
        const double weight = rk_tile_weight(tile, row);

        far.rows[i] = (RkFarRow){weight, weight * fmax(cutoff / job.top.items[i].value, 1),
                                 assignments[row].square, (int32_t)assignments[row].center};
        memcpy(far.values + stride * i, rk_tile_dense(tile, row), sizeof(double) * stride);
    }
    return far;
}

/* Whether a relocation should pay. If so, its centers are in spare_centers. */
static bool propose(const RkDescent *descent, double cost)
{
    const RkLloyd *lloyd = descent->lloyd;
    double weight = 0, largest = 0;

    for (int c = 0; c < lloyd->count; c++) {
        weight += rk_tally_weight(lloyd->tally, c);
        largest = fmax(largest, rk_costs_largest(lloyd->costs, c));
    }

    const double least_square =
        fmax(RK_FAR_COST * (cost / weight), rk_space_resolution(lloyd->space));

    if (largest <= least_square)
        return false;

    RkArena *arena = rk_arena_child(lloyd->arena);
    RkFarRows far = draw_far_rows(arena, descent, least_square);
    RkMerging clusters = {lloyd->pass, lloyd->count, descent->spare_centers,
                          RK_NEW(arena, double, lloyd->count), NULL};

    for (int c = 0; c < lloyd->count; c++)
        clusters.weights[c] = rk_tally_weight(lloyd->tally, c);
    rk_copy(lloyd->pass->host, clusters.centers, lloyd->centers,
            sizeof(double) * lloyd->space->stride * lloyd->count);

    const bool pays = far.count > 0 && rk_relocate(arena, &clusters, cost, &far);

    rk_arena_destroy(arena);
    return pays;
}

/* For up to so many of the iterations that are left. Returns the cost. */
static double iterate(const RkDescent *descent, int most)
{
    RkLloyd *lloyd = descent->lloyd;
    const int left = descent->options->max_iter - lloyd->iterations;

    rk_lloyd_iterate(lloyd, most < left ? most : left, descent->options->tolerance);
    return rk_lloyd_measure(lloyd, descent->assignments);
}

/* Keeps the proposed centers if they lower the cost. Returns whether they did. */
static bool try_proposal(const RkDescent *descent, double *cost)
{
    RkLloyd *lloyd = descent->lloyd;
    const bool had_converged = lloyd->converged;

    rk_lloyd_swap_centers(lloyd, descent->spare_centers);
    rk_lloyd_reseed(lloyd);

    const double new_cost = iterate(descent, TRIAL_ITERATIONS);

    if (new_cost < *cost) {
        *cost = new_cost;
        return true;
    }
    rk_lloyd_swap_centers(lloyd, descent->spare_centers);
    lloyd->converged = had_converged;
    rk_lloyd_measure(lloyd, descent->assignments);
    return false;
}

double rk_descend(const RkDescent *descent)
{
    const RkLloyd *lloyd = descent->lloyd;
    RkObserver *observer = lloyd->pass->observer;
    const int max_iter = descent->options->max_iter;
    double cost;

    do {
        cost = iterate(descent, max_iter);
        while (rk_may_relocate(descent->options, lloyd->count) && !rk_is_finishing(observer) &&
               propose(descent, cost) && try_proposal(descent, &cost))
            continue;
    } while (!lloyd->converged && lloyd->iterations < max_iter && !rk_is_finishing(observer));
    return cost;
}
