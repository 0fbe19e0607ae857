/*
 * centers.c: chooses between dense centers and an index, and takes each question to the one chosen.
 */
#include "core/index/centers.h"

/* Up to here, the threshold model's centers are searched faster without an index. */
#define MOST_DENSE_CENTERS 128
#define MOST_DENSE_VALUES (1 << 17)

bool rk_are_many_centers(int count, int dims)
{
    return count > MOST_DENSE_CENTERS || (int64_t)count * dims > MOST_DENSE_VALUES;
}

static RkCenters dense_centers(RkArena *arena, RkPass *pass, int count, double threshold)
{
    double *dense = RK_NEW_ZERO(arena, double, (size_t)count * pass->space->stride);

    return (RkCenters){pass, count, threshold, .dense = dense,
                       .flat = rk_flat_create(arena, pass, dense, count)};
}

RkCenters rk_open_center_set(RkArena *arena, const RkCenterSet *center_set, double threshold)
{
    const RkSpace *space = center_set->pass->space;

    /* A scaled row may be too far to measure: beyond any threshold, but a dense search fails. */
    if (space->scale || center_set->count == 0 ||
        rk_are_many_centers(center_set->count, space->dims))
        return (RkCenters){center_set->pass, center_set->count, threshold,
                           .index = rk_index_fixed(arena, center_set)};

    const RkCenters centers = dense_centers(arena, center_set->pass, center_set->count, threshold);

    for (int c = 0; c < centers.count; c++)
        memcpy(centers.dense + (size_t)c * space->stride, rk_center_set_center(center_set, c, 0),
               sizeof(double) * space->stride);
    return centers;
}

RkCenters rk_open_centers(RkArena *arena, RkPass *pass, const RkModel *model)
{
    if (model->kind == RK_THRESHOLD_MODEL)
        return rk_open_center_set(arena, rk_center_set_of_model(arena, pass, model),
                                  model->threshold);

    const RkCenters centers = dense_centers(arena, pass, model->cluster_count, 0);

    for (int c = 0; c < centers.count; c++) {
        rk_poll(pass->host);
        rk_model_center(model, c, centers.dense + (size_t)c * pass->space->stride);
    }
    return centers;
}

void rk_centers_assign(RkArena *arena, const RkCenters *centers, const RkStore *store, bool all,
                       RkColumn *assignments)
{
    if (centers->index)
        rk_index_assign(arena, centers->index, store,
                        all ? INFINITY : rk_threshold_radius(&store->space, centers->threshold),
                        centers->singletons, assignments);
    else
        rk_assign_rows(arena, centers->pass, store, centers->dense, centers->count, assignments);
}

RkAssignment rk_centers_look_up(const RkCenters *centers, RkRecord row, double radius)
{
    RkQuery query = rk_nearest_query(row, radius);

    centers->index->search_one(centers->index, &query, false);
    return (RkAssignment){query.square, query.nearest};
}

void rk_centers_visit(const RkCenters *centers, RkQuery *query, int wanted)
{
    if (centers->index)
        centers->index->search_one(centers->index, query, false);
    else
        rk_flat_visit(centers->flat, query, wanted);
}
