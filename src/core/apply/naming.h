/*
 * naming.h: from what a search of a model's centers finds to the answers that users get.
 */
#ifndef RINGKM_NAMING_H
#define RINGKM_NAMING_H

#include "core/apply/labeler.h"
#include "core/index/centers.h"

/* From a center's position and a squared distance to a cluster's number and a distance. */
typedef struct RkNaming {
    const RkSpace *space;
    const int32_t *numbers;
    double threshold;
} RkNaming;

RkMatch rk_name_match(const RkNaming *naming, int center, double square);

bool rk_model_is_tiny(const RkModel *model);

/* Gives the space the model's scale, for rows that are all tiny or not. */
RkNaming rk_adopt_model(RkArena *arena, const RkModel *model, RkSpace *space, bool tiny_rows);

/* The assignments, and the naming's numbers, must last as long as the arena. */
RkLabels *rk_labels_create(RkArena *arena, const RkStore *store, RkColumn *assignments,
                           RkNaming naming);

#endif
