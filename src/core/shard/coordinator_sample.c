/*
 * coordinator_sample.c: surveys the rows, draws a weighted sample of them, and fits that.
 */
#include "core/kmeans/budget.h"
#include "core/pass/standardize.h"
#include "core/shard/coordinator_state.h"
#include "core/shard/drawn.h"

/* As in kmeans/start.c, a few pilot centers show which rows are far from the crowd. */
#define PILOTS 16

/* Sampling */

/* In the space of all rows, whose deviations, if it has any, are not quite the sample's. */
static RkModel *fit_sample(const RkCoordinator *coordinator, RkStore *sample, int64_t k,
                           const RkOptions *options, RkObserver *observer)
{
    return rk_kmeans(sample->arena, sample,
                     (RkKmeans){k, options, observer, coordinator->deviations, coordinator->rows},
                     NULL);
}

/* The sample's model ends with the sample. */
static void keep_trials(RkCoordinator *coordinator, const RkModel *model)
{
    RkHost *host = rk_arena_host(coordinator->arena);
    size_t sizes = 0;

    if (model->trial_count == 0)
        return;
    for (int i = 0; i < model->trial_count; i++)
        sizes += (size_t)model->trials[i].k;
    coordinator->trial_count = model->trial_count;
    coordinator->trials = RK_NEW(coordinator->arena, RkTrial, model->trial_count);
    coordinator->trial_sizes = RK_NEW(coordinator->arena, int64_t, sizes);
    rk_copy(host, coordinator->trials, model->trials, sizeof(RkTrial) * model->trial_count);
    rk_copy(host, coordinator->trial_sizes, model->trial_sizes, sizeof(int64_t) * sizes);
}

static void start_polishing(RkCoordinator *coordinator, RkStore *sample, bool has_all_rows)
{
    sample->space.rounding = coordinator->rounding;

    const RkOptions options =
        rk_drawn_options(coordinator->options, sample, coordinator->k, coordinator->rows);
    const RkModel *model = fit_sample(coordinator, sample, coordinator->k, &options,
                                      rk_coordinator_observer(coordinator));
    const int found = model->cluster_count;
    const int wanted =
        (int)(coordinator->k < coordinator->rows ? coordinator->k : coordinator->rows);

    keep_trials(coordinator, model);
    if (has_all_rows) {
        coordinator->iterations = model->iterations;
        coordinator->converged = model->converged;
        coordinator->sampled_all = true;
    }
    rk_coordinator_adopt(
        coordinator, model,
        (RkAdoption){.kept = found, .count = has_all_rows || found > wanted ? found : wanted});
    rk_arena_destroy(sample->arena);
    rk_coordinator_polish(coordinator);
}

static void after_draw(RkCoordinator *coordinator, RkPartial *result)
{
    double cutoff = coordinator->request.draw.least_score;
    RkStore *sample = rk_drawn_store(coordinator->arena, result, &cutoff);

    start_polishing(coordinator, sample, cutoff == 0);
}

/* The rows' weights add up to twice their number, so about 7/8 of a full sample will pass. */
static void after_piloting(RkCoordinator *coordinator, RkPartial *result)
{
    RkDraw *draw = &coordinator->request.draw;
    const double rows = (double)result->rows;

    draw->mean_cost = rk_partial_counts(result->arena, result)->cost / rows;
    draw->least_score = (draw->mean_cost > 0 ? 2 : 1) * rows / (0.875 * (double)draw->rows);
    rk_coordinator_send(coordinator, RK_DRAW, coordinator->request.model, after_draw);
}

static void start_sampling(RkCoordinator *coordinator)
{
    RkOptions piloting = coordinator->options;

    if (coordinator->distinct == 0) {
        start_polishing(coordinator, coordinator->surveyed, true);
        return;
    }
    piloting.init = RK_INIT_KMEANS_PLUS_PLUS;
    piloting.restarts = 1;
    piloting.max_k = piloting.max_iter = 0;

    RkModel *pilots =
        fit_sample(coordinator, coordinator->surveyed,
                   coordinator->k < PILOTS ? coordinator->k : PILOTS, &piloting, NULL);

    pilots->options = coordinator->options;
    if (coordinator->distinct < (double)coordinator->request.draw.rows * 0.875)
        rk_coordinator_send(coordinator, RK_DRAW, pilots, after_draw);
    else
        rk_coordinator_send(coordinator, RK_COUNT, pilots, after_piloting);
}

/* Standardizing */

static void mean_of_all(const RkPartial *result, double *mean)
{
    result->space.kernels->divide(result->groups->sums, (RkWide){(double)result->rows, 0}, mean);
}

static void after_spread(RkCoordinator *coordinator, RkPartial *result)
{
    const int stride = result->space.stride;

    coordinator->deviations = RK_NEW(coordinator->arena, double, stride);
    mean_of_all(result, coordinator->deviations);
    rk_finish_deviations(stride, coordinator->request.columns + stride, coordinator->deviations);
    start_sampling(coordinator);
}

static void start_spread(RkCoordinator *coordinator, const RkPartial *survey)
{
    const int stride = survey->space.stride;
    double *means = RK_NEW(coordinator->arena, double, 2 * stride), *units = means + stride;

    mean_of_all(survey, means);
    coordinator->rounding = rk_column_units(&survey->space, survey->extremes, units);
    coordinator->request.columns = means;
    rk_coordinator_send(coordinator, RK_SPREAD, NULL, after_spread);
}

/* Surveying */

static void after_survey(RkCoordinator *coordinator, RkPartial *survey)
{
    RkShardRequest *request = &coordinator->request;
    double cutoff = 0;

    coordinator->rows = survey->rows;
    request->dims = survey->space.dims;
    request->draw.rows = rk_drawn_size(rk_arena_host(coordinator->arena), &coordinator->options,
                                       coordinator->k, coordinator->rows, request->dims);
    coordinator->surveyed = rk_drawn_store(coordinator->arena, survey, &cutoff);
    coordinator->distinct = cutoff * (double)coordinator->surveyed->rows;
    rk_budget_shards(coordinator->arena, coordinator->surveyed, &coordinator->options,
                     coordinator->k, coordinator->rows,
                     fmin(fmax(coordinator->distinct, (double)coordinator->surveyed->rows),
                          (double)request->draw.rows));
    if (rk_copies_sharpen(survey->sketch))
        request->sketch =
            memcpy(RK_NEW(coordinator->arena, RkCopies, 1), survey->sketch, sizeof(RkCopies));
    request->draw.usual_copies = rk_usual_copies(&survey->picks, request->sketch);
    if (coordinator->options.standardize)
        start_spread(coordinator, survey);
    else
        start_sampling(coordinator);
}

void rk_coordinator_survey(RkCoordinator *coordinator)
{
    rk_coordinator_send(coordinator, RK_SURVEY, NULL, after_survey);
}
