/*
 * numbering.h: the numbers of a model's clusters while it is refined.
 *
 * A number stands for a cluster in names and reports. So a cluster that has lost its rows, and is
 * refilled with unrelated ones, takes a new number.
 */
#ifndef RINGKM_NUMBERING_H
#define RINGKM_NUMBERING_H

#include "core/base/arena.h"
#include "core/model/model.h"

typedef struct RkNumbering {
    RkHost *host;
    int count;
    int32_t *numbers; /* by position */
    int32_t *order;   /* the positions, by ascending number */
    int32_t *scratch;
    bool has_had_rows; /* false for centers that were given, whose numbers stand for no rows yet */
} RkNumbering;

RkNumbering *rk_numbering_create(RkArena *arena, const RkModel *start);

/* refilled is by position. */
void rk_numbering_update(RkNumbering *numbering, const bool *refilled);

#endif
