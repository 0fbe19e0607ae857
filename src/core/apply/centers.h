/*
 * centers.h: a model's centers made ready to search, and the answers as users take them.
 */
#ifndef RINGKM_CENTERS_H
#define RINGKM_CENTERS_H

#include "core/apply/labeler.h"
#include "core/index/lookup.h"
#include "core/search/assignment.h"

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

bool rk_are_many_centers(int count, int dims);

/* The centers are dense, but for a threshold model with many, which has an index. */
typedef struct RkCenters {
    RkPass *pass;
    int count;
    double threshold;
    double *dense;
    RkIndex *index;
    const RkSingletons *singletons; /* rows that need no search; or NULL */
} RkCenters;

RkCenters rk_open_centers(RkArena *arena, RkPass *pass, const RkModel *model);
RkCenters rk_open_center_set(RkArena *arena, const RkCenterSet *center_set, double threshold);

/* Unless asked for all, a row with no center within the threshold may be assigned to any other. */
void rk_centers_assign(RkArena *arena, const RkCenters *centers, const RkStore *store, bool all,
                       RkColumn *assignments);

/* The assignments, and the naming's numbers, must last as long as the arena. */
RkLabels *rk_labels_create(RkArena *arena, const RkStore *store, RkColumn *assignments,
                           RkNaming naming);

#endif
