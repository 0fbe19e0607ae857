/*
 * campaign_polish.c: improves the sample's model on all rows.
 *
 * This is the descent of kmeans/descent.c: steps, and relocations for as long as they pay.
 */
#include "core/kmeans/descent.h"
#include "core/kmeans/relocate.h"
#include "core/shard/campaign_state.h"
#include "core/shard/drawn.h"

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

    return rk_campaign_adopt(campaign, counted, (RkAdoption){count, count, keep_order});
}

static void after_last_count(RkCampaign *campaign, RkPartial *result)
{
    adopt_counted(campaign, rk_partial_counts(result->arena, result), true);
    campaign->stage = NULL;
}

static void after_far_rows(RkCampaign *campaign, RkPartial *result)
{
    RkModel *counted = rk_partial_counts(result->arena, result);

    after_last_count(campaign, result);
    if (rk_is_finishing(rk_campaign_observer(campaign)) || !rk_drawn_relocate(result, counted))
        return;
    campaign->fallback = campaign->model;
    campaign->fallback_arena = campaign->model_arena;
    campaign->model_arena = NULL;
    campaign->converged = false;
    campaign->first_iteration = campaign->iterations;
    rk_campaign_adopt(campaign, counted,
                      (RkAdoption){counted->cluster_count, counted->cluster_count, true});
    rk_campaign_polish(campaign);
}

static bool has_far_rows(const RkCampaign *campaign)
{
    const RkModel *model = campaign->model;
    const double least_cost = RK_FAR_COST * model->cost / (double)model->rows;

    for (int c = 0; c < model->cluster_count && least_cost > 0; c++) {
        const double radius = model->clusters[c].radius;

        if ((rk_metric(model->options.metric)->is_angular ? radius : radius * radius) > least_cost)
            return true;
    }
    return false;
}

/* A sample that had all rows has had its relocations. */
static bool may_relocate(const RkCampaign *campaign)
{
    return !campaign->settled && !rk_is_finishing(rk_campaign_observer(campaign)) &&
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
    rk_campaign_send(campaign, RK_FAR, model, after_far_rows);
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
        rk_campaign_send(campaign, RK_COUNT, campaign->model, after_last_count);
    else
        campaign->stage = NULL;
}

static void after_count(RkCampaign *campaign, RkPartial *result)
{
    conclude(campaign, rk_partial_counts(result->arena, result));
}

static RkStage after_step;

void rk_campaign_polish(RkCampaign *campaign)
{
    if (campaign->settled || campaign->iterations >= campaign->options.max_iter ||
        rk_is_finishing(rk_campaign_observer(campaign)))
        rk_campaign_send(campaign, RK_COUNT, campaign->model, after_count);
    else
        rk_campaign_send(campaign, RK_STEP, campaign->model, after_step);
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
    if (campaign->converged || rk_is_finishing(rk_campaign_observer(campaign))) {
        conclude(campaign, counted);
        return;
    }
    campaign->iterations++;
    /* Left where it is, an empty center could win rows that differ from theirs only by rounding. */
    rk_campaign_adopt(campaign, moved,
                      (RkAdoption){.kept = clusters_with_rows(moved) + movement.repaired,
                                   .count = moved->cluster_count});
    rk_campaign_polish(campaign);
}
