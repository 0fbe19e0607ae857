/*
 * improve.c: breathing, after Fritzke ("Breathing k-means").
 *
 * A breath splits some costly clusters, runs a few iterations, and merges as many pairs as will
 * cost least. It is kept if the cost fell; if not, the next breath is shallower. The effort is set
 * by the size of the problem, never by time, so that the result repeats.
 */
#include "core/kmeans/improve.h"

#include "core/base/top.h"
#include "core/kmeans/lloyd.h"
#include "core/kmeans/merging.h"
#include "core/kmeans/transfer.h"

/* A new center starts this share of the way from the old one to a row of its cluster. */
#define SPLIT_OFFSET 0.01
#define SHALLOWEST 4
/* These iterations can stop early, since iterations on all rows follow. */
#define TOLERANCE 1e-3
#define ITERATIONS 20
#define ITERATIONS_WHILE_FULL 5
/* A breath that gains less than this share of the cost has failed. */
#define LEAST_GAIN 1e-4
/* So has one that moves the centers by less, in weighted squares. */
#define LEAST_SHIFT 1e-3
/* A cluster stands apart if other centers are this many times farther off than any of its rows. */
#define APART 2
/* A breath that leads back to an optimum of poor prospects counts as this many failures. */
#define FUTILE_BREATH 3
/* Merging several pairs at once can take a costly one, which matters most among few centers. */
#define MOST_MERGED_IN_TURN 32
/* In products of two values: the work of this many searches of all rows, but at least that much. */
#define WORK_IN_SEARCHES 12
#define LEAST_WORK 1e11

typedef struct Breathing {
    RkArena *arena;
    RkPass *pass;
    const RkSpace *space;
    const RkScreen *screen;
    const RkStore *sample;
    RkRandom *random;
    int count;
    double *centers;   /* with room for the new ones */
    int32_t *families; /* by center: the old one that it is, or was added beside */
    double work_left;
    RkColumn *spare_assignments;
    RkPartition *partition; /* for Hartigan's moves; NULL if they are not worth making */
    RkPreview *preview;
} Breathing;

/* What is kept of a local optimum. Its run is not, since that takes many times the memory. */
typedef struct Optimum {
    double cost;
    double *centers;
    double *costs, *weights, *largest; /* by cluster; the last is its farthest row's square */
    RkColumn *assignments;
} Optimum;

static double *center_at(const Breathing *job, int center)
{
    return job->centers + (size_t)center * job->space->stride;
}

static RkLloyd *run_lloyd(Breathing *job, const Optimum *best, int count, int max_iter,
                          double tolerance)
{
    RkLloyd *lloyd = rk_lloyd_start(job->arena, job->screen, job->sample, job->centers, count);

    lloyd->rough_cost = isfinite(best->cost) ? best->cost : 0;
    rk_lloyd_iterate(lloyd, max_iter, tolerance);
    job->work_left -=
        (double)job->sample->rows * count * (job->space->dims + 16) * (3 + lloyd->iterations / 4.0);
    return lloyd;
}

typedef struct Drawing {
    RkColumn *assignments;
    uint64_t salt;
    RkRanked *drawn; /* by cluster: a row, drawn by its share of the cluster's cost */
} Drawing;

static void draw_tile(RkTile *tile, void *argument)
{
    const Drawing *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const int64_t number = tile->first_row + row;
        const double priority = rk_tile_weight(tile, row) * assignments[row].square /
                                rk_hash_fraction(rk_hash_pair((uint64_t)number, job->salt));
        RkRanked *drawn = &job->drawn[assignments[row].center];

        if (priority > drawn->score)
            *drawn = (RkRanked){.score = priority, .row = (int32_t)number};
    }
}

/* Adds a center beside each of up to depth costly ones. Returns how many there are then. */
static int breathe_in(Breathing *job, const Optimum *best, int depth)
{
    RkArena *arena = rk_arena_child(job->arena);
    Drawing drawing = {best->assignments, rk_random_bits(job->random),
                       RK_NEW_ZERO(arena, RkRanked, job->count)};
    RkTop costly = rk_top_create(arena, depth);
    int count = job->count;

    rk_copy(job->pass->host, job->centers, best->centers,
            sizeof(double) * job->space->stride * count);
    rk_pass_scan(job->pass, job->sample, draw_tile, &drawing);
    for (int c = 0; c < count; c++) {
        /* Some chance, so that a failed breath is not simply taken again. */
        const double score = best->costs[c] * rk_random_fraction(job->random);

        job->families[c] = c;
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
        job->families[count] = cluster;
        count += rk_space_finish_center(job->space, added) > 0;
    }
    rk_arena_destroy(arena);
    return count;
}

/* Returns false if the centers are back where they were, and so would lead to the same optimum. */
static bool breathe_out(Breathing *job, const Optimum *best, RkLloyd *full)
{
    RkMerging merging = {job->pass, full->count, job->centers,
                         RK_NEW(full->arena, double, full->count), job->families};
    double shift = 0;

    rk_copy(job->pass->host, job->centers, full->centers,
            sizeof(double) * job->space->stride * full->count);
    for (int c = 0; c < full->count; c++)
        merging.weights[c] = rk_tally_weight(full->tally, c);
    while (merging.count > job->count) {
        job->work_left -= 10.0 * merging.count * merging.count * (job->space->dims + 16);
        rk_merge_pairs(full->arena, &merging,
                       job->count <= MOST_MERGED_IN_TURN ? 1 : merging.count - job->count);
    }
    for (int c = 0; c < job->count; c++)
        shift += merging.weights[c] *
                 rk_judge(job->space, center_at(job, c),
                          best->centers + (size_t)job->families[c] * job->space->stride);
    return shift > LEAST_SHIFT * best->cost;
}

typedef enum Prospect { HOPELESS, POOR, FAIR } Prospect;

/*
 * No split gains more than its cluster costs, so it cannot pay for a merge that costs more. But a
 * part of a cluster is cheaper to merge than the whole, unless the clusters stand apart.
 */
static Prospect prospect_of(const Breathing *job, const Optimum *best)
{
    const size_t stride = job->space->stride;
    Prospect prospect = HOPELESS;
    double costliest = 0;

    for (int c = 0; c < job->count; c++)
        costliest = fmax(costliest, best->costs[c]);
    for (int one = 1; one < job->count && costliest > 0; one++) {
        rk_poll(job->pass->host);
        for (int other = 0; other < one; other++) {
            const double square =
                rk_judge(job->space, best->centers + stride * one, best->centers + stride * other);

            if (rk_merging_cost(best->weights[one], best->weights[other], square) <= costliest)
                return FAIR;
            if (square <= APART * APART * fmax(best->largest[one], best->largest[other]))
                prospect = POOR;
        }
    }
    return prospect;
}

/* Whether Hartigan's moves lead away from the run's centers, to those that the job then has. */
static bool transfers_rows(Breathing *job, const RkLloyd *lloyd)
{
    memcpy(job->centers, lloyd->centers, sizeof(double) * job->space->stride * job->count);
    return rk_transfer_rows(job->partition, job->centers) && job->partition->has_moved;
}

/* From the job's centers to a local optimum, which it keeps if it is better. Returns its cost. */
static double descend(Breathing *job, Optimum *best)
{
    RkLloyd *lloyd = run_lloyd(job, best, job->count, ITERATIONS, TOLERANCE);

    if (job->partition && transfers_rows(job, lloyd)) {
        rk_lloyd_end(lloyd);
        lloyd = run_lloyd(job, best, job->count, 1, 0);
    }

    RkColumn *assignments = job->spare_assignments;
    const double cost = rk_lloyd_measure(lloyd, assignments);

    if (cost < best->cost) {
        job->spare_assignments = best->assignments;
        best->assignments = assignments;
        best->cost = cost;
        rk_copy(job->pass->host, best->centers, lloyd->centers,
                sizeof(double) * job->space->stride * job->count);
        for (int c = 0; c < job->count; c++) {
            best->costs[c] = rk_costs_sum(lloyd->costs, c);
            best->weights[c] = rk_tally_weight(lloyd->tally, c);
            best->largest[c] = rk_costs_largest(lloyd->costs, c);
        }
        rk_preview_estimate(job->preview, lloyd->tally, best->centers, job->count, cost);
    }
    rk_lloyd_end(lloyd);
    return cost;
}

static double breathe(Breathing *job, Optimum *best, int depth)
{
    RkLloyd *full =
        run_lloyd(job, best, breathe_in(job, best, depth), ITERATIONS_WHILE_FULL, TOLERANCE);
    const bool goes_on = !rk_is_finishing(job->pass->observer) && breathe_out(job, best, full);

    rk_lloyd_end(full);
    return goes_on ? descend(job, best) : INFINITY;
}

/*
 * How many of the shallowest breaths may fail. Few rows are cheap. But few centers have few optima,
 * and the tiniest fits come by the thousand.
 */
static int patience(int count, int64_t rows)
{
    const double affordable = fmin(32, 4 + 10000 / (double)rows);

    return (int)fmin(1 + (double)count * count * count / 16 + floor((double)rows / 64), affordable);
}

void rk_improve(RkArena *parent, const RkScreen *screen, const RkStore *sample, int64_t all_rows,
                int count, RkRandom *random, double *centers, RkPreview *preview)
{
    const size_t stride = screen->space->stride;
    int depth = (int)fmin(3 + count / 8.0, count - 1);
    RkArena *arena = rk_arena_child(parent);
    Breathing job = {.arena = arena,
                     .pass = screen->pass,
                     .space = screen->space,
                     .screen = screen,
                     .sample = sample,
                     .random = random,
                     .count = count,
                     .centers = RK_NEW(arena, double, (count + depth) * stride),
                     .families = RK_NEW(arena, int32_t, count + depth),
                     .work_left = fmax(LEAST_WORK, WORK_IN_SEARCHES * (double)all_rows * count *
                                                       screen->space->dims),
                     .spare_assignments = rk_assignments_create(arena, screen->pass, sample),
                     .preview = preview};
    RkObserver *observer = job.pass->observer;
    const double work = job.work_left;
    const int most_failures = patience(count, sample->rows);
    Optimum best = {.cost = INFINITY,
                    .centers = centers,
                    .costs = RK_NEW(arena, double, count),
                    .weights = RK_NEW(arena, double, count),
                    .largest = RK_NEW(arena, double, count),
                    .assignments = rk_assignments_create(arena, screen->pass, sample)};

    /* Single moves matter only in small clusters, and are affordable only in small samples. */
    if ((double)sample->rows <= 32.0 * count && rk_sweep_work(sample, count) <= 1e6)
        job.partition = rk_partition_create(arena, job.pass, sample, count);
    rk_copy(job.pass->host, job.centers, centers, sizeof(double) * stride * count);
    descend(&job, &best);
    for (int failures = most_failures;
         failures > 0 && job.work_left > 0 && !rk_is_finishing(observer);) {
        const Prospect prospect = prospect_of(&job, &best);
        const double goal = best.cost * (1 - LEAST_GAIN);

        if (prospect == HOPELESS)
            break;
        RK_REPORT(observer, share,
                  1 - fmin(job.work_left / work, (double)failures / most_failures));

        const double cost = breathe(&job, &best, depth);

        if (cost < goal)
            continue;
        if (depth > SHALLOWEST)
            depth -= (depth + 2) / 3;
        else
            failures -= prospect == POOR && isinf(cost) ? FUTILE_BREATH : 1;
    }
    rk_arena_destroy(arena);
}
