/*
 * kmeans.c: rk_cluster, the best of one or more runs from fresh starts.
 */
#include "core/kmeans/kmeans.h"

#include "core/apply/naming.h"
#include "core/apply/silhouette.h"
#include "core/apply/summary.h"
#include "core/base/top.h"
#include "core/kmeans/budget.h"
#include "core/kmeans/descent.h"
#include "core/kmeans/start.h"
#include "core/kmeans/trials.h"
#include "core/pass/standardize.h"

typedef struct Fit {
    RkArena *arena;
    RkPass *pass;
    RkStore *store;
    const RkOptions *options;
    RkColumn *keys;
    RkColumn *assignments; /* as last measured */
    RkScreen *screen;
    const double *deviations;
    RkObserver *observer;
    RkPreview *preview; /* of the run under way */
    int runs_begun;
} Fit;

/* What is kept of a finished run, whose bounds take too much memory. */
typedef struct Run {
    double *centers;
    RkTrialCluster *clusters;
    bool *lone; /* by center, for the silhouette */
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

/* The run is left measured. NULL if it is abandoned before it has counted the rows. */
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
    rk_descend(&(RkDescent){lloyd, fit->options, fit->keys, fit->assignments, &random, centers});
    return lloyd;
}

/* Keeps the run's centers, but for those of empty clusters. */
static void keep_run(Run *run, RkLloyd *lloyd, double cost)
{
    const size_t stride = lloyd->space->stride;

    run->count = 0;
    run->cost = cost;
    run->iterations = lloyd->iterations;
    run->converged = lloyd->converged;
    for (int c = 0; c < lloyd->count; c++) {
        const double weight = rk_tally_weight(lloyd->tally, c);
        const RkTrialCluster cluster = {rk_tally_size(lloyd->tally, c),
                                        ldexp(weight, -lloyd->store->weight_exponent)};
        const bool is_one_point =
            cluster.size == 1 ||
            rk_costs_sum(lloyd->costs, c) <= weight * rk_space_resolution(lloyd->space);

        rk_poll(lloyd->pass->host);
        if (cluster.size == 0)
            continue;
        memcpy(run->centers + stride * run->count, lloyd->centers + stride * c,
               sizeof(double) * stride);
        run->clusters[run->count] = cluster;
        /* A row of weight 2 or more is not alone, just as if it were repeated. */
        run->lone[run->count++] = is_one_point && cluster.weight < 2;
    }
    rk_preview_keep(run->preview, lloyd->preview, run->centers);
}

static void best_restart(Fit *fit, int k, Run *best, double *scratch)
{
    for (int restart = 0; restart < fit->options->restarts; restart++) {
        RkLloyd *lloyd = run_once(fit, k, restart, scratch);

        if (!is_abandoned(fit)) {
            const double cost = rk_costs_total(lloyd->costs);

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
        .clusters = RK_NEW(fit->arena, RkTrialCluster, most_clusters),
        .lone = RK_NEW(fit->arena, bool, most_clusters),
        .preview = rk_preview_create(fit->arena, fit->observer, fit->store, fit->deviations,
                                     most_clusters)};
}

/* Lists the run among the trials, and returns its merit. */
static double add_trial(const Fit *fit, const Run *run, RkTrials *trials)
{
    const RkTrial trial = {run->count, rk_reported_cost(fit->store, run->cost),
                           run->count > 1 ? rk_silhouette(fit->arena, fit->screen, fit->store,
                                                          run->centers, run->count, run->lone)
                                          : 0};

    rk_trials_add(trials, trial, run->clusters);
    return rk_trial_merit(trial, run->clusters);
}

/* Tries each k from first to last, up to the number of distinct rows. trials may be NULL. */
static RkLloyd *best_run(Fit *fit, int first, int last, RkTrials *trials)
{
    const size_t values = (size_t)last * fit->pass->space->stride;
    double *scratch = RK_NEW(fit->arena, double, values), best_merit = -1;

    if (!trials && fit->options->restarts == 1)
        return run_once(fit, first, 0, scratch);

    Run best = new_run(fit, last), run = new_run(fit, last);

    for (int k = first; k == first || (k <= last && !rk_is_finishing(fit->observer)); k++) {
        /* Whether a later k is any better is known only from its silhouette. */
        rk_preview_hide(run.preview, k > first);
        best_restart(fit, k, &run, scratch);
        if (k > first && (run.count < k || rk_is_finishing(fit->observer)))
            break;

        const double merit = trials ? add_trial(fit, &run, trials) : 0;

        if (merit > best_merit) {
            Run beaten = best;

            best = run;
            run = beaten;
            best_merit = merit;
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

RkModel *rk_kmeans(RkArena *arena, RkStore *store, RkKmeans task, RkLabels **labels)
{
    const RkOptions *options = task.options;
    const int64_t k = task.k;
    const int last = rk_clusters_within_limit(store->host, options->max_k > k ? options->max_k : k,
                                              store->rows, store->space.dims);
    const int first = k < last ? (int)k : last;
    RkTrials trials = {.arena = arena, .represented_rows = task.represented_rows};
    Fit fit = {.arena = rk_arena_child(arena),
               .store = store,
               .options = options,
               .deviations = task.deviations,
               .observer = task.observer};

    rk_store_seal(store);
    fit.pass = rk_pass_create(fit.arena, &store->space, rk_pass_threads(store, last, true));
    fit.pass->observer = fit.observer;
    rk_enter_phase(fit.observer, RK_PHASE_PREPARING, store);
    RK_REPORT(fit.observer, threads, fit.pass->threads);
    RK_REPORT(fit.observer, runs, (int)fmin((last - first + 1.0) * options->restarts, INT32_MAX));
    if (options->standardize && !fit.deviations)
        fit.deviations = rk_column_deviations(arena, fit.pass, store);
    rk_space_scale(&store->space, arena, fit.deviations, store->tiny);
    rk_budget_cluster(arena, fit.pass, store, options, last);
    fit.preview = rk_preview_create(fit.arena, fit.observer, store, fit.deviations, last);
    fit.keys = rk_row_keys(fit.arena, fit.pass, store);
    fit.assignments = rk_assignments_create(labels ? arena : fit.arena, fit.pass, store);

    RkLloyd *lloyd = best_run(&fit, first, last, options->max_k > 0 ? &trials : NULL);

    rk_enter_phase(fit.observer, RK_PHASE_COUNTING, store);

    int32_t *positions = RK_NEW(fit.arena, int32_t, lloyd->count);
    int32_t *numbers = RK_NEW(arena, int32_t, lloyd->count);
    const int count = number_clusters(lloyd, positions, numbers);

    /* A single run has been measured, and that holds unless numbering has moved a tied row. */
    if (!lloyd->costs || rk_tally_moved(lloyd->tally) > 0)
        rk_lloyd_measure(lloyd, fit.assignments);

    RkModel *model =
        rk_summarize(arena, store, lloyd->tally, lloyd->costs, lloyd->centers, positions, count);

    model->options = *options;
    model->iterations = lloyd->iterations;
    model->converged = lloyd->converged && !rk_is_finishing(fit.observer);
    model->deviations = fit.deviations;
    model->trials = trials.trials;
    model->trial_sizes = trials.sizes;
    model->trial_count = trials.count;
    rk_offer_model(fit.observer, model);
    rk_arena_destroy(fit.arena);
    if (!labels)
        rk_make_room_for_copy(store->host, model);
    else
        *labels =
            rk_labels_create(arena, store, fit.assignments, (RkNaming){&store->space, numbers, 0});
    return model;
}

RkModel *rk_cluster(RkArena *arena, RkStore *store, int64_t k, const RkOptions *options,
                    RkLabels **labels)
{
    return rk_kmeans(arena, store,
                     (RkKmeans){.k = k, .options = options, .observer = store->host->observer},
                     labels);
}
