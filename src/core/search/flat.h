/*
 * flat.h: searches dense centers that stay where they are, for one row at a time.
 *
 * The row is the one that is open in the pass's first tile.
 */
#ifndef RINGKM_FLAT_H
#define RINGKM_FLAT_H

#include "core/search/assignment.h"

typedef struct RkFlat RkFlat;

/* The centers stay the caller's. They are packed for a screen once a few rows have come. */
RkFlat *rk_flat_create(RkArena *arena, RkPass *pass, const double *centers, int count);

/* Unless measuring, the square may be left at 0. */
RkAssignment rk_flat_nearest(RkFlat *flat, bool measuring);

/* The visitor will keep about so many centers, which decides whether a screen pays. */
void rk_flat_visit(RkFlat *flat, RkQuery *query, int wanted);

#endif
