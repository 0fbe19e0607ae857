/*
 * absorb.h: step 2 of threshold clustering, which drops small clusters whose rows fit elsewhere.
 */
#ifndef RINGKM_ABSORB_H
#define RINGKM_ABSORB_H

#include "core/index/lookup.h"

/* The rows of clusters that may turn out small. Clusters before first_new are never dropped. */
typedef struct RkMembers {
    RkArena *arena;
    int first_new;
    int absorb_below;
    struct RkMembership *list;
    int count, capacity;
    uint8_t *gathered; /* the set of all rows that belong to a center */
} RkMembers;

/* A row belongs to a center, unless that is negative. This may allocate. */
void rk_members_note(RkMembers *members, const RkCenterSet *center_set, int row, int center);

/*
 * Drops the small clusters whose rows all have another home, as far as it gets before the fit is to
 * finish. Returns the singletons, or NULL.
 */
const RkSingletons *rk_absorb(const RkMembers *members, RkCenterSet *center_set,
                              const RkStore *store, const RkThresholdOptions *how);

#endif
