/*
 * selection.h: selected centers as points that the judge can compare.
 */
#ifndef RINGKM_SELECTION_H
#define RINGKM_SELECTION_H

#include "core/pass/pass.h"
#include "core/picture/picture.h"

/* What a cluster weighs beside others. An empty one counts as one row. */
static inline double rk_selected_weight(const RkSelection *selection, int item)
{
    const int64_t size = rk_selected(selection, item)->size;

    return size > 0 ? (double)size : 1;
}

/* Fails unless the selection has at most so many clusters, and so many bytes are to be had. */
void rk_selection_check(RkHost *host, const RkSelection *selection, const char *picture, int most,
                        size_t bytes);

/* The model's space, in which no two selected centers are too far apart to square. */
RkSpace *rk_selection_space(RkArena *arena, const RkSelection *selection);

/* With the threads that suit comparing each selected center with so many others. */
RkPass *rk_selection_pass(RkArena *arena, const RkSpace *space, const RkSelection *selection,
                          int partners);

/* Writes a center, padded, and under cosine and Pearson as its direction. Any thread may. */
void rk_selection_center(const RkSelection *selection, int item, double *center);

static inline size_t rk_center_bytes(const RkModel *model)
{
    return sizeof(double) * rk_round_up(model->dims, RK_DOUBLE_LANES);
}

#endif
