/*
 * silhouette.c: finds each row's second nearest center, by the search or by an index.
 */
#include "core/apply/silhouette.h"

#include "core/index/lookup.h"
#include "core/pass/costs.h"

enum { SILHOUETTES, WEIGHTS, SUM_COUNT };

typedef struct Outline {
    RkSearch *search;
    RkCosts *sums;
    const bool *lone;
    double threshold;
} Outline;

static double row_silhouette(const RkSpace *space, double own_square, double next_square)
{
    const double a = rk_space_distance(space, own_square),
                 b = rk_space_distance(space, next_square);

    return b > a ? 1 - a / b : 0;
}

static void outline_tile(RkTile *tile, void *argument)
{
    const Outline *job = argument;
    RkFinder *finder = rk_finder_open(job->search, tile);

    for (int first = 0; first < tile->rows; first += RK_BATCH) {
        rk_finder_load_run(finder, first, UINT32_MAX);
        rk_finder_nearest(finder);
        RK_EACH_LANE (lane, finder->batch.wanted) {
            const int row = first + (int)lane, nearest = finder->leaders.center[lane];
            const double own = rk_judge(tile->space, rk_tile_dense(tile, row),
                                        rk_search_center(job->search, nearest));

            if (!rk_is_within(tile->space, own, job->threshold))
                continue;

            const double next = rk_finder_runner_up(finder, (int)lane, nearest);

            rk_costs_add(job->sums, tile, SILHOUETTES,
                         job->lone[nearest] ? 0 : row_silhouette(tile->space, own, next),
                         rk_tile_weight(tile, row));
            rk_costs_add(job->sums, tile, WEIGHTS, 1, rk_tile_weight(tile, row));
        }
    }
}

static double by_search(RkArena *parent, const RkScreen *screen, const RkStore *store,
                        const double *centers, int count, const bool *lone, double threshold)
{
    RkArena *arena = rk_arena_child(parent);
    Outline job = {rk_search_create(arena, screen, centers, count),
                   rk_costs_create(arena, screen->pass, screen->pass->threads, SUM_COUNT), lone,
                   threshold};

    rk_costs_measure(job.sums, store, outline_tile, &job);

    const double silhouette = rk_costs_sum(job.sums, SILHOUETTES) / rk_costs_sum(job.sums, WEIGHTS);

    rk_arena_destroy(arena);
    return silhouette;
}

double rk_silhouette(RkArena *parent, const RkScreen *screen, const RkStore *store,
                     const double *centers, int count, const bool *lone)
{
    return by_search(parent, screen, store, centers, count, lone, 0);
}

typedef struct Summing {
    const RkSpace *space;
    const bool *lone;
    double threshold;
    RkExact total;
    int64_t rows;
} Summing;

static void pass_over_own(RkQuery *query, RkAssignment *assignment, void *argument)
{
    const Summing *job = argument;

    if (rk_is_within(job->space, assignment->square, job->threshold))
        query->except = (int32_t)assignment->center;
    if (query->except < 0 || job->lone[query->except])
        query->radius = 0;
}

static void add_row(RkQuery *query, RkAssignment *assignment, void *argument)
{
    Summing *job = argument;

    if (query->except < 0)
        return;
    if (!job->lone[query->except])
        rk_exact_add(&job->total, row_silhouette(job->space, assignment->square, query->square));
    job->rows++;
}

static double by_index(RkArena *arena, const RkCenters *centers, const RkStore *store,
                       RkColumn *assignments, const bool *lone)
{
    Summing job = {.space = &store->space, .lone = lone, .threshold = centers->threshold};

    for (RkLookup lookup = rk_lookup_start(arena, centers->index, store);
         rk_lookup_next(&lookup, INFINITY);) {
        rk_lookup_assignments(&lookup, assignments, false, pass_over_own, &job);
        centers->index->search(centers->index, lookup.queries, lookup.count);
        rk_lookup_assignments(&lookup, assignments, false, add_row, &job);
    }
    return rk_exact_value(job.space->kernels, &job.total).high / (double)job.rows;
}

double rk_centers_silhouette(RkArena *arena, const RkCenters *centers, const RkStore *store,
                             RkColumn *assignments, const bool *lone)
{
    if (centers->index)
        return by_index(arena, centers, store, assignments, lone);

    const RkScreen *screen =
        rk_choose_screen(arena, centers->pass, store, centers->dense, centers->count, RK_USE_ONCE);

    return by_search(arena, screen, store, centers->dense, centers->count, lone,
                     centers->threshold);
}
