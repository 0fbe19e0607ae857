/*
 * tally_parts.h: what tally.c and tally_shared.c both know of a tally. No other file includes it.
 */
#ifndef RINGKM_TALLY_PARTS_H
#define RINGKM_TALLY_PARTS_H

#include "core/pass/tally.h"

typedef struct Count {
    int64_t size;
    bool live; /* otherwise the sums count as zero, whatever they hold */
    bool changed;
} Count;

/* A thread's. Only the first so many as there are copies have sums, counts and weights. */
typedef struct Part {
    alignas(RK_ALIGNMENT) int64_t *sums; /* [cluster][limb][column] */
    Count *counts;
    RkExact *weights; /* if rows have any */
    double *scratch;
    int first_needed, end_needed; /* limbs */
    bool overflowed;
    int64_t moved;
    RkExact fall;
} Part;

typedef struct RkSharedSums RkSharedSums;

struct RkTally {
    RkArena *arena;
    RkArena *sums_arena; /* what is made anew when the limbs are widened */
    RkPass *pass;
    const RkStore *store;
    const RkKernels *kernels;
    int threads;
    int copies; /* of the sums: one for each thread, or one that they share */
    int clusters, stride;
    int first_limb, limbs;
    Part *parts;
    RkSharedSums *shared; /* or NULL */
    int64_t moved;
    double fall;
};

static inline RkLimbs limbs_of(const RkTally *tally, const Part *part, int cluster)
{
    return (RkLimbs){part->sums + (size_t)cluster * tally->limbs * tally->stride, tally->first_limb,
                     tally->limbs, tally->stride};
}

static inline size_t cluster_bytes(const RkTally *tally)
{
    return sizeof(int64_t) * tally->limbs * tally->stride;
}

/* Comes before any change to the cluster's sums and weight. */
static inline void change_size(const RkTally *tally, Part *part, int cluster, int64_t rows)
{
    Count *count = &part->counts[cluster];

    if (!count->live) {
        memset(limbs_of(tally, part, cluster).sums, 0, cluster_bytes(tally));
        *count = (Count){.live = true};
        if (part->weights)
            rk_exact_clear(&part->weights[cluster]);
    }
    count->size += rows;
    count->changed = true;
}

/* Adds a row times its weight to some sums, or notes in own that they need more limbs. */
void rk_tally_add_to(const RkTally *tally, Part *own, const RkRow *row, double weight,
                     RkLimbs sums);

RkSharedSums *rk_shared_create(RkArena *arena, RkTally *tally);

/* For the totals of both clusters. from may be RK_NO_CLUSTER. Nothing may poll in between. */
void rk_shared_lock(RkSharedSums *shared, int from, int to);
void rk_shared_unlock(RkSharedSums *shared, int from, int to);

/* Leaves a move to rk_shared_finish. False if the caller must make it now. */
bool rk_shared_put_off(RkSharedSums *shared, const RkTile *tile, int row, int from, int to);
void rk_shared_finish(RkSharedSums *shared);

#endif
