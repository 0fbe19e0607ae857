/*
 * merging.c: finds each center's cheapest partner, and merges the best of those pairs.
 */
#include "core/kmeans/merging.h"

#include "core/base/top.h"
#include "core/search/screen.h"

#define MERGED_AWAY (-1)

static double *center_at(const RkMerging *merging, int center)
{
    return merging->centers + (size_t)center * merging->pass->space->stride;
}

static double pair_cost(const RkMerging *merging, int one, int other)
{
    return rk_merging_cost(
        merging->weights[one], merging->weights[other],
        rk_judge(merging->pass->space, center_at(merging, one), center_at(merging, other)));
}

typedef struct Pairing {
    const RkMerging *merging;
    RkRanked *pairs; /* by center: minus the least that merging it costs, and with which */
} Pairing;

static void find_partner(int center, int, void *argument)
{
    const Pairing *job = argument;
    RkRanked best = {.score = -INFINITY, .tie = (uint64_t)center, .row = center == 0};

    for (int other = 0; other < job->merging->count; other++) {
        const double cost = pair_cost(job->merging, center, other);

        if (other != center && -cost > best.score) {
            best.score = -cost;
            best.row = other;
        }
    }
    job->pairs[center] = best;
}

void rk_merge_centers(RkMerging *merging, RkMerge merge)
{
    const int gone = merge.gone, kept = merge.kept;
    const RkSpace *space = merging->pass->space;
    const double both = merging->weights[gone] + merging->weights[kept];
    const double share = both > 0 ? merging->weights[gone] / both : 0;
    double *mean = center_at(merging, gone), *center = center_at(merging, kept);

    for (int j = 0; j < space->stride; j++)
        mean[j] = center[j] + share * (mean[j] - center[j]);
    if (rk_space_finish_center(space, mean) > 0)
        memcpy(center, mean, sizeof(double) * space->stride);
    merging->weights[kept] = both;
}

static void close_gaps(RkMerging *merging)
{
    int left = 0;

    for (int c = 0; c < merging->count; c++) {
        if (merging->weights[c] == MERGED_AWAY)
            continue;
        rk_poll(merging->pass->host);
        memmove(center_at(merging, left), center_at(merging, c),
                sizeof(double) * merging->pass->space->stride);
        merging->families[left] = merging->families[c];
        merging->weights[left++] = merging->weights[c];
    }
    merging->count = left;
}

int rk_cheapest_merges(RkArena *parent, const RkMerging *merging, int most, RkMerge *merges)
{
    RkArena *arena = rk_arena_child(parent);
    const int count = merging->count;
    Pairing job = {merging, RK_NEW(arena, RkRanked, count)};
    RkTop order = rk_top_create(arena, count);
    bool *used = RK_NEW_ZERO(arena, bool, count);
    int listed = 0;

    rk_pass_each(merging->pass, count, count * rk_judge_cycles(merging->pass->space), find_partner,
                 &job);
    for (int c = 0; c < count; c++)
        rk_top_offer(&order, job.pairs[c]);
    rk_top_sort(&order, merging->pass->host);
    /* Each pair comes up twice. Past those, another call finds better ones. */
    for (int i = 0; i < 2 * most && i < count && listed < most; i++) {
        const int center = (int)order.items[i].tie, partner = order.items[i].row;

        if (used[center] || used[partner])
            continue;
        used[center] = used[partner] = true;
        merges[listed++] = (RkMerge){center, partner, -order.items[i].score};
    }
    rk_arena_destroy(arena);
    return listed;
}

void rk_merge_pairs(RkArena *parent, RkMerging *merging, int most)
{
    RkMerge *merges = RK_NEW(parent, RkMerge, most);
    const int count = rk_cheapest_merges(parent, merging, most, merges);

    for (int i = 0; i < count; i++) {
        rk_merge_centers(merging, merges[i]);
        merging->weights[merges[i].gone] = MERGED_AWAY;
    }
    close_gaps(merging);
    rk_free(merges);
}
