/*
 * coordinator.c: a coordinator's next request and its current model.
 */
#include "core/shard/coordinator.h"

#include "core/shard/coordinator_state.h"

void rk_coordinator_send(RkCoordinator *coordinator, RkShardRequestKind kind, const RkModel *model,
                         RkStage *stage)
{
    const RkPhase phase = kind == RK_STEP      ? RK_PHASE_ITERATING
                          : coordinator->model ? RK_PHASE_COUNTING
                          : model              ? RK_PHASE_SEEDING
                                               : RK_PHASE_PREPARING;

    rk_enter_phase(rk_coordinator_observer(coordinator), phase, NULL);
    coordinator->request.kind = kind;
    coordinator->request.model = model;
    coordinator->stage = stage;
}

bool rk_coordinator_adopt(RkCoordinator *coordinator, const RkModel *model, RkAdoption how)
{
    RkArena *arena = rk_arena_child(coordinator->arena);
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
    *copy = (RkModel){.options = coordinator->options,
                      .dims = model->dims,
                      .cluster_count = how.count,
                      .trial_count = coordinator->trial_count,
                      .iterations = coordinator->iterations,
                      .converged = coordinator->converged,
                      .rows = model->rows,
                      .cost = model->cost,
                      .clusters = clusters,
                      .values = values,
                      .deviations = coordinator->deviations,
                      .trials = coordinator->trials,
                      .trial_sizes = coordinator->trial_sizes};
    rk_offer_model(rk_coordinator_observer(coordinator), copy);
    RK_REPORT(rk_coordinator_observer(coordinator), iteration, copy->iterations);
    RK_REPORT(rk_coordinator_observer(coordinator), cost, copy->cost);
    if (coordinator->model_arena)
        rk_arena_destroy(coordinator->model_arena);
    coordinator->model_arena = arena;
    coordinator->model = copy;
    return reordered;
}

RkCoordinator *rk_coordinator_create(RkArena *arena, const RkOptions *options, int64_t k,
                                     double pass_tolerance)
{
    RkCoordinator *coordinator = RK_NEW(arena, RkCoordinator, 1);

    *coordinator = (RkCoordinator){.arena = arena,
                                   .options = *options,
                                   .k = k,
                                   .tolerance = pass_tolerance,
                                   .request.options = &coordinator->options};
    rk_coordinator_survey(coordinator);
    return coordinator;
}

const RkShardRequest *rk_coordinator_request(const RkCoordinator *coordinator)
{
    return coordinator->stage ? &coordinator->request : NULL;
}

void rk_coordinator_advance(RkCoordinator *coordinator, RkPartial *result)
{
    coordinator->stage(coordinator, result);
}

RkModel *rk_coordinator_model(const RkCoordinator *coordinator)
{
    return coordinator->model;
}
