/*
 * coordinator_polish.c: improves the sample's model on all rows.
 *
 * This is the descent of kmeans/descent.c: steps, and relocations for as long as they pay.
 */
#include "core/kmeans/descent.h"
#include "core/kmeans/relocate.h"
#include "core/shard/coordinator_state.h"
#include "core/shard/drawn.h"

static int clusters_with_rows(const RkModel *model)
{
    int count = 0;

    for (int c = 0; c < model->cluster_count; c++)
        count += model->clusters[c].size > 0;
    return count;
}

static bool adopt_counted(RkCoordinator *coordinator, const RkModel *counted, bool keep_order)
{
    const int count = clusters_with_rows(counted);

    return rk_coordinator_adopt(coordinator, counted, (RkAdoption){count, count, keep_order});
}

static void after_last_count(RkCoordinator *coordinator, RkPartial *result)
{
    adopt_counted(coordinator, rk_partial_counts(result->arena, result), true);
    coordinator->stage = NULL;
}

static void after_far_rows(RkCoordinator *coordinator, RkPartial *result)
{
    RkModel *counted = rk_partial_counts(result->arena, result);

    after_last_count(coordinator, result);
    if (rk_is_finishing(rk_coordinator_observer(coordinator)) ||
        !rk_drawn_relocate(result, counted))
        return;
    coordinator->fallback = coordinator->model;
    coordinator->fallback_arena = coordinator->model_arena;
    coordinator->model_arena = NULL;
    coordinator->converged = false;
    coordinator->first_iteration = coordinator->iterations;
    rk_coordinator_adopt(coordinator, counted,
                         (RkAdoption){counted->cluster_count, counted->cluster_count, true});
    rk_coordinator_polish(coordinator);
}

static bool has_far_rows(const RkCoordinator *coordinator)
{
    const RkModel *model = coordinator->model;
    const double least_cost = RK_FAR_COST * model->cost / (double)model->rows;

    for (int c = 0; c < model->cluster_count && least_cost > 0; c++) {
        const double radius = model->clusters[c].radius;

        if ((rk_metric(model->options.metric)->is_angular ? radius : radius * radius) > least_cost)
            return true;
    }
    return false;
}

/* A sample that had all rows has had its relocations. */
static bool may_relocate(const RkCoordinator *coordinator)
{
    return !coordinator->sampled_all && !rk_is_finishing(rk_coordinator_observer(coordinator)) &&
           rk_may_relocate(&coordinator->options, coordinator->model->cluster_count) &&
           has_far_rows(coordinator);
}

static void send_for_far_rows(RkCoordinator *coordinator)
{
    const RkModel *model = coordinator->model;
    RkDraw *draw = &coordinator->request.draw;

    draw->rows = rk_far_rows_wanted(model->rows, model->cluster_count,
                                    rk_round_up(model->dims, RK_DOUBLE_LANES));
    draw->least_score = 0;
    draw->mean_cost = model->cost / (double)model->rows;
    rk_coordinator_send(coordinator, RK_FAR, model, after_far_rows);
}

/* Goes back to the fallback, if there is one and it cost no more. Returns whether it did. */
static bool falls_back(RkCoordinator *coordinator, double cost)
{
    const RkModel *fallback = coordinator->fallback;

    if (!fallback)
        return false;

    const bool is_better = fallback->cost <= cost;

    if (is_better) {
        coordinator->converged = fallback->converged;
        adopt_counted(coordinator, fallback, true);
    }
    rk_arena_destroy(coordinator->fallback_arena);
    coordinator->fallback = NULL;
    return is_better;
}

/* A tie goes to the lower number, so the rows are counted again if the numbers change. */
static void conclude(RkCoordinator *coordinator, const RkModel *counted)
{
    const bool fell_back = falls_back(coordinator, counted->cost);
    const bool needs_count = fell_back || adopt_counted(coordinator, counted, false);

    if (!fell_back && may_relocate(coordinator))
        send_for_far_rows(coordinator);
    else if (needs_count)
        rk_coordinator_send(coordinator, RK_COUNT, coordinator->model, after_last_count);
    else
        coordinator->stage = NULL;
}

static void after_count(RkCoordinator *coordinator, RkPartial *result)
{
    conclude(coordinator, rk_partial_counts(result->arena, result));
}

static RkStage after_step;

void rk_coordinator_polish(RkCoordinator *coordinator)
{
    if (coordinator->sampled_all || coordinator->iterations >= coordinator->options.max_iter ||
        rk_is_finishing(rk_coordinator_observer(coordinator)))
        rk_coordinator_send(coordinator, RK_COUNT, coordinator->model, after_count);
    else
        rk_coordinator_send(coordinator, RK_STEP, coordinator->model, after_step);
}

/* A step also counts the rows. So the last one leaves the centers, and saves a pass. */
static void after_step(RkCoordinator *coordinator, RkPartial *result)
{
    const RkModel *counted = rk_partial_counts(result->arena, result);
    RkModel *moved = rk_partial_counts(result->arena, result);
    const RkMovement movement = rk_partial_move_centers(result->arena, result, moved);

    coordinator->converged =
        !movement.moved ||
        (coordinator->iterations > coordinator->first_iteration && !movement.repaired &&
         movement.fall < coordinator->tolerance * counted->cost);
    if (coordinator->converged || rk_is_finishing(rk_coordinator_observer(coordinator))) {
        conclude(coordinator, counted);
        return;
    }
    coordinator->iterations++;
    /* Left where it is, an empty center could win rows that differ from theirs only by rounding. */
    rk_coordinator_adopt(coordinator, moved,
                         (RkAdoption){.kept = clusters_with_rows(moved) + movement.repaired,
                                      .count = moved->cluster_count});
    rk_coordinator_polish(coordinator);
}
