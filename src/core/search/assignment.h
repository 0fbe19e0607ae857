/*
 * assignment.h: each row's nearest center and its exact distance, as a side column.
 */
#ifndef RINGKM_ASSIGNMENT_H
#define RINGKM_ASSIGNMENT_H

#include "core/search/search.h"

typedef struct RkAssignment {
    double square;
    int64_t center;
} RkAssignment;

static inline RkColumn *rk_assignments_create(RkArena *arena, const RkPass *pass,
                                              const RkStore *store)
{
    return rk_column_create(arena, store, sizeof(RkAssignment), pass->threads);
}

/* One search of every row, with no bounds kept. Returns the largest square. */
double rk_assign_rows(RkArena *parent, RkPass *pass, const RkStore *store, const double *centers,
                      int count, RkColumn *assignments);

#endif
