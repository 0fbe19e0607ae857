/*
 * bouldin.c: each cluster's worst ratio of scatters to separation, found through an index.
 *
 * Only a cluster within (own scatter + the largest) / (the worst ratio so far) can give a worse
 * one.
 */
#include "core/apply/bouldin.h"

#include "core/index/index.h"

/* Queries in one search: enough for an index to share its scans, in a megabyte or so. */
#define BATCH 8192

typedef struct Comparison {
    const RkSpace *space;
    const double *scatters; /* of the index's centers */
    double largest, own, worst;
} Comparison;

/* Clusters with the same mean, such as one and itself, are not compared. */
static void compare(RkQuery *query, int center, double square)
{
    Comparison *job = query->state;
    const double apart = rk_space_distance(job->space, square),
                 both = job->own + job->scatters[center];

    if (apart == 0 || both / apart <= job->worst)
        return;
    job->worst = both / apart;
    query->radius = rk_threshold_radius(job->space, (job->own + job->largest) / job->worst);
}

/* Adds up the worst ratios of the clusters that have some scatter, or of those that have none. */
static double add_ratios(RkArena *parent, const RkCenterSet *means, const double *scatters,
                         bool scattered, const RkCenterSet *others, Comparison start)
{
    RkArena *arena = rk_arena_child(parent);
    const int room = means->count < BATCH ? means->count : BATCH;
    RkQuery *queries = RK_NEW(arena, RkQuery, room);
    Comparison *jobs = RK_NEW(arena, Comparison, room);
    RkIndex *index = NULL;
    double total = 0;

    for (int c = 0, count = 0; c < means->count; c++) {
        if ((scatters[c] > 0) == scattered) {
            jobs[count] = start;
            jobs[count].own = scatters[c];
            queries[count] = (RkQuery){means->entries[c].record, .is_center = true,
                                       .radius = INFINITY, .visit = compare, .state = &jobs[count]};
            count++;
        }
        if (count == room || (count > 0 && c == means->count - 1)) {
            index = index ? index : rk_index_fixed(arena, others);
            index->search(index, queries, count);
            for (int i = 0; i < count; i++)
                total += jobs[i].worst;
            count = 0;
        }
    }
    rk_arena_destroy(arena);
    return total;
}

double rk_davies_bouldin(RkArena *parent, const RkCenterSet *means, const double *scatters)
{
    RkArena *arena = rk_arena_child(parent);
    RkCenterSet *scattered = rk_center_set_create(arena, means->pass);
    double *their_scatters = RK_NEW(arena, double, means->count), total = 0;
    Comparison start = {.space = means->pass->space, .scatters = scatters};

    for (int c = 0; c < means->count; c++) {
        if (scatters[c] > 0)
            their_scatters[rk_center_set_borrow(scattered, &means->entries[c])] = scatters[c];
        start.largest = fmax(start.largest, scatters[c]);
    }
    /* Two clusters without scatter have a ratio of 0, and most of a threshold model's are such. */
    if (scattered->count > 0) {
        total = add_ratios(arena, means, scatters, true, means, start);
        start.scatters = their_scatters;
        total += add_ratios(arena, means, scatters, false, scattered, start);
    }
    rk_arena_destroy(arena);
    return total / means->count;
}
