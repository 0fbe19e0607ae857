/*
 * absorb.h: step 2 of threshold clustering, which drops small clusters whose rows fit elsewhere.
 */
#ifndef RINGKM_ABSORB_H
#define RINGKM_ABSORB_H

#include "core/threshold/lookup.h"

/* The rows of clusters that may turn out small. Clusters before first_new are never dropped. */
typedef struct RkMembers {
    RkArena *arena;
    int first_new;
    int absorb_below;
    struct RkMembership *list;
    int count, capacity;
} RkMembers;

/* A row belongs to a center. This may allocate. */
void rk_members_note(RkMembers *members, const RkRoster *roster, int row, int center);

/* Drops the small clusters whose rows all have another home. Returns the loners, or NULL. */
const RkLoners *rk_absorb(const RkMembers *members, RkRoster *roster, const RkStore *store,
                          const RkThresholdOptions *how);

#endif
