/*
 * naming.c: gives a space a model's scale, and answers in the model's numbers and units.
 */
#include "core/apply/naming.h"

#include <assert.h>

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
