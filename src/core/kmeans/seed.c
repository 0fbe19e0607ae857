/*
 * seed.c: adds centers one at a time, keeping each row's distance to the nearest so far.
 *
 * Seeding by cost is the greedy form of Arthur and Vassilvitskii's "k-means++: The Advantages of
 * Careful Seeding".
 *
 * A sample's order is canonical, so plain sums in that order are repeatable.
 */
#include "core/kmeans/seed.h"

#include "core/search/search.h"

/* Rows that are tried for each center. Each has one bit of a row's byte. */
#define MOST_TRIALS 8
/* Costs are summed for so many rows at a time, so that a draw skips whole chunks. */
#define CHUNK 64

typedef struct Seeding {
    RkArena *arena;
    RkPass *pass;
    const RkStore *sample;
    int rows, chunks;
    double resolution;

    double *weights;
    double *squares; /* to the nearest center; 0 for a row that is not distinct from it */
    float *radii;    /* the same on the screen */
    double *chunk_costs;

    int trials;
    double *trial_rows;
    RkSearch *search;
    uint8_t *nearer;       /* by row: a bit for each trial that beats its square */
    double *trial_squares; /* [trial][row], where that bit is set */
} Seeding;

static void read_weights(RkTile *tile, void *argument)
{
    const Seeding *job = argument;

    for (int row = 0; row < tile->rows && tile->first_row + row < job->rows; row++) {
        job->weights[tile->first_row + row] = rk_tile_weight(tile, row);
        job->squares[tile->first_row + row] = INFINITY;
        job->radii[tile->first_row + row] = INFINITY;
    }
}

static Seeding start(RkArena *parent, const RkScreen *screen, const RkStore *sample, int rows,
                     int trials)
{
    RkArena *arena = rk_arena_child(parent);
    const int padded = rk_round_up(rows, CHUNK);
    Seeding job = {.arena = arena,
                   .pass = screen->pass,
                   .sample = sample,
                   .rows = rows,
                   .chunks = padded / CHUNK,
                   .resolution = rk_space_resolution(screen->space),
                   .weights = RK_NEW_ZERO(arena, double, padded),
                   .squares = RK_NEW_ZERO(arena, double, padded),
                   .radii = RK_NEW(arena, float, padded),
                   .chunk_costs = RK_NEW_ZERO(arena, double, padded / CHUNK),
                   .trials = trials,
                   .trial_rows = RK_NEW_ZERO(arena, double, (size_t)trials * screen->space->stride),
                   .nearer = RK_NEW_ZERO(arena, uint8_t, padded),
                   .trial_squares = RK_NEW(arena, double, (size_t)rows * trials)};

    job.search = rk_search_create(arena, screen, job.trial_rows, trials);
    rk_pass_scan(job.pass, sample, read_weights, &job);
    return job;
}

static void try_tile(RkTile *tile, void *argument)
{
    const Seeding *job = argument;
    RkFinder *finder = rk_finder_open(job->search, tile);

    for (int first = 0; first < tile->rows && tile->first_row + first < job->rows;
         first += RK_BATCH) {
        const size_t base = (size_t)tile->first_row + first;
        uint32_t open = 0;

        rk_finder_load_run(finder, first, rk_first_lanes(job->rows - (int)base));
        rk_finder_sweep(finder);
        rk_finder_mark_within(finder, finder->batch.wanted, job->radii + base);
        for (int trial = 0; trial < job->trials; trial++)
            open |= finder->lanes[trial];
        RK_EACH_LANE (lane, open) {
            for (int trial = 0; trial < job->trials; trial++) {
                if (!(finder->lanes[trial] >> lane & 1))
                    continue;

                double square = rk_judge(tile->space, rk_tile_dense(tile, first + (int)lane),
                                         rk_search_center(job->search, trial));

                square = square < RK_MAX_SQUARE ? square : RK_MAX_SQUARE;
                if (square < job->squares[base + lane]) {
                    job->nearer[base + lane] |= (uint8_t)(1 << trial);
                    job->trial_squares[trial * (size_t)job->rows + base + lane] = square;
                }
            }
        }
    }
}

static bool is_untouched(const Seeding *job, int chunk)
{
    static const uint8_t none[CHUNK];

    return memcmp(job->nearer + (size_t)chunk * CHUNK, none, CHUNK) == 0;
}

static int best_trial(const Seeding *job)
{
    double gains[MOST_TRIALS] = {};
    int best = 0;

    for (int chunk = 0; job->trials > 1 && chunk < job->chunks; chunk++) {
        if (is_untouched(job, chunk))
            continue;
        for (int row = chunk * CHUNK; row < (chunk + 1) * CHUNK; row++)
            RK_EACH_LANE (trial, job->nearer[row])
                gains[trial] +=
                    job->weights[row] *
                    (job->squares[row] - job->trial_squares[trial * (size_t)job->rows + row]);
    }
    for (int trial = 1; trial < job->trials; trial++)
        best = gains[trial] > gains[best] ? trial : best;
    return best;
}

static void accept(Seeding *job, int trial)
{
    for (int chunk = 0; chunk < job->chunks; chunk++) {
        double cost = 0;

        if (is_untouched(job, chunk))
            continue;
        for (int row = chunk * CHUNK; row < (chunk + 1) * CHUNK; row++) {
            if (job->nearer[row] >> trial & 1) {
                const double square = job->trial_squares[trial * (size_t)job->rows + row];

                job->squares[row] = square > job->resolution ? square : 0;
                job->radii[row] = rk_search_at_least(job->search, square);
            }
            job->nearer[row] = 0;
            cost += job->weights[row] * job->squares[row];
        }
        job->chunk_costs[chunk] = cost;
    }
}

/* Makes the best of these rows a center. */
static void add_center(Seeding *job, const int *rows, int trials, double *center)
{
    const size_t stride = job->pass->space->stride;

    job->trials = trials;
    for (int trial = 0; trial < trials; trial++) {
        int row;
        RkTile *tile = rk_pass_seek(job->pass, job->sample, rows[trial], &row);

        memcpy(job->trial_rows + stride * trial, rk_tile_dense(tile, row), sizeof(double) * stride);
        rk_search_repack(job->search, trial, 0);
    }
    rk_search_ready(job->search);
    rk_pass_run(job->pass, job->sample, try_tile, job);

    const int best = best_trial(job);

    accept(job, best);
    memcpy(center, job->trial_rows + stride * best, sizeof(double) * stride);
}

/* Takes no pass, so it passes over only exact copies. Other twins end as empty clusters. */
static int add_in_haste(Seeding *job, int found, int count, double *centers)
{
    const size_t stride = job->pass->space->stride, places = 2 * (size_t)count;
    uint64_t *taken = RK_NEW_ZERO(job->arena, uint64_t, places);

    for (int number = 0; number < job->rows && found < count; number++) {
        if (job->squares[number] == 0)
            continue;

        int row;
        RkTile *tile = rk_pass_seek(job->pass, job->sample, number, &row);
        const uint64_t hash = rk_hash_row(tile, row) | 1;
        size_t at = hash % places;

        while (taken[at] != 0 && taken[at] != hash)
            at = (at + 1) % places;
        if (taken[at] == 0)
            memcpy(centers + stride * found++, rk_tile_dense(tile, row), sizeof(double) * stride);
        taken[at] = hash;
    }
    return found;
}

/* Reports how far seeding is. Returns whether to go on at the usual pace. */
static bool goes_on(const Seeding *job, int found, int count)
{
    RkObserver *observer = job->pass->observer;

    RK_REPORT(observer, share, (double)found / count);
    return found < count && !rk_is_finishing(observer);
}

static int end(Seeding *job, int found, int count, double *centers)
{
    if (found < count && rk_is_finishing(job->pass->observer))
        found = add_in_haste(job, found, count, centers);
    rk_arena_destroy(job->arena);
    return found;
}

int rk_seed_at_random(RkArena *parent, const RkScreen *screen, const RkStore *sample, int count,
                      double *centers)
{
    Seeding job = start(parent, screen, sample, (int)sample->rows, 1);
    int found = 0;

    for (int row = 0; row < job.rows && goes_on(&job, found, count); row++)
        if (job.squares[row] > 0)
            add_center(&job, &row, 1, centers + (size_t)screen->space->stride * found++);
    return end(&job, found, count, centers);
}

/* The first item at which the running sum passes *left, or the last that is not zero. */
static int find_share(const double *values, const double *weights, int count, double *left)
{
    int last = 0;

    for (int i = 0; i < count; i++) {
        const double share = weights ? values[i] * weights[i] : values[i];

        if (*left < share)
            return i;
        *left -= share;
        last = share > 0 ? i : last;
    }
    return last;
}

int rk_seed_by_cost(RkArena *parent, const RkScreen *screen, const RkStore *sample, int rows,
                    int count, RkRandom *random, double *centers)
{
    const int trials = (int)fmin(2 + 0.75 * ilogb(count), MOST_TRIALS);
    Seeding job =
        start(parent, screen, sample, rows < sample->rows ? rows : (int)sample->rows, trials);
    int drawn[MOST_TRIALS] = {}, found = 1;

    add_center(&job, drawn, 1, centers);
    for (; goes_on(&job, found, count); found++) {
        double cost = 0;

        for (int chunk = 0; chunk < job.chunks; chunk++)
            cost += job.chunk_costs[chunk];
        if (cost == 0)
            break;
        for (int trial = 0; trial < trials; trial++) {
            double left = rk_random_fraction(random) * cost;
            const int first = CHUNK * find_share(job.chunk_costs, NULL, job.chunks, &left);

            drawn[trial] =
                first + find_share(job.squares + first, job.weights + first, CHUNK, &left);
        }
        add_center(&job, drawn, trials, centers + (size_t)screen->space->stride * found);
    }
    return end(&job, found, count, centers);
}
