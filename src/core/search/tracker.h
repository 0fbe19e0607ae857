/*
 * tracker.h: keeps each row at its nearest center while the centers move.
 *
 * Bounds carried from one pass to the next spare most of the search: by the triangle inequality a
 * distance changes by no more than its center has drifted.
 */
#ifndef RINGKM_TRACKER_H
#define RINGKM_TRACKER_H

#include "core/search/search.h"

typedef struct RkTracker RkTracker;

/* Rows start with the label -1. */
RkTracker *rk_tracker_create(RkArena *arena, RkSearch *search, const RkStore *store);

/* Tells how far a center has moved since the last pass, squared. Any thread may call this. */
void rk_tracker_drift(RkTracker *tracker, int center, double square);

/* Comes before each pass that calls rk_tracker_update. */
void rk_tracker_start_pass(RkTracker *tracker);

/* moves has room for RK_BLOCK_ROWS + 1. */
RkRowStates rk_tracker_update(RkTracker *tracker, RkTile *tile, RkMove *moves);

const int32_t *rk_tracker_labels(RkTracker *tracker, RkTile *tile);

/* Gives a row a label that the next pass will check. */
void rk_tracker_relabel(RkTracker *tracker, RkTile *tile, int row, int label);

#endif
