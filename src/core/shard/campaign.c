/*
 * campaign.c: a campaign's next errand and its current model.
 */
#include "core/shard/campaign.h"

#include "core/shard/campaign_state.h"

void rk_campaign_send(RkCampaign *campaign, RkErrandKind kind, const RkModel *model, RkStage *stage)
{
    const RkPhase phase = kind == RK_STEP   ? RK_PHASE_ITERATING
                          : campaign->model ? RK_PHASE_COUNTING
                          : model           ? RK_PHASE_SEEDING
                                            : RK_PHASE_PREPARING;

    rk_enter_phase(rk_campaign_observer(campaign), phase, NULL);
    campaign->errand.kind = kind;
    campaign->errand.model = model;
    campaign->stage = stage;
}

bool rk_campaign_adopt(RkCampaign *campaign, const RkModel *model, RkAdoption how)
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
    rk_offer_model(rk_campaign_observer(campaign), copy);
    RK_REPORT(rk_campaign_observer(campaign), iteration, copy->iterations);
    RK_REPORT(rk_campaign_observer(campaign), cost, copy->cost);
    if (campaign->model_arena)
        rk_arena_destroy(campaign->model_arena);
    campaign->model_arena = arena;
    campaign->model = copy;
    return reordered;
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
    rk_campaign_survey(campaign);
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
