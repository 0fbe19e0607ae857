/*
 * centers.c: opens a model for searching.
 */
#include "core/apply/centers.h"

#include <assert.h>

/* Up to here, the threshold model's centers are searched faster without an index. */
#define MOST_DENSE_CENTERS 128
#define MOST_DENSE_VALUES (1 << 17)

RkMatch rk_name_match(const RkNaming *naming, int center, double square)
{
    const bool within = rk_is_within(naming->space, square, naming->threshold);

    return (RkMatch){within ? naming->numbers[center] : 0,
                     rk_space_distance(naming->space, square)};
}

bool rk_model_is_tiny(const RkModel *model)
{
    for (const RkCluster *cluster = model->clusters;
         cluster < model->clusters + model->cluster_count; cluster++)
        if (!rk_is_tiny(
                (RkVector){model->values + cluster->first_value, (int)cluster->stored, true}))
            return false;
    return true;
}

RkNaming rk_adopt_model(RkArena *arena, const RkModel *model, RkSpace *space, bool tiny_rows)
{
    int32_t *numbers = RK_NEW(arena, int32_t, model->cluster_count);

    assert((model->kind == RK_THRESHOLD_MODEL) == (model->threshold > 0));
    for (int c = 0; c < model->cluster_count; c++)
        numbers[c] = model->clusters[c].number;
    rk_space_scale(space, arena, model->deviations, tiny_rows && rk_model_is_tiny(model));
    return (RkNaming){space, numbers, model->threshold};
}

bool rk_are_many_centers(int count, int dims)
{
    return count > MOST_DENSE_CENTERS || (int64_t)count * dims > MOST_DENSE_VALUES;
}

static RkCenters dense_centers(RkArena *arena, RkPass *pass, int count, double threshold)
{
    return (RkCenters){pass, count, threshold,
                       .dense = RK_NEW_ZERO(arena, double, (size_t)count * pass->space->stride)};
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
