/*
 * score.c: measures of how well a model suits some rows.
 *
 * Davies-Bouldin and Calinski-Harabasz judge the partition, so they go by the means of the rows in
 * each cluster, not by the model's centers.
 */
#include "core/score.h"

#include "core/tally.h"

typedef struct Outline {
    RkSearch *search;
    RkTally *tally; /* cluster 0 has the silhouettes as costs, and cluster 1 the weights */
    double threshold;
} Outline;

static bool is_within(const RkSpace *space, double square, double threshold)
{
    return threshold == 0 || rk_space_distance(space, square) < threshold;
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

            if (!is_within(tile->space, own, job->threshold))
                continue;

            const double next = rk_finder_runner_up(finder, (int)lane, nearest);
            const double a = rk_space_distance(tile->space, own),
                         b = rk_space_distance(tile->space, next);

            rk_tally_add_cost(job->tally, tile, 0, b > a ? 1 - a / b : 0,
                              rk_tile_weight(tile, row));
            rk_tally_add_cost(job->tally, tile, 1, 1, rk_tile_weight(tile, row));
        }
    }
}

double rk_silhouette(RkArena *parent, const RkScreen *screen, const RkStore *store,
                     const double *centers, int count, double threshold)
{
    RkArena *arena = rk_arena_child(parent);
    Outline job = {rk_search_create(arena, screen, centers, count),
                   rk_tally_create(arena, screen->pass, store, 2), threshold};

    rk_tally_costs(job.tally, outline_tile, &job);

    const double silhouette = rk_tally_cost(job.tally, 0) / rk_tally_cost(job.tally, 1);

    rk_arena_destroy(arena);
    return silhouette;
}

typedef struct Scoring {
    RkPass *pass;
    RkColumn *placings;
    RkTally *tally;
    int count;
    double threshold;
    double *means; /* what distances are measured to; NULL for the model's centers */
    bool squared;
    double *scatters, *worst_ratios;
} Scoring;

static void sum_tile(RkTile *tile, void *argument)
{
    const Scoring *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const RkRow *summand = rk_tile_summand(tile, row);

        if (is_within(tile->space, placings[row].square, job->threshold))
            rk_tally_move(job->tally, tile, summand, 1, RK_NO_CLUSTER, (int)placings[row].center);
    }
}

static double *mean_of(const Scoring *job, int64_t cluster)
{
    return job->means + cluster * job->pass->space->stride;
}

static void spread_tile(RkTile *tile, void *argument)
{
    const Scoring *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        double square = placings[row].square;

        if (!is_within(tile->space, square, job->threshold))
            continue;
        if (job->means)
            square =
                rk_judge(tile->space, rk_tile_dense(tile, row), mean_of(job, placings[row].center));
        rk_tally_add_cost(job->tally, tile, (int)placings[row].center,
                          job->squared ? square : rk_space_distance(tile->space, square), 1);
    }
}

static double calinski_harabasz(Scoring *job, RkArena *arena, int64_t rows, int filled)
{
    const RkSpace *space = job->pass->space;
    double *overall = RK_NEW_ZERO(arena, double, space->stride), between = 0, seen = 0;

    for (int c = 0; c < job->count; c++) {
        const double size = (double)rk_tally_size(job->tally, c);

        if (size == 0)
            continue;
        /* Each cluster in turn is merged into those before it. */
        if (seen > 0)
            between += seen * size / (seen + size) * rk_judge(space, overall, mean_of(job, c));
        seen += size;
        for (int j = 0; j < space->stride; j++)
            overall[j] += (mean_of(job, c)[j] - overall[j]) * (size / seen);
    }
    job->squared = true;
    rk_tally_costs(job->tally, spread_tile, job);
    return between * (double)(rows - filled) / (rk_tally_total_cost(job->tally) * (filled - 1));
}

static void find_worst_ratio(int cluster, int thread, void *argument)
{
    const Scoring *job = argument;
    const RkSpace *space = job->pass->space;
    double worst = 0;

    (void)thread;
    for (int other = 0; job->scatters[cluster] >= 0 && other < job->count; other++) {
        double apart =
            rk_space_distance(space, rk_judge(space, mean_of(job, cluster), mean_of(job, other)));

        if (job->scatters[other] >= 0 && apart > 0)
            worst = fmax(worst, (job->scatters[cluster] + job->scatters[other]) / apart);
    }
    job->worst_ratios[cluster] = worst;
}

/* In the model's metric, as Papenhausen and others measure it under Pearson. */
static double davies_bouldin(Scoring *job, RkArena *arena, int filled)
{
    const RkSpace *space = job->pass->space;
    double total = 0;

    job->scatters = RK_NEW(arena, double, job->count);
    job->worst_ratios = RK_NEW(arena, double, job->count);
    for (int c = 0; c < job->count; c++)
        rk_space_finish_center(space, mean_of(job, c));
    job->squared = false;
    rk_tally_costs(job->tally, spread_tile, job);
    for (int c = 0; c < job->count; c++) {
        const double size = (double)rk_tally_size(job->tally, c);

        job->scatters[c] = size > 0 ? rk_tally_cost(job->tally, c) / size : -1;
    }
    rk_pass_each(job->pass, job->count, job->count * rk_judge_cycles(space), find_worst_ratio, job);
    for (int c = 0; c < job->count; c++)
        total += job->worst_ratios[c];
    return total / filled;
}

static double finite_or_nan(double value)
{
    return isfinite(value) ? value : NAN;
}

RkScore rk_score(RkArena *parent, RkStore *store, const RkModel *model)
{
    RkArena *arena = rk_arena_child(parent);
    const int count = model->cluster_count;
    RkScore score = {store->rows, store->rows, 0, NAN, NAN, NAN};
    RkNaming naming;
    int filled = 0;

    rk_store_seal(store);

    double *centers = rk_open_model(arena, model, &store->space, &naming);
    RkPass *pass = rk_pass_create(arena, &store->space, rk_pass_threads(store, count));
    Scoring job = {pass,
                   rk_placings_create(arena, pass, store),
                   rk_tally_create(arena, pass, store, count),
                   count,
                   model->threshold,
                   .squared = true};

    rk_place_rows(arena, pass, store, centers, count, job.placings);
    rk_tally_moves(job.tally, sum_tile, sum_tile, &job);
    rk_tally_costs(job.tally, spread_tile, &job);
    score.cost = rk_space_cost(&store->space, rk_tally_total_cost(job.tally));
    for (int c = 0; c < count; c++) {
        score.unassigned -= rk_tally_size(job.tally, c);
        filled += rk_tally_size(job.tally, c) > 0;
    }
    if (count > 1 && filled > 0)
        score.silhouette =
            rk_silhouette(arena, rk_choose_screen(arena, pass, store, centers, count, RK_USE_ONCE),
                          store, centers, count, model->threshold);
    if (filled > 1) {
        job.means = centers;
        for (int c = 0; c < count; c++)
            if (rk_tally_size(job.tally, c) > 0)
                rk_tally_mean(job.tally, c, mean_of(&job, c));
        score.calinski_harabasz =
            finite_or_nan(calinski_harabasz(&job, arena, score.rows - score.unassigned, filled));
        score.davies_bouldin = finite_or_nan(davies_bouldin(&job, arena, filled));
    }
    rk_arena_destroy(arena);
    store->space.scale = NULL;
    return score;
}
