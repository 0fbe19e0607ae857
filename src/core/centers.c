/*
 * centers.c: opens a model for searching.
 */
#include "core/centers.h"

#include "core/lookup.h"

RkMatch rk_name_match(const RkNaming *naming, int center, double square)
{
    const bool within = rk_is_within(naming->space, square, naming->threshold);

    return (RkMatch){within ? naming->numbers[center] : 0,
                     rk_space_distance(naming->space, square)};
}

const double *rk_column_scale(RkArena *arena, const double *deviations, int dims)
{
    if (!deviations)
        return NULL;

    double *scale = RK_NEW_ZERO(arena, double, rk_round_up(dims, RK_DOUBLE_LANES));

    for (int j = 0; j < dims; j++)
        scale[j] = 1 / fmax(deviations[j], 0x1p-1022);
    return scale;
}

RkNaming rk_adopt_model(RkArena *arena, const RkModel *model, RkSpace *space)
{
    int32_t *numbers = RK_NEW(arena, int32_t, model->cluster_count);

    for (int c = 0; c < model->cluster_count; c++)
        numbers[c] = model->clusters[c].number;
    space->scale = rk_column_scale(arena, model->deviations, model->dims);
    return (RkNaming){space, numbers, model->threshold};
}

RkCenters rk_open_centers(RkArena *arena, RkPass *pass, const RkModel *model)
{
    const size_t stride = pass->space->stride;
    RkCenters centers = {pass, model->cluster_count, model->threshold, NULL, NULL};

    if (model->threshold > 0) {
        centers.index = rk_index_fixed(arena, rk_roster_of_model(arena, pass, model));
        return centers;
    }
    centers.dense = RK_NEW_ZERO(arena, double, stride *centers.count);
    for (int c = 0; c < centers.count; c++) {
        rk_poll(pass->host);
        rk_model_center(model, c, centers.dense + stride * c);
    }
    return centers;
}

void rk_centers_place(RkArena *arena, const RkCenters *centers, const RkStore *store, bool all,
                      RkColumn *placings)
{
    if (centers->index)
        rk_index_place(arena, centers->index, store,
                       all ? INFINITY : rk_threshold_reach(&store->space, centers->threshold),
                       placings);
    else
        rk_place_rows(arena, centers->pass, store, centers->dense, centers->count, placings);
}
