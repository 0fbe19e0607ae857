/*
 * choose.c: picks the screen, from estimates of cost and a trial on a few rows.
 */
#include "core/device/devices.h"
#include "core/search/offload.h"

/* Two batches: a trial of each screen costs no more than searching these. */
#define MOST_EXAMPLES 64
/* Setting up any other screen costs about this many cycles. */
#define SETUP_CYCLES 8000
/* And trying some out, about this many. */
#define TRIAL_CYCLES 100000
/* Of all pairs in a run of iterations with a bound for each: those swept, and those taken alone. */
#define SWEPT_SHARE 0.3
#define PAIRED_SHARE 0.04
/* To bring a word of a packed row from main memory. */
#define MEMORY_CYCLES 2.0
/* And what a word adds in each pass, if keeping it sends rows to the file. */
#define SPILL_CYCLES 8.0
/* What a run of iterations is taken to last, in weighing a device against the CPU. */
#define USUAL_PASSES 20

typedef struct Examples {
    RkStore *store;
    double *rows; /* dense */
    double nonzeros;
    double room; /* the memory that is left for each row of the whole store */

    RkSearch *search;
    double judged;
    float radii[MOST_EXAMPLES]; /* the distance from each row to its nearest center */
} Examples;

static void read_examples(RkTile *tile, void *argument)
{
    Examples *examples = argument;

    for (int row = 0; row < tile->rows; row++) {
        memcpy(examples->rows + (size_t)(tile->first_row + row) * tile->space->stride,
               rk_tile_dense(tile, row), sizeof(double) * tile->space->stride);
        examples->nonzeros += (double)rk_tile_row(tile, row)->count / (double)examples->store->rows;
    }
}

/* Evenly spaced rows, at a phase from 0 to 1 within each space. */
static Examples take_examples(RkArena *arena, RkPass *pass, const RkStore *store, int count,
                              double phase)
{
    Examples examples = {.store = rk_store_in_space(arena, &store->space, false),
                         .rows = RK_NEW(arena, double, (size_t)count * store->space.stride)};
    int32_t *rows = RK_NEW(arena, int32_t, count);

    for (int i = 0; i < count; i++)
        rows[i] = (int32_t)((i + phase) / count * (double)store->rows);
    rk_pass_copy_rows(pass, store, rows, NULL, count, examples.store);
    rk_pass_scan(pass, examples.store, read_examples, &examples);
    return examples;
}

static void try_tile(RkTile *tile, void *argument)
{
    Examples *examples = argument;
    RkFinder *finder = rk_finder_open(examples->search, tile);

    for (int first = 0; first < tile->rows; first += RK_BATCH) {
        rk_finder_load_run(finder, first, UINT32_MAX);
        rk_finder_sweep(finder);
        RK_EACH_LANE (lane, finder->batch.wanted)
            examples->radii[tile->first_row + first + lane] = finder->leaders.upper[lane];

        const uint32_t close = rk_finder_close_calls(finder);

        /* A close call also has its row to read, and mispredicts a branch or two. */
        examples->judged += 2 * __builtin_popcount(close);
        rk_finder_mark_within(finder, close, finder->leaders.upper);
        for (int c = 0; c < examples->search->count; c++)
            examples->judged += __builtin_popcount(finder->lanes[c]);
    }
}

/* A bound for each pair repays its byte once a pair costs a few times more than that. */
static bool suits_pair_bounds(const RkScreen *screen, int centers)
{
    const double sweep = rk_sweep_cycles(screen, centers);

    return sweep > 1.9 * centers && sweep > 5 * rk_pair_cycles(screen) &&
           centers <= 64 * screen->space->dims;
}

static double screen_cycles(const RkScreen *screen, int centers, RkUse use)
{
    const double sweep = rk_sweep_cycles(screen, centers);

    if (use != RK_USE_ITERATING)
        return sweep;
    if (!suits_pair_bounds(screen, centers))
        return sweep + MEMORY_CYCLES * screen->words;
    return SWEPT_SHARE * sweep + PAIRED_SHARE * centers * rk_pair_cycles(screen) +
           MEMORY_CYCLES * screen->words;
}

/* Cycles for each row and pass, close calls included. */
static double try_screen(RkArena *parent, Examples *examples, const RkScreen *screen,
                         const double *centers, int count, RkUse use)
{
    RkArena *arena = rk_arena_child(parent);

    examples->search = rk_search_create(arena, screen, centers, count);
    examples->judged = 0;
    rk_pass_scan(screen->pass, examples->store, try_tile, examples);
    rk_arena_destroy(arena);
    return screen_cycles(screen, count, use) +
           2 * examples->judged / (double)examples->store->rows * rk_judge_cycles(screen->space);
}

/* The bytes reach twice as far as most rows lie from their nearest center. */
static float byte_unit(const Examples *examples)
{
    const int count = (int)examples->store->rows;
    float unit = 0;

    for (int i = 0; i < count; i++) {
        int farther = 0;

        for (int j = 0; j < count; j++)
            farther += examples->radii[j] >= examples->radii[i];
        if (farther > count / 16 && examples->radii[i] > unit)
            unit = examples->radii[i];
    }
    return unit < 0x1p40F ? 2 * unit / UINT8_MAX : 0;
}

static void choose_precision(RkArena *arena, Examples *examples, RkScreen *screen,
                             const double *centers, int count, RkUse use)
{
    RkScreen kinds[] = {rk_screen_as(screen, RK_SCREEN_INT16), rk_screen_as(screen, RK_SCREEN_INT8),
                        rk_screen_as(screen, RK_SCREEN_FLOAT32)};
    double least = INFINITY;

    for (int i = 0; i < 3; i++) {
        /* A few probes cannot show that close calls are rare, so the gain must be a clear one. */
        const int fewest_dims = kinds[i].kind == RK_SCREEN_INT8    ? 64
                                : kinds[i].kind == RK_SCREEN_INT16 ? 6
                                                                   : 0;

        if (screen->space->dims < fewest_dims || screen_cycles(&kinds[i], count, use) >= least)
            continue;

        double cycles = try_screen(arena, examples, &kinds[i], centers, count, use);

        if (use == RK_USE_ITERATING && sizeof(uint32_t) * kinds[i].words + count > examples->room)
            cycles += SPILL_CYCLES * kinds[i].words;
        if (cycles < least) {
            least = cycles;
            *screen = kinds[i];
            screen->byte_unit = byte_unit(examples);
        }
    }
}

static bool suits_sparse(RkPass *pass, double nonzeros, int centers)
{
    RkScreen plain = {.space = pass->space, .nonzeros = nonzeros};
    RkScreen sparse = rk_screen_as(&plain, RK_SCREEN_SPARSE);
    RkScreen dense = rk_screen_as(&plain, RK_SCREEN_INT16);

    /* A dense screen also has its packed rows to write and to read. */
    return nonzeros * 2 < pass->space->dims &&
           rk_sweep_cycles(&sparse, centers) < rk_sweep_cycles(&dense, centers) + dense.words;
}

static void offload(RkArena *arena, const Examples *examples, RkScreen *screen,
                    const RkStore *store, int count, RkUse use)
{
    const double cycles =
        screen_cycles(screen, count, use) * (use == RK_USE_ITERATING ? USUAL_PASSES : 1);

    screen->offload = rk_offload_create(arena, screen, store, use, cycles, examples->rows,
                                        (int)examples->store->rows);
}

RkScreen *rk_choose_screen(RkArena *arena, RkPass *pass, const RkStore *store,
                           const double *centers, int count, RkUse use)
{
    const double oracle_cycles = (double)store->rows * count * rk_judge_cycles(pass->space);
    const RkDevices *devices = use == RK_USE_ONCE ? NULL : pass->host->devices;
    const bool has_centers = centers != NULL;

    if (oracle_cycles * (use == RK_USE_ITERATING ? 10 : 1) < SETUP_CYCLES &&
        !(devices && devices->choice.mode == RK_MODE_OPENCL))
        return rk_screen_create(arena, pass, RK_SCREEN_ORACLE, NULL, 0);

    RkArena *trial = rk_arena_child(arena);
    int example_count =
        (int)fmin(fmin(MOST_EXAMPLES, 1 + (double)store->rows / 8), 0x1p19 / pass->space->dims);
    Examples examples = take_examples(trial, pass, store, example_count, 0.73);
    bool sparse = suits_sparse(pass, examples.nonzeros, count);
    RkScreen *screen = rk_screen_create(arena, pass, sparse ? RK_SCREEN_SPARSE : RK_SCREEN_FLOAT32,
                                        examples.rows, example_count);

    const bool worth_trying = oracle_cycles >= TRIAL_CYCLES;

    if (!centers && worth_trying)
        centers = take_examples(trial, pass, store, count, 0.1).rows;
    screen->nonzeros = examples.nonzeros;
    examples.room =
        ((double)pass->host->memory_limit - (double)pass->host->ledger.held) / (double)store->rows;
    if (worth_trying && sparse) {
        try_screen(trial, &examples, screen, centers, count, use);
        screen->byte_unit = byte_unit(&examples);
    } else if (worth_trying) {
        choose_precision(trial, &examples, screen, centers, count, use);
    }
    if (devices)
        offload(arena, &examples, screen, store, count, use);
    rk_arena_destroy(trial);
    /* Without centers there is seeding to come, which needs a bound for every row and center. */
    screen->offloads_all = screen->offload && has_centers;
    /* Bounds that spill are rewritten in every pass, so then they must be smaller than the rows. */
    if (use != RK_USE_ITERATING || screen->offload || !suits_pair_bounds(screen, count) ||
        (count > 4 * pass->space->dims &&
         (double)store->rows * count > (double)pass->host->memory_limit / 2))
        screen->byte_unit = 0;
    if (use == RK_USE_ITERATING && !screen->offloads_all)
        rk_screen_keep_packed(screen, arena, store);
    return screen;
}
