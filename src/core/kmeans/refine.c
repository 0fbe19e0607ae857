/*
 * refine.c: rk_refine, Lloyd's iterations from a model's centers.
 */
#include "core/apply/naming.h"
#include "core/apply/statistics.h"
#include "core/apply/summary.h"
#include "core/kmeans/budget.h"
#include "core/kmeans/kmeans.h"
#include "core/kmeans/lloyd.h"

/* The model's own centers, with the counts of these rows. */
static RkModel *recount(RkArena *arena, RkArena *work, const RkCenters *centers,
                        const RkStore *store, const RkModel *start)
{
    RkColumn *assignments = rk_assignments_create(work, centers->pass, store);
    RkCluster *clusters = RK_NEW(arena, RkCluster, centers->count);
    RkModel *model = RK_NEW(arena, RkModel, 1);

    for (int c = 0; c < centers->count; c++) {
        clusters[c] = start->clusters[c];
        clusters[c].size = 0;
        clusters[c].weight = clusters[c].cost = clusters[c].radius = 0;
    }
    rk_enter_phase(store->host->observer, RK_PHASE_COUNTING, store);
    rk_centers_assign(work, centers, store, false, assignments);
    *model = (RkModel){.kind = start->kind,
                       .threshold = start->threshold,
                       .dims = start->dims,
                       .cluster_count = centers->count,
                       .converged = start->kind == RK_THRESHOLD_MODEL && start->converged,
                       .rows = store->rows,
                       .cost = rk_cluster_statistics(work, centers->pass, store, assignments,
                                                     start->threshold, clusters, centers->count),
                       .clusters = clusters,
                       .values = start->values,
                       .indices = start->indices};
    return model;
}

static RkModel *iterate(RkArena *arena, RkArena *work, const RkCenters *centers,
                        const RkStore *store, const RkModel *start, const RkOptions *options)
{
    RkObserver *observer = store->host->observer;
    RkPreview *preview =
        rk_preview_create(work, observer, store, start->deviations, centers->count);
    RkNumbering *numbering = rk_numbering_create(work, start);

    if (preview)
        preview->numbering = numbering;
    rk_enter_phase(observer, RK_PHASE_ITERATING, store);
    RK_REPORT(observer, share, 0);
    RK_REPORT(observer, iteration, 0);

    RkScreen *screen = rk_choose_screen(work, centers->pass, store, centers->dense, centers->count,
                                        RK_USE_ITERATING);
    RkLloyd *lloyd = rk_lloyd_start(work, screen, store, centers->dense, centers->count);

    rk_free(centers->dense);
    rk_lloyd_number(lloyd, numbering);
    rk_lloyd_show(lloyd, preview);
    rk_lloyd_iterate(lloyd, options->max_iter, options->tolerance);
    rk_enter_phase(observer, RK_PHASE_COUNTING, store);
    rk_lloyd_measure(lloyd, NULL);

    RkModel *model = rk_summarize(arena, store, lloyd->tally, lloyd->costs, lloyd->centers,
                                  numbering->order, centers->count);

    for (int c = 0; c < centers->count; c++)
        ((RkCluster *)model->clusters)[c].number = numbering->numbers[numbering->order[c]];
    model->iterations = lloyd->iterations;
    model->converged = lloyd->converged;
    return model;
}

RkModel *rk_refine(RkArena *arena, RkStore *store, const RkModel *start, const RkOptions *options)
{
    const bool iterates = start->kind == RK_KMEANS_MODEL && options->max_iter > 0;
    RkArena *work = rk_arena_child(arena);
    RkObserver *observer = store->host->observer;

    rk_enter_phase(observer, RK_PHASE_PREPARING, NULL);
    rk_offer_model(observer, start);
    rk_store_seal(store);
    rk_adopt_model(arena, start, &store->space, store->tiny);

    RkPass *pass =
        rk_pass_create(work, &store->space, rk_pass_threads(store, start->cluster_count, iterates));

    pass->observer = observer;
    RK_REPORT(observer, threads, pass->threads);
    rk_budget_refine(arena, pass, store, start, iterates);

    const RkCenters centers = rk_open_centers(work, pass, start);
    RkModel *model = iterates ? iterate(arena, work, &centers, store, start, options)
                              : recount(arena, work, &centers, store, start);

    model->options = *options;
    model->deviations = start->deviations;
    model->converged &= !rk_is_finishing(observer);
    rk_offer_model(observer, model);
    rk_arena_destroy(work);
    rk_make_room_for_copy(store->host, model);
    return model;
}
