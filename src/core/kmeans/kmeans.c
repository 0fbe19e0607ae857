/*
 * kmeans.c: rk_cluster, the best of one or more runs from fresh starts.
 */
#include "core/apply/silhouette.h"
#include "core/apply/summary.h"
#include "core/kmeans/lloyd.h"
#include "core/kmeans/start.h"
#include "core/pass/standardize.h"
#include "core/top.h"

typedef struct Fit {
    RkArena *arena;
    RkPass *pass;
    RkStore *store;
    const RkOptions *options;
    RkColumn *keys;
    RkScreen *screen;
    const double *deviations;
    RkObserver *observer;
    RkPreview *preview; /* of the run under way */
    int runs_begun;
} Fit;

/* What is kept of a finished run, whose bounds take too much memory. */
typedef struct Run {
    double *centers;
    bool *lone; /* by center: it has one row. Were those to count, more clusters would always win */
    int count;
    double cost;
    int iterations;
    bool converged;
    RkPreview *preview;
} Run;

/* A run that is cut short counts only if it is the first, so a finish gives what a peek showed. */
static bool is_abandoned(const Fit *fit)
{
    return fit->runs_begun > 1 && rk_is_finishing(fit->observer);
}

/* A copy that finds no row of its own must go, or it would later win some by rounding alone. */
static RkLloyd *fill_or_drop_copies(Fit *fit, RkLloyd *lloyd, double *centers)
{
    const size_t stride = lloyd->space->stride;
    int kept = 0;

    rk_lloyd_reseed(lloyd);
    for (int c = 0; c < lloyd->count; c++) {
        rk_poll(fit->pass->host);
        if (rk_tally_weight(lloyd->tally, c) > 0)
            memcpy(centers + stride * kept++, lloyd->centers + stride * c, sizeof(double) * stride);
    }
    if (kept == lloyd->count)
        return lloyd;
    rk_lloyd_end(lloyd);
    return rk_lloyd_start(fit->arena, fit->screen, fit->store, centers, kept);
}

/* NULL if it is abandoned before it has counted the rows. */
static RkLloyd *run_once(Fit *fit, int k, int restart, double *centers)
{
    const RkSpace *space = fit->pass->space;
    RkRandom random = {rk_hash_pair((uint64_t)fit->options->seed, (uint64_t)restart), 0};

    fit->runs_begun++;
    RK_REPORT(fit->observer, run, fit->runs_begun);
    rk_preview_note(fit->preview, 0, RK_UNKNOWN);

    const int found = rk_start_centers(fit->arena, fit->pass, fit->store, fit->keys,
                                       fit->options->init, k, &random, centers, fit->preview);

    if (is_abandoned(fit))
        return NULL;
    rk_enter_phase(fit->observer, RK_PHASE_ITERATING, fit->store);
    RK_REPORT(fit->observer, share, 0);

    /* A sample may have missed distinct rows. Copies of a center start empty, and find them. */
    if (fit->store->rows <= rk_seeding_rows(fit->store->rows, k))
        k = found;
    for (int c = found; c < k; c++) {
        rk_poll(fit->pass->host);
        memcpy(centers + (size_t)c * space->stride, centers, sizeof(double) * space->stride);
    }
    if (!fit->screen)
        fit->screen =
            rk_choose_screen(fit->arena, fit->pass, fit->store, centers, found, RK_USE_ITERATING);

    RkLloyd *lloyd = rk_lloyd_start(fit->arena, fit->screen, fit->store, centers, k);

    if (found < k)
        lloyd = fill_or_drop_copies(fit, lloyd, centers);
    rk_lloyd_show(lloyd, fit->preview);
    rk_lloyd_iterate(lloyd, fit->options->max_iter, fit->options->tolerance);
    return lloyd;
}

/* Keeps the run's centers, but for those of empty clusters. */
static void keep_run(Run *run, RkLloyd *lloyd, double cost)
{
    const size_t stride = lloyd->space->stride;

    *run =
        (Run){run->centers, run->lone, 0, cost, lloyd->iterations, lloyd->converged, run->preview};
    for (int c = 0; c < lloyd->count; c++) {
        const int64_t size = rk_tally_size(lloyd->tally, c);

        rk_poll(lloyd->pass->host);
        if (size == 0)
            continue;
        memcpy(run->centers + stride * run->count, lloyd->centers + stride * c,
               sizeof(double) * stride);
        run->lone[run->count++] = size == 1;
    }
    rk_preview_keep(run->preview, lloyd->preview, run->centers);
}

static void best_restart(Fit *fit, int k, Run *best, double *scratch)
{
    for (int restart = 0; restart < fit->options->restarts; restart++) {
        RkLloyd *lloyd = run_once(fit, k, restart, scratch);

        if (!is_abandoned(fit)) {
            const double cost = rk_lloyd_measure(lloyd, NULL);

            if (restart == 0 || cost < best->cost)
                keep_run(best, lloyd, cost);
            rk_preview_hide(fit->preview, true);
        }
        if (lloyd)
            rk_lloyd_end(lloyd);
        if (rk_is_finishing(fit->observer))
            return;
    }
}

static Run new_run(const Fit *fit, int most_clusters)
{
    return (Run){
        .centers = RK_NEW(fit->arena, double, (size_t)most_clusters * fit->pass->space->stride),
        .lone = RK_NEW(fit->arena, bool, most_clusters),
        .preview = rk_preview_create(fit->arena, fit->store, fit->deviations, most_clusters)};
}

/* Tries each k from first to last, up to the number of distinct rows, and lists them in trials. */
static RkLloyd *best_run(Fit *fit, int first, int last, RkTrial *trials, int *trial_count)
{
    const size_t values = (size_t)last * fit->pass->space->stride;
    double *scratch = RK_NEW(fit->arena, double, values), best_silhouette = -1;

    if (!trials && fit->options->restarts == 1)
        return run_once(fit, first, 0, scratch);

    Run best = new_run(fit, last), run = new_run(fit, last);

    for (int k = first; k == first || (k <= last && !rk_is_finishing(fit->observer)); k++) {
        /* Whether a later k is any better is known only from its silhouette. */
        rk_preview_hide(run.preview, k > first);
        best_restart(fit, k, &run, scratch);
        if (k > first && (run.count < k || rk_is_finishing(fit->observer)))
            break;

        const double silhouette = trials && run.count > 1
                                      ? rk_silhouette(fit->arena, fit->screen, fit->store,
                                                      run.centers, run.count, run.lone)
                                      : 0;

        if (trials)
            trials[(*trial_count)++] =
                (RkTrial){run.count, rk_reported_cost(fit->store, run.cost), silhouette};
        if (silhouette > best_silhouette) {
            Run beaten = best;

            best = run;
            run = beaten;
            best_silhouette = silhouette;
            rk_preview_hide(best.preview, false);
            rk_preview_offer(best.preview);
        }
    }
    rk_enter_phase(fit->observer, RK_PHASE_COUNTING, fit->store);

    RkLloyd *lloyd = rk_lloyd_start(fit->arena, fit->screen, fit->store, best.centers, best.count);

    lloyd->iterations = best.iterations;
    lloyd->converged = best.converged;
    rk_lloyd_show(lloyd, fit->preview);
    rk_preview_note(fit->preview, best.iterations, best.cost);
    return lloyd;
}

/*
 * Numbers the clusters, largest first. Since a tie goes to the lower number, the rows are then
 * counted again, and a cluster left without any is dropped. Returns how many remain.
 */
static int number_clusters(RkLloyd *lloyd, int32_t *positions, int32_t *numbers)
{
    RkTop order = rk_top_create(lloyd->arena, lloyd->count);
    int32_t *ranks = RK_NEW(lloyd->arena, int32_t, lloyd->count);
    int count = 0;

    for (int c = 0; c < lloyd->count; c++)
        rk_top_offer(&order, (RkRanked){.score = (double)rk_tally_size(lloyd->tally, c),
                                        .tie = ~(uint64_t)c,
                                        .row = c});
    rk_top_sort(&order, lloyd->pass->host);
    for (int i = 0; i < lloyd->count; i++)
        ranks[order.items[i].row] = i;
    rk_lloyd_rank(lloyd, ranks);
    for (int i = 0; i < lloyd->count; i++) {
        const int c = order.items[i].row;

        if (rk_tally_size(lloyd->tally, c) > 0)
            positions[count++] = c;
        numbers[c] = count;
    }
    return count;
}

int rk_clusters_within_limit(RkHost *host, int64_t k, int64_t rows, int dims)
{
    k = k < rows ? k : rows;
    if (k > RK_MAX_CENTER_VALUES / dims)
        rk_fail(host, RK_FAIL_LIMIT, "Ask for fewer clusters.",
                "%lld centers of %d dimensions are more than the %d values that a model can hold",
                (long long)k, dims, RK_MAX_CENTER_VALUES);
    return (int)k;
}

RkModel *rk_cluster(RkArena *arena, RkStore *store, int64_t k, const RkOptions *options,
                    RkLabels **labels)
{
    const int last = rk_clusters_within_limit(store->host, options->max_k > k ? options->max_k : k,
                                              store->rows, store->space.dims);
    const int first = k < last ? (int)k : last;
    RkTrial *trials = options->max_k > 0 ? RK_NEW(arena, RkTrial, last - first + 1) : NULL;
    Fit fit = {.arena = rk_arena_child(arena),
               .store = store,
               .options = options,
               .observer = store->host->observer};
    int trial_count = 0;

    rk_store_seal(store);
    fit.pass = rk_pass_create(fit.arena, &store->space, rk_pass_threads(store, last, true));
    rk_enter_phase(fit.observer, RK_PHASE_PREPARING, store);
    RK_REPORT(fit.observer, threads, fit.pass->threads);
    RK_REPORT(fit.observer, runs, (int)fmin((last - first + 1.0) * options->restarts, INT32_MAX));
    if (options->standardize)
        fit.deviations = rk_column_deviations(arena, fit.pass, store);
    rk_space_scale(&store->space, arena, fit.deviations, store->tiny);
    fit.preview = rk_preview_create(fit.arena, store, fit.deviations, last);
    fit.keys = rk_row_keys(fit.arena, fit.pass, store);

    RkLloyd *lloyd = best_run(&fit, first, last, trials, &trial_count);

    rk_enter_phase(fit.observer, RK_PHASE_COUNTING, store);

    int32_t *positions = RK_NEW(fit.arena, int32_t, lloyd->count);
    int32_t *numbers = RK_NEW(arena, int32_t, lloyd->count);
    const int count = number_clusters(lloyd, positions, numbers);
    RkColumn *placings = labels ? rk_placings_create(arena, fit.pass, store) : NULL;

    rk_lloyd_measure(lloyd, placings);

    RkModel *model =
        rk_summarize(arena, store, lloyd->tally, lloyd->costs, lloyd->centers, positions, count);

    model->options = *options;
    model->iterations = lloyd->iterations;
    model->converged = lloyd->converged && !rk_is_finishing(fit.observer);
    model->deviations = fit.deviations;
    model->trials = trials;
    model->trial_count = trial_count;
    rk_offer_model(fit.observer, model);
    rk_arena_destroy(fit.arena);
    if (!labels)
        rk_make_room_for_copy(store->host, model);
    else
        *labels = rk_labels_create(arena, store, placings, (RkNaming){&store->space, numbers, 0});
    return model;
}
