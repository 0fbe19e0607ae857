/*
 * centers.c: opens a model for searching.
 */
#include "core/apply/centers.h"

#include "core/threshold/lookup.h"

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

    for (int c = 0; c < model->cluster_count; c++)
        numbers[c] = model->clusters[c].number;
    rk_space_scale(space, arena, model->deviations, tiny_rows && rk_model_is_tiny(model));
    return (RkNaming){space, numbers, model->threshold};
}

/* A row too far to measure is beyond any threshold, but a search of dense centers would refuse it.
 */
static bool needs_index(const RkSpace *space, const RkModel *model)
{
    return model->threshold > 0 &&
           (space->scale || model->cluster_count > MOST_DENSE_CENTERS ||
            (int64_t)model->cluster_count * model->dims > MOST_DENSE_VALUES);
}

RkCenters rk_open_centers(RkArena *arena, RkPass *pass, const RkModel *model)
{
    const size_t stride = pass->space->stride;
    const RkRoster *roster = model->threshold > 0 ? rk_roster_of_model(arena, pass, model) : NULL;
    RkCenters centers = {pass, model->cluster_count, model->threshold, NULL, NULL};

    if (needs_index(pass->space, model)) {
        centers.index = rk_index_fixed(arena, roster);
        return centers;
    }
    centers.dense = RK_NEW_ZERO(arena, double, stride *centers.count);
    for (int c = 0; c < centers.count; c++) {
        double *center = centers.dense + stride * c;

        rk_poll(pass->host);
        if (roster)
            memcpy(center, rk_roster_center(roster, c, 0), sizeof(double) * stride);
        else
            rk_model_center(model, c, center);
    }
    return centers;
}

void rk_centers_place(RkArena *arena, const RkCenters *centers, const RkStore *store, bool all,
                      RkColumn *placings)
{
    if (centers->index)
        rk_index_place(arena, centers->index, store,
                       all ? INFINITY : rk_threshold_reach(&store->space, centers->threshold), NULL,
                       placings);
    else
        rk_place_rows(arena, centers->pass, store, centers->dense, centers->count, placings);
}
