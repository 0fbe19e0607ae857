/*
 * centers.c: opens a model for searching.
 */
#include "core/centers.h"

RkMatch rk_name_match(const RkNaming *naming, int center, double square)
{
    const double distance = rk_space_distance(naming->space, square);
    const bool within = naming->threshold == 0 || distance < naming->threshold;

    return (RkMatch){within ? naming->numbers[center] : 0, distance};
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

double *rk_open_model(RkArena *arena, const RkModel *model, RkSpace *space, RkNaming *naming)
{
    double *centers = RK_NEW_ZERO(arena, double, (size_t)model->cluster_count * space->stride);
    int32_t *numbers = RK_NEW(arena, int32_t, model->cluster_count);

    for (int c = 0; c < model->cluster_count; c++) {
        double *center = centers + (size_t)c * space->stride;

        rk_poll(rk_arena_host(arena));
        rk_model_center(model, c, center);
        if (model->threshold > 0)
            rk_center_normalize(space->metric, center, space->dims);
        numbers[c] = model->clusters[c].number;
    }
    space->scale = rk_column_scale(arena, model->deviations, model->dims);
    *naming = (RkNaming){space, numbers, model->threshold};
    return centers;
}
