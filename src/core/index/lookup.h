/*
 * lookup.h: puts a store's rows to an index, a batch at a time, in the order they are stored.
 */
#ifndef RINGKM_LOOKUP_H
#define RINGKM_LOOKUP_H

#include "core/index/index.h"
#include "core/pass/order.h"
#include "core/search/assignment.h"

/* A set of rows has a bit for each. */
static inline bool rk_has_row(const uint8_t *rows, int64_t row)
{
    return rows[row / 8] >> row % 8 & 1;
}

/* Rows that founded a cluster of their own, and that no earlier center reaches. */
typedef struct RkSingletons {
    uint8_t *rows;
    int32_t *centers; /* theirs, in the order of the rows */
} RkSingletons;

typedef struct RkLookup {
    RkArena *arena;
    RkIndex *index;
    const RkStore *store;
    RkOrder *order;
    const RkPick *picks;
    RkQuery *queries;
    int count;
} RkLookup;

RkLookup rk_lookup_start(RkArena *parent, RkIndex *index, const RkStore *store);

/* Makes the next batch into queries for the nearest center. After the last, the lookup ends. */
bool rk_lookup_next(RkLookup *lookup, double radius);

/* Runs on the calling thread, for each row of the batch. */
typedef void RkAssignmentVisit(RkQuery *query, RkAssignment *assignment, void *argument);

void rk_lookup_assignments(RkLookup *lookup, RkColumn *assignments, bool saving,
                           RkAssignmentVisit *visit, void *argument);

/*
 * Assigns each row to its nearest center. If that is beyond the radius, it may be any other, or -1.
 * singletons may be NULL.
 */
void rk_index_assign(RkArena *arena, RkIndex *index, const RkStore *store, double radius,
                     const RkSingletons *singletons, RkColumn *assignments);

/* Moves rows from the old centers to nearer ones in the index, whose positions follow the old. */
void rk_index_improve(RkArena *arena, RkIndex *index, const RkCenterSet *old, const RkStore *store,
                      double radius, RkColumn *assignments);

#endif
