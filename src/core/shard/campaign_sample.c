/*
 * campaign_sample.c: surveys the rows, draws a weighted sample of them, and fits that.
 */
#include "core/kmeans/budget.h"
#include "core/pass/standardize.h"
#include "core/shard/campaign_state.h"
#include "core/shard/drawn.h"

/* As in kmeans/start.c, a few scouts show which rows are far from the crowd. */
#define SCOUTS 16

/* Sampling */

static void leave_waiting(RkObserver *observer)
{
    (void)observer;
}

/* That fit's own models lack the deviations, so a peek at them must wait for the campaign's. */
static RkObserver *observer_of_sample(const RkCampaign *campaign)
{
    RkObserver *observer = rk_campaign_observer(campaign);

    if (!observer || !campaign->deviations)
        return observer;

    RkObserver *deaf = RK_NEW(campaign->arena, RkObserver, 1);

    *deaf = (RkObserver){.gauges = observer->gauges, .answer = leave_waiting};
    return deaf;
}

/* The sample's model ends with the sample. */
static void keep_trials(RkCampaign *campaign, const RkModel *model)
{
    RkHost *host = rk_arena_host(campaign->arena);
    size_t sizes = 0;

    if (model->trial_count == 0)
        return;
    for (int i = 0; i < model->trial_count; i++)
        sizes += (size_t)model->trials[i].k;
    campaign->trial_count = model->trial_count;
    campaign->trials = RK_NEW(campaign->arena, RkTrial, model->trial_count);
    campaign->trial_sizes = RK_NEW(campaign->arena, int64_t, sizes);
    rk_copy(host, campaign->trials, model->trials, sizeof(RkTrial) * model->trial_count);
    rk_copy(host, campaign->trial_sizes, model->trial_sizes, sizeof(int64_t) * sizes);
}

static void start_polishing(RkCampaign *campaign, RkStore *sample, bool has_all_rows)
{
    sample->space.rounding = campaign->rounding;

    const RkOptions options =
        rk_drawn_options(campaign->options, sample, campaign->k, campaign->rows);
    const RkModel *model = rk_drawn_fit(sample, campaign->deviations, campaign->k, options,
                                        campaign->rows, observer_of_sample(campaign));
    const int found = model->cluster_count;
    const int wanted = (int)(campaign->k < campaign->rows ? campaign->k : campaign->rows);

    keep_trials(campaign, model);
    if (has_all_rows) {
        campaign->iterations = model->iterations;
        campaign->converged = model->converged;
        campaign->settled = true;
    }
    rk_campaign_adopt(
        campaign, model,
        (RkAdoption){.kept = found, .count = has_all_rows || found > wanted ? found : wanted});
    rk_arena_destroy(sample->arena);
    rk_campaign_polish(campaign);
}

static void after_draw(RkCampaign *campaign, RkPartial *result)
{
    double cutoff = campaign->errand.draw.least_score;
    RkStore *sample = rk_drawn_store(campaign->arena, result, &cutoff);

    start_polishing(campaign, sample, cutoff == 0);
}

/* The rows' weights add up to twice their number, so about 7/8 of a full sample will pass. */
static void after_scouting(RkCampaign *campaign, RkPartial *result)
{
    RkDraw *draw = &campaign->errand.draw;
    const double rows = (double)result->rows;

    draw->mean_cost = rk_partial_counts(result->arena, result)->cost / rows;
    draw->least_score = (draw->mean_cost > 0 ? 2 : 1) * rows / (0.875 * (double)draw->rows);
    rk_campaign_send(campaign, RK_DRAW, campaign->errand.model, after_draw);
}

static void start_sampling(RkCampaign *campaign)
{
    RkOptions scouting = campaign->options;

    if (campaign->distinct == 0) {
        start_polishing(campaign, campaign->surveyed, true);
        return;
    }
    scouting.init = RK_INIT_KMEANS_PLUS_PLUS;
    scouting.restarts = 1;
    scouting.max_k = scouting.max_iter = 0;

    RkModel *scouts =
        rk_drawn_fit(campaign->surveyed, campaign->deviations,
                     campaign->k < SCOUTS ? campaign->k : SCOUTS, scouting, campaign->rows, NULL);

    scouts->options = campaign->options;
    scouts->deviations = campaign->deviations;
    if (campaign->distinct < (double)campaign->errand.draw.rows * 0.875)
        rk_campaign_send(campaign, RK_DRAW, scouts, after_draw);
    else
        rk_campaign_send(campaign, RK_COUNT, scouts, after_scouting);
}

/* Standardizing */

static void mean_of_all(const RkPartial *result, double *mean)
{
    result->space.kernels->divide(result->groups->sums, (RkWide){(double)result->rows, 0}, mean);
}

static void after_spread(RkCampaign *campaign, RkPartial *result)
{
    const int stride = result->space.stride;

    campaign->deviations = RK_NEW(campaign->arena, double, stride);
    mean_of_all(result, campaign->deviations);
    rk_finish_deviations(stride, campaign->errand.columns + stride, campaign->deviations);
    start_sampling(campaign);
}

static void start_spread(RkCampaign *campaign, const RkPartial *survey)
{
    const int stride = survey->space.stride;
    double *means = RK_NEW(campaign->arena, double, 2 * stride), *units = means + stride;

    mean_of_all(survey, means);
    campaign->rounding = rk_column_units(&survey->space, survey->extremes, units);
    campaign->errand.columns = means;
    rk_campaign_send(campaign, RK_SPREAD, NULL, after_spread);
}

/* Surveying */

static void after_survey(RkCampaign *campaign, RkPartial *survey)
{
    RkErrand *errand = &campaign->errand;
    double cutoff = 0;

    campaign->rows = survey->rows;
    errand->dims = survey->space.dims;
    errand->draw.rows = rk_drawn_size(rk_arena_host(campaign->arena), &campaign->options,
                                      campaign->k, campaign->rows, errand->dims);
    campaign->surveyed = rk_drawn_store(campaign->arena, survey, &cutoff);
    campaign->distinct = cutoff * (double)campaign->surveyed->rows;
    rk_budget_shards(campaign->arena, campaign->surveyed, &campaign->options, campaign->k,
                     campaign->rows,
                     fmin(fmax(campaign->distinct, (double)campaign->surveyed->rows),
                          (double)errand->draw.rows));
    if (rk_copies_sharpen(survey->sketch))
        errand->sketch =
            memcpy(RK_NEW(campaign->arena, RkCopies, 1), survey->sketch, sizeof(RkCopies));
    errand->draw.usual_copies = rk_usual_copies(&survey->picks, errand->sketch);
    if (campaign->options.standardize)
        start_spread(campaign, survey);
    else
        start_sampling(campaign);
}

void rk_campaign_survey(RkCampaign *campaign)
{
    rk_campaign_send(campaign, RK_SURVEY, NULL, after_survey);
}
