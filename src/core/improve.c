/*
 * improve.c: breathing, after Fritzke ("Breathing k-means").
 *
 * A breath splits some costly clusters, lets the centers settle, and merges as many pairs as will
 * cost least. It is kept if the cost fell; if not, the next breath is shallower. The effort is set
 * by the size of the problem, never by time, so that the result repeats.
 */
#include "core/improve.h"

#include "core/lloyd.h"
#include "core/top.h"
#include "core/transfer.h"

#ifdef TUNE
#include <stdio.h>
#include <stdlib.h>
#define T(name, value) (getenv(name) ? atof(getenv(name)) : (value))
#else
#define T(name, value) (value)
#endif

/* A new center starts this share of the way from the old one to a row of its cluster. */
#define SPLIT_OFFSET 0.01

typedef struct Breathing {
    RkArena *arena;
    RkPass *pass;
    const RkSpace *space;
    const RkScreen *screen;
    const RkStore *sample;
    RkRandom *random;
    int count;
    double *centers; /* with room for the new ones */
    double work_left;
} Breathing;

static double *center_at(const Breathing *job, int center)
{
    return job->centers + (size_t)center * job->space->stride;
}

static RkLloyd *settle(Breathing *job, int count, int max_iter, double tolerance)
{
    RkLloyd *lloyd = rk_lloyd_start(job->arena, job->screen, job->sample, job->centers, count);

    rk_lloyd_iterate(lloyd, max_iter, tolerance);
    job->work_left -=
        (double)job->sample->rows * count * (job->space->dims + 16) * (3 + lloyd->iterations / 4.0);
    return lloyd;
}

typedef struct Drawing {
    RkColumn *placings;
    uint64_t salt;
    RkRanked *drawn; /* by cluster: a row, drawn by its share of the cluster's cost */
} Drawing;

static void draw_tile(RkTile *tile, void *argument)
{
    const Drawing *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const int64_t number = tile->first_row + row;
        const double priority = rk_tile_weight(tile, row) * placings[row].square /
                                rk_hash_fraction(rk_hash_pair((uint64_t)number, job->salt));
        RkRanked *drawn = &job->drawn[placings[row].center];

        if (priority > drawn->score)
            *drawn = (RkRanked){.score = priority, .row = (int32_t)number};
    }
}

/* Adds a center beside each of up to depth costly ones. Returns how many there are then. */
static int breathe_in(Breathing *job, RkLloyd *best, int depth)
{
    RkArena *arena = rk_arena_child(job->arena);
    Drawing drawing = {best->placings, rk_random_bits(job->random),
                       RK_NEW_ZERO(arena, RkRanked, job->count)};
    RkTop costly = rk_top_create(arena, depth);
    int count = job->count;

    memcpy(job->centers, best->centers, sizeof(double) * job->space->stride * count);
    rk_pass_scan(job->pass, job->sample, draw_tile, &drawing);
    for (int c = 0; c < count; c++) {
        /* Some chance, so that a failed breath is not simply taken again. */
        double score =
            rk_tally_cost(best->tally, c) * (T("LUCK", 0) + rk_random_fraction(job->random));

        if (drawing.drawn[c].score > 0)
            rk_top_offer(&costly, (RkRanked){.score = score, .tie = (uint64_t)c, .row = c});
    }
    for (int i = 0; i < costly.count; i++) {
        int row;
        const int cluster = costly.items[i].row;
        RkTile *tile = rk_pass_seek(job->pass, job->sample, drawing.drawn[cluster].row, &row);
        const double *toward = rk_tile_dense(tile, row), *old = center_at(job, cluster);
        double *added = center_at(job, count);

        for (int j = 0; j < job->space->stride; j++)
            added[j] = old[j] + SPLIT_OFFSET * (toward[j] - old[j]);
        count += rk_space_finish_center(job->space, added) > 0;
    }
    rk_arena_destroy(arena);
    return count;
}

typedef struct Merging {
    const Breathing *job;
    int count;
    double *weights;
    RkRanked *merges; /* by center: minus the least that merging it costs, and with which */
} Merging;

static void find_partner(int center, int thread, void *argument)
{
    const Merging *merging = argument;
    const Breathing *job = merging->job;
    const double weight = merging->weights[center];
    RkRanked best = {.score = -INFINITY, .tie = (uint64_t)center, .row = center == 0};

    (void)thread;
    for (int other = 0; other < merging->count; other++) {
        const double both = weight + merging->weights[other];
        const double cost = (both > 0 ? weight * (merging->weights[other] / both) : 0) *
                            rk_judge(job->space, center_at(job, center), center_at(job, other));

        if (other != center && -cost > best.score) {
            best.score = -cost;
            best.row = other;
        }
    }
    merging->merges[center] = best;
}

static void merge(const Merging *merging, int gone, int kept)
{
    const Breathing *job = merging->job;
    const double both = merging->weights[gone] + merging->weights[kept];
    const double share = both > 0 ? merging->weights[gone] / both : 0;
    double *mean = center_at(job, gone), *center = center_at(job, kept);

    for (int j = 0; j < job->space->stride; j++)
        mean[j] = center[j] + share * (mean[j] - center[j]);
    if (rk_space_finish_center(job->space, mean) > 0)
        memcpy(center, mean, sizeof(double) * job->space->stride);
    merging->weights[kept] = both;
    merging->weights[gone] = -1;
}

/* Merges the cheapest pairs, by Ward's measure, that share no center. */
static void merge_round(Merging *merging, RkArena *arena)
{
    const Breathing *job = merging->job;
    RkTop order = rk_top_create(arena, merging->count);
    bool *used = RK_NEW_ZERO(arena, bool, merging->count);
    const int surplus = merging->count - job->count;
    int left = 0;

    rk_pass_each(job->pass, merging->count, merging->count * rk_judge_cycles(job->space),
                 find_partner, merging);
    for (int c = 0; c < merging->count; c++)
        rk_top_offer(&order, merging->merges[c]);
    rk_top_sort(&order, job->pass->host);
    /* Each pair comes up twice. Past those, a second round finds better ones. */
    for (int i = 0, merged = 0; i < 2 * surplus && i < order.count && merged < surplus; i++) {
        const int center = (int)order.items[i].tie, partner = order.items[i].row;

        if (used[center] || used[partner])
            continue;
        used[center] = used[partner] = true;
        merge(merging, center, partner);
        merged++;
    }
    for (int c = 0; c < merging->count; c++) {
        if (merging->weights[c] < 0)
            continue;
        memmove(center_at(job, left), center_at(job, c), sizeof(double) * job->space->stride);
        merging->weights[left++] = merging->weights[c];
    }
    merging->count = left;
}

static void breathe_out(Breathing *job, RkLloyd *full)
{
    Merging merging = {job, full->count, RK_NEW(full->arena, double, full->count),
                       RK_NEW(full->arena, RkRanked, full->count)};

    memcpy(job->centers, full->centers, sizeof(double) * job->space->stride * full->count);
    for (int c = 0; c < full->count; c++)
        merging.weights[c] = rk_tally_weight(full->tally, c);
    while (merging.count > job->count) {
        job->work_left -= 10.0 * merging.count * merging.count * (job->space->dims + 16);
        merge_round(&merging, full->arena);
    }
}

/* From the job's centers to a local optimum. */
static RkLloyd *descend(Breathing *job, double tolerance)
{
    RkLloyd *lloyd = settle(job, job->count, T("ITER", 20), tolerance);
    const double rows = (double)job->sample->rows;

    if (rows > 32.0 * job->count || rows * job->count * (job->space->dims + 16) > 1e6 ||
        !rk_transfer_rows(lloyd, job->centers))
        return lloyd;
    rk_lloyd_end(lloyd);
    return settle(job, job->count, 1, 0);
}

static double measure(RkLloyd *lloyd)
{
    rk_lloyd_placings(lloyd);
    return rk_tally_total_cost(lloyd->tally);
}

void rk_improve(RkArena *parent, const RkScreen *screen, const RkStore *sample, int count,
                RkRandom *random, double *centers)
{
    if (count == 1 || count >= sample->rows)
        return;

    const size_t bytes = sizeof(double) * screen->space->stride * count;
    const double tolerance = T("TOL", 1e-3), gain = T("GAIN", 1e-4);
    int depth = (int)fmin(T("D0", 3) + count / T("DK", 8), count - 1);
    int patience = (int)fmin(1 + (double)count * count * count / T("PK", 16),
                             fmin(32, 4 + 10000.0 / sample->rows));
    Breathing job = {
        rk_arena_child(parent), screen->pass, screen->space, screen, sample, random, count, NULL,
        T("WORK", 1e11)};

    job.centers = RK_NEW(job.arena, double, (size_t)(count + depth) * screen->space->stride);
    memcpy(job.centers, centers, bytes);

    RkLloyd *best = descend(&job, tolerance);
    double least = measure(best);

    for (int failures = 0; failures < patience && job.work_left > 0 && least > 0;) {
        RkLloyd *full = settle(&job, breathe_in(&job, best, depth), T("ITERIN", 5), tolerance);

        breathe_out(&job, full);
        rk_lloyd_end(full);

        RkLloyd *tried = descend(&job, tolerance);
        const double cost = measure(tried);

#ifdef TUNE
        if (getenv("V"))
            printf("depth %d: %g -> %g its %d left %g\n", depth, least, cost / least,
                   tried->iterations, job.work_left);
#endif
        if (cost >= least * (1 - gain)) {
            failures += depth <= T("DMIN", 4);
            depth -= depth > T("DMIN", 4) ? (depth + 2) / 3 : 0;
        }
        rk_lloyd_end(cost < least ? best : tried);
        best = cost < least ? tried : best;
        least = fmin(least, cost);
    }
    memcpy(centers, best->centers, bytes);
    rk_arena_destroy(job.arena);
}
