/*
 * refine.c: rk_refine, Lloyd's iterations from a model's centers.
 */
#include "core/centers.h"
#include "core/lloyd.h"
#include "core/summary.h"

typedef struct Recount {
    RkTally *tally;
    RkColumn *placings;
    const RkNaming *naming;
} Recount;

static bool is_assigned(const Recount *job, const RkPlacing *placing)
{
    return rk_name_match(job->naming, (int)placing->center, placing->square).cluster > 0;
}

static void count_tile(RkTile *tile, void *argument)
{
    const Recount *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);
    const RkRow nothing = {0};

    for (int row = 0; row < tile->rows; row++)
        if (is_assigned(job, &placings[row]))
            rk_tally_move(job->tally, tile, &nothing, rk_tile_weight(tile, row), RK_NO_CLUSTER,
                          (int)placings[row].center);
}

static void cost_tile(RkTile *tile, void *argument)
{
    const Recount *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        if (is_assigned(job, &placings[row]))
            rk_tally_add_cost(job->tally, tile, (int)placings[row].center, placings[row].square,
                              rk_tile_weight(tile, row));
}

/* Only counts, leaving out rows beyond the threshold. */
static RkTally *recount(RkArena *arena, RkPass *pass, const RkStore *store, const double *centers,
                        int count, const RkNaming *naming)
{
    Recount job = {rk_tally_create(arena, pass, store, count),
                   rk_placings_create(arena, pass, store), naming};

    rk_place_rows(arena, pass, store, centers, count, job.placings);
    rk_tally_moves(job.tally, count_tile, count_tile, &job);
    rk_tally_costs(job.tally, cost_tile, &job);
    return job.tally;
}

RkModel *rk_refine(RkArena *arena, RkStore *store, const RkModel *start, const RkOptions *options)
{
    const int count = start->cluster_count;
    RkArena *work = rk_arena_child(arena);
    RkNaming naming;
    RkModel *model;

    rk_store_seal(store);

    double *centers = rk_open_model(work, start, &store->space, &naming);
    RkPass *pass = rk_pass_create(work, &store->space, rk_pass_threads(store, count));

    if (start->threshold > 0 || options->max_iter == 0) {
        const RkTally *tally = recount(work, pass, store, centers, count, &naming);

        /* A threshold model keeps its centers as plain means, not as they are searched. */
        for (int c = 0; c < count; c++)
            rk_model_center(start, c, centers + (size_t)c * store->space.stride);
        model = rk_summarize(arena, store, tally, centers, NULL, count);
        model->converged = start->threshold > 0 && start->converged;
    } else {
        RkScreen *screen = rk_choose_screen(work, pass, store, centers, count, RK_USE_ITERATING);
        RkLloyd *lloyd = rk_lloyd_start(work, screen, store, centers, count);

        rk_free(centers);
        rk_lloyd_iterate(lloyd, options->max_iter, options->tolerance);
        rk_lloyd_measure(lloyd, NULL);
        model = rk_summarize(arena, store, lloyd->tally, lloyd->centers, NULL, count);
        model->iterations = lloyd->iterations;
        model->converged = lloyd->converged;
    }
    for (int c = 0; c < count; c++)
        ((RkCluster *)model->clusters)[c].number = start->clusters[c].number;
    model->options = *options;
    model->threshold = start->threshold;
    model->deviations = start->deviations;
    rk_arena_destroy(work);
    store->space.scale = NULL;
    return model;
}
