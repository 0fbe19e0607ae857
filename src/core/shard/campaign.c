/*
 * campaign.c: surveys the rows, fits a weighted sample of them, and polishes that on all.
 *
 * Polishing is the descent of kmeans/descent.c: steps, and relocations for as long as they pay.
 */
#include "core/shard/campaign.h"

#include "core/kmeans/descent.h"
#include "core/kmeans/relocate.h"
#include "core/kmeans/budget.h"
#include "core/observe/observer.h"
#include "core/pass/standardize.h"
#include "core/shard/drawn.h"

/* As in kmeans/start.c, a few scouts show which rows are far from the crowd. */
#define SCOUTS 16

typedef void Stage(RkCampaign *campaign, RkPartial *result);

struct RkCampaign {
    RkArena *arena;
    RkOptions options;
    int64_t k;
    double tolerance;
    RkErrand errand;
    Stage *stage; /* takes the errand's result; NULL once the fit is over */

    int64_t rows;
    RkStore *surveyed; /* the survey's sample */
    double distinct;   /* rows, by its estimate */
    double *deviations;
    double rounding; /* of the space in which the sample is fitted */

    RkModel *model;
    RkArena *model_arena;
    RkTrial *trials;
    int64_t *trial_sizes;
    int trial_count, iterations;
    int first_iteration; /* from the sample's centers, or from the last relocation's */
    bool converged;
    bool settled; /* the sample had all rows, so its fit is the last */

    /* The model from before a relocation that has yet to show a lower cost; or NULL. */
    RkModel *fallback;
    RkArena *fallback_arena;
};

static RkObserver *observer_of(const RkCampaign *campaign)
{
    return rk_arena_host(campaign->arena)->observer;
}

static void send(RkCampaign *campaign, RkErrandKind kind, const RkModel *model, Stage *stage)
{
    const RkPhase phase = kind == RK_STEP   ? RK_PHASE_ITERATING
                          : campaign->model ? RK_PHASE_COUNTING
                          : model           ? RK_PHASE_SEEDING
                                            : RK_PHASE_PREPARING;

    rk_enter_phase(observer_of(campaign), phase, NULL);
    campaign->errand.kind = kind;
    campaign->errand.model = model;
    campaign->stage = stage;
}

/* Models */

typedef struct Adoption {
    int kept;  /* of the model's clusters; empty ones come last */
    int count; /* any further centers repeat the first, so they stay empty and take far rows */
    bool keep_order; /* or else the largest comes first */
} Adoption;

/* Makes a copy of the model the current one. Returns whether its clusters changed order. */
static bool adopt(RkCampaign *campaign, const RkModel *model, Adoption how)
{
    RkArena *arena = rk_arena_child(campaign->arena);
    RkModel *copy = RK_NEW(arena, RkModel, 1);
    RkCluster *clusters = RK_NEW_ZERO(arena, RkCluster, how.count);
    double *values = RK_NEW(arena, double, (size_t)how.count * model->dims);
    RkTop order = rk_top_create(arena, model->cluster_count);
    bool reordered = false;

    for (int c = 0; c < model->cluster_count; c++) {
        const double weight = model->clusters[c].weight;

        rk_top_offer(&order, (RkRanked){how.keep_order ? weight > 0 : weight, ~(uint64_t)c, 0, c});
    }
    rk_top_sort(&order, rk_arena_host(arena));
    for (int c = 0; c < how.count; c++) {
        const int from = order.items[c < how.kept ? c : 0].row;

        if (c < how.kept) {
            clusters[c] = model->clusters[from];
            reordered |= from != c;
        }
        clusters[c].number = c + 1;
        clusters[c].stored = (uint32_t)model->dims;
        clusters[c].first_value = (uint32_t)c * (uint32_t)model->dims;
        rk_model_center(model, from, values + clusters[c].first_value);
        rk_poll(rk_arena_host(arena));
    }
    *copy = (RkModel){.options = campaign->options,
                      .dims = model->dims,
                      .cluster_count = how.count,
                      .trial_count = campaign->trial_count,
                      .iterations = campaign->iterations,
                      .converged = campaign->converged,
                      .rows = model->rows,
                      .cost = model->cost,
                      .clusters = clusters,
                      .values = values,
                      .deviations = campaign->deviations,
                      .trials = campaign->trials,
                      .trial_sizes = campaign->trial_sizes};
    rk_offer_model(observer_of(campaign), copy);
    RK_REPORT(observer_of(campaign), iteration, copy->iterations);
    RK_REPORT(observer_of(campaign), cost, copy->cost);
    if (campaign->model_arena)
        rk_arena_destroy(campaign->model_arena);
    campaign->model_arena = arena;
    campaign->model = copy;
    return reordered;
}

static int clusters_with_rows(const RkModel *model)
{
    int count = 0;

    for (int c = 0; c < model->cluster_count; c++)
        count += model->clusters[c].size > 0;
    return count;
}

static bool adopt_counted(RkCampaign *campaign, const RkModel *counted, bool keep_order)
{
    const int count = clusters_with_rows(counted);

    return adopt(campaign, counted, (Adoption){count, count, keep_order});
}

/* Polishing */

static void after_last_count(RkCampaign *campaign, RkPartial *result)
{
    adopt_counted(campaign, rk_partial_counts(result->arena, result), true);
    campaign->stage = NULL;
}

static void send_step(RkCampaign *campaign);

static void after_far_rows(RkCampaign *campaign, RkPartial *result)
{
    RkModel *counted = rk_partial_counts(result->arena, result);

    after_last_count(campaign, result);
    if (rk_is_finishing(observer_of(campaign)) || !rk_drawn_relocate(result, counted))
        return;
    campaign->fallback = campaign->model;
    campaign->fallback_arena = campaign->model_arena;
    campaign->model_arena = NULL;
    campaign->converged = false;
    campaign->first_iteration = campaign->iterations;
    adopt(campaign, counted, (Adoption){counted->cluster_count, counted->cluster_count, true});
    send_step(campaign);
}

static bool has_far_rows(const RkCampaign *campaign)
{
    const RkModel *model = campaign->model;
    const double least_cost = RK_FAR_COST * model->cost / (double)model->rows;

    for (int c = 0; c < model->cluster_count && least_cost > 0; c++) {
        const double radius = model->clusters[c].radius;

        if ((model->options.metric == RK_EUCLIDEAN ? radius * radius : radius) > least_cost)
            return true;
    }
    return false;
}

/* A sample that had all rows has had its relocations. */
static bool may_relocate(const RkCampaign *campaign)
{
    return !campaign->settled && !rk_is_finishing(observer_of(campaign)) &&
           rk_may_relocate(&campaign->options, campaign->model->cluster_count) &&
           has_far_rows(campaign);
}

static void send_for_far_rows(RkCampaign *campaign)
{
    const RkModel *model = campaign->model;
    RkDraw *draw = &campaign->errand.draw;

    draw->rows = rk_far_rows_wanted(model->rows, model->cluster_count,
                                    rk_round_up(model->dims, RK_DOUBLE_LANES));
    draw->least_score = 0;
    draw->mean_cost = model->cost / (double)model->rows;
    send(campaign, RK_FAR, model, after_far_rows);
}

/* Goes back to the fallback, if there is one and it cost no more. Returns whether it did. */
static bool falls_back(RkCampaign *campaign, double cost)
{
    const RkModel *fallback = campaign->fallback;

    if (!fallback)
        return false;

    const bool is_better = fallback->cost <= cost;

    if (is_better) {
        campaign->converged = fallback->converged;
        adopt_counted(campaign, fallback, true);
    }
    rk_arena_destroy(campaign->fallback_arena);
    campaign->fallback = NULL;
    return is_better;
}

/* A tie goes to the lower number, so the rows are counted again if the numbers change. */
static void conclude(RkCampaign *campaign, const RkModel *counted)
{
    const bool fell_back = falls_back(campaign, counted->cost);
    const bool needs_count = fell_back || adopt_counted(campaign, counted, false);

    if (!fell_back && may_relocate(campaign))
        send_for_far_rows(campaign);
    else if (needs_count)
        send(campaign, RK_COUNT, campaign->model, after_last_count);
    else
        campaign->stage = NULL;
}

static void after_count(RkCampaign *campaign, RkPartial *result)
{
    conclude(campaign, rk_partial_counts(result->arena, result));
}

static Stage after_step;

static void send_step(RkCampaign *campaign)
{
    if (campaign->settled || campaign->iterations >= campaign->options.max_iter ||
        rk_is_finishing(observer_of(campaign)))
        send(campaign, RK_COUNT, campaign->model, after_count);
    else
        send(campaign, RK_STEP, campaign->model, after_step);
}

/* A step also counts the rows. So the last one leaves the centers, and saves a pass. */
static void after_step(RkCampaign *campaign, RkPartial *result)
{
    const RkModel *counted = rk_partial_counts(result->arena, result);
    RkModel *moved = rk_partial_counts(result->arena, result);
    const RkMovement movement = rk_partial_move_centers(result->arena, result, moved);

    campaign->converged = !movement.moved ||
                          (campaign->iterations > campaign->first_iteration && !movement.repaired &&
                           movement.fall < campaign->tolerance * counted->cost);
    if (campaign->converged || rk_is_finishing(observer_of(campaign))) {
        conclude(campaign, counted);
        return;
    }
    campaign->iterations++;
    /* Left where it is, an empty center could win rows that differ from theirs only by rounding. */
    adopt(campaign, moved,
          (Adoption){.kept = clusters_with_rows(moved) + movement.repaired,
                     .count = moved->cluster_count});
    send_step(campaign);
}

/* Sampling */

static void leave_waiting(RkObserver *observer)
{
    (void)observer;
}

/* That fit's own models lack the deviations, so a peek at them must wait for the campaign's. */
static RkObserver *observer_of_sample(const RkCampaign *campaign)
{
    RkObserver *observer = observer_of(campaign);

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
    adopt(campaign, model,
          (Adoption){.kept = found, .count = has_all_rows || found > wanted ? found : wanted});
    rk_arena_destroy(sample->arena);
    send_step(campaign);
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
    send(campaign, RK_DRAW, campaign->errand.model, after_draw);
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
        send(campaign, RK_DRAW, scouts, after_draw);
    else
        send(campaign, RK_COUNT, scouts, after_scouting);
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
    send(campaign, RK_SPREAD, NULL, after_spread);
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

RkCampaign *rk_campaign_create(RkArena *arena, const RkOptions *options, int64_t k,
                               double pass_tolerance)
{
    RkCampaign *campaign = RK_NEW(arena, RkCampaign, 1);

    *campaign = (RkCampaign){.arena = arena,
                             .options = *options,
                             .k = k,
                             .tolerance = pass_tolerance,
                             .errand.options = &campaign->options};
    send(campaign, RK_SURVEY, NULL, after_survey);
    return campaign;
}

const RkErrand *rk_campaign_errand(const RkCampaign *campaign)
{
    return campaign->stage ? &campaign->errand : NULL;
}

void rk_campaign_advance(RkCampaign *campaign, RkPartial *result)
{
    campaign->stage(campaign, result);
}

RkModel *rk_campaign_model(const RkCampaign *campaign)
{
    return campaign->model;
}
