/*
 * relocate.c: tries each far row as a center, and pays for the best with the cheapest merges.
 *
 * This is the swap of Lattanzi and Sohler ("A Better k-means++ Algorithm via Local Search"), with
 * its gain estimated from a sample. Gains are shares of the cost, so that their squares are finite.
 */
#include "core/kmeans/relocate.h"

#include <assert.h>

#include "core/base/top.h"
#include "core/search/screen.h"

/* A relocation must lower the cost by this share, to be worth the passes that follow it. */
#define LEAST_GAIN 1e-4
/* With this many, a group that holds a tenth of the far rows' cost is missed once in 800 draws. */
#define FEWEST_ROWS 64
/* The rows are held as doubles, in no more than 8 MB unless they are very wide. */
#define MOST_VALUES (1 << 20)
#define FEWEST_WIDE_ROWS 16

typedef struct Relocating {
    RkMerging *clusters;
    const RkSpace *space;
    double cost;
    RkFarRows *far;
    double *gains; /* by far row, before any relocation */
} Relocating;

int rk_far_rows_wanted(int64_t all_rows, int clusters, int stride)
{
    /* Comparing them all then takes about 1/64 of the products of one search of all rows. */
    const double affordable = FEWEST_ROWS + sqrt((double)all_rows * clusters) / 8;
    const double useful = 4 * FEWEST_ROWS + 2.0 * clusters;

    return (int)fmin(fmin(affordable, useful),
                     fmax(FEWEST_WIDE_ROWS, (double)MOST_VALUES / stride));
}

static const double *values_of(const Relocating *job, int row)
{
    return job->far->values + (size_t)row * job->space->stride;
}

static double square_between(const Relocating *job, int one, int other)
{
    return rk_judge(job->space, values_of(job, one), values_of(job, other));
}

/*
 * What a center on this row would gain: the Horvitz-Thompson estimate less its standard error,
 * since the best of many estimates tends to be too high.
 */
static double gain_of(const Relocating *job, int candidate)
{
    const int home = job->far->rows[candidate].center;
    double gain = 0, variance = 0, leaving = 0;

    for (int i = 0; i < job->far->count; i++) {
        const RkFarRow *row = &job->far->rows[i];
        const double nearer_by = row->square - square_between(job, candidate, i);

        if (nearer_by <= 0)
            continue;

        const double term = row->estimated_weight * nearer_by / job->cost;

        gain += term;
        variance += term * term * (1 - row->weight / row->estimated_weight);
        leaving += row->center == home ? row->estimated_weight : 0;
    }
    /* The rows that stay gain too, once their center is not pulled toward those that leave. */
    return (gain - sqrt(variance)) / (1 - fmin(leaving / job->clusters->weights[home], 0.5));
}

static void find_gain(int candidate, int, void *argument)
{
    const Relocating *job = argument;

    job->gains[candidate] = gain_of(job, candidate);
}

/* Writes the mean of the far rows that are nearer to this one, which then have nothing to gain. */
static void take_group(const Relocating *job, int candidate, double *center)
{
    const size_t bytes = sizeof(double) * job->space->stride;
    double weight = 0;

    memcpy(center, values_of(job, candidate), bytes);
    for (int i = 0; i < job->far->count; i++) {
        RkFarRow *row = &job->far->rows[i];

        if (square_between(job, candidate, i) >= row->square)
            continue;
        weight += row->estimated_weight;
        job->space->kernels->blend(center, values_of(job, i), weight / row->estimated_weight,
                                   job->space->stride, center);
        row->square = 0;
    }
    if (rk_space_finish_center(job->space, center) == 0)
        memcpy(center, values_of(job, candidate), bytes);
}

/* The far rows that could gain enough, the best first. */
static RkTop rank_candidates(RkArena *arena, Relocating *job)
{
    const int count = job->far->count;
    RkTop candidates = rk_top_create(arena, count);

    rk_pass_each(job->clusters->pass, count, count * rk_judge_cycles(job->space), find_gain, job);
    for (int i = 0; i < count; i++)
        if (job->gains[i] > LEAST_GAIN)
            rk_top_offer(&candidates, (RkRanked){job->gains[i], ~(uint64_t)i, 0, i});
    rk_top_sort(&candidates, rk_arena_host(arena));
    return candidates;
}

static bool pay_with_merges(RkArena *arena, const Relocating *job, const RkTop *candidates)
{
    RkMerging *clusters = job->clusters;
    RkMerge *merges = RK_NEW(arena, RkMerge, candidates->count);
    const int available = rk_cheapest_merges(arena, clusters, candidates->count, merges);
    int used = 0;

    for (int i = 0; i < candidates->count && used < available; i++) {
        const int candidate = candidates->items[i].row;
        const double needed = merges[used].cost / job->cost + LEAST_GAIN;

        rk_poll(rk_arena_host(arena));
        if (job->gains[candidate] <= needed)
            break;
        if (job->far->rows[candidate].square == 0 || gain_of(job, candidate) <= needed)
            continue;
        rk_merge_centers(clusters, merges[used]);
        take_group(job, candidate,
                   clusters->centers + (size_t)merges[used++].gone * job->space->stride);
    }
    return used > 0;
}

bool rk_relocate(RkArena *parent, RkMerging *clusters, double cost, RkFarRows *far)
{
    assert(clusters->count > 1 && far->count > 0 && cost > 0);

    RkArena *arena = rk_arena_child(parent);
    Relocating job = {clusters, clusters->pass->space, cost, far,
                      RK_NEW(arena, double, far->count)};
    const RkTop candidates = rank_candidates(arena, &job);
    const bool moved = candidates.count > 0 && pay_with_merges(arena, &job, &candidates);

    rk_arena_destroy(arena);
    return moved;
}
