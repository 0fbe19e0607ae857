/*
 * centers.h: a model's centers as the search takes them, and its answers as users take them.
 */
#ifndef RINGKM_CENTERS_H
#define RINGKM_CENTERS_H

#include "core/placing.h"

/* From a center's position and a squared distance to a cluster's number and a distance. */
typedef struct RkNaming {
    const RkSpace *space;
    const int32_t *numbers;
    double threshold;
} RkNaming;

RkMatch rk_name_match(const RkNaming *naming, int center, double square);

/* The column scale that goes with a model's deviations, or NULL if those are. */
const double *rk_column_scale(RkArena *arena, const double *deviations, int dims);

/* Gives the space the model's scale, and returns its prepared centers, dense and padded. */
double *rk_open_model(RkArena *arena, const RkModel *model, RkSpace *space, RkNaming *naming);

/* The placings, and the naming's numbers, must last as long as the arena. */
RkLabels *rk_labels_create(RkArena *arena, const RkStore *store, RkColumn *placings,
                           RkNaming naming);

#endif
