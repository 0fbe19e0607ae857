/*
 * test_screens.c: checks, and times, every screen under every instruction set against the oracle.
 */
#include <time.h>

#include "core/index/centers.h"
#include "core/kmeans/lloyd.h"
#include "core/pass/standardize.h"
#include "support.h"

static const char *const kind_names[] = {"float32", "int16", "int8", "sparse", "oracle"};

typedef struct Bench {
    TestHost test;
    RkArena *arena;
    RkStore *store;
    RkPass *pass;
    double *centers;
    int count;
} Bench;

/* The centers are rows, some nudged, so that there are ties and near ties. False without rows. */
static bool open_bench(Bench *bench, const Table *table, const RkKernels *kernels, int count,
                       RkRandom random)
{
    bench->test = test_host(1, (size_t)1 << 30);
    bench->arena = rk_arena_create(&bench->test.host, NULL);
    bench->store = store_table(bench->arena, table, kernels);
    bench->count = count;
    if (bench->store->largest_weight == 0) {
        finish(&bench->test, bench->arena);
        return false;
    }

    RkSpace *space = &bench->store->space;

    bench->pass = rk_pass_create(bench->arena, space, 1);
    rk_space_scale(space, bench->arena,
                   table->options.standardize
                       ? rk_column_deviations(bench->arena, bench->pass, bench->store)
                       : NULL,
                   bench->store->tiny);
    bench->centers = RK_NEW(bench->arena, double, (size_t)count * space->stride);
    for (int c = 0; c < count; c++) {
        int row;
        RkTile *tile = rk_pass_seek(bench->pass, bench->store,
                                    random_below(&random, (int)bench->store->rows), &row);
        double *center = bench->centers + (size_t)c * space->stride;

        memcpy(center, rk_tile_dense(tile, row), sizeof(double) * space->stride);
        if (!space->metric->is_angular)
            center[0] *= 1 + ldexp(1, -random_below(&random, 100));
    }
    return true;
}

static RkScreen *make_screen(Bench *bench, RkScreenKind kind, int examples)
{
    return rk_screen_create(bench->arena, bench->pass, kind, bench->centers, examples);
}

static double scaled_square(RkFinder *finder, int lane, int center)
{
    const double scale = finder->search->screen->scale;

    return rk_judge(finder->tile->space, rk_tile_dense(finder->tile, finder->rows[lane]),
                    rk_search_center(finder->search, center)) *
           scale * scale;
}

static void check_lane(RkFinder *finder, int lane)
{
    const RkSearch *search = finder->search;
    const bool has_pairs = isfinite(rk_pair_cycles(search->screen));
    /* A row too long to pack has no upper bounds, but must keep every center. */
    const bool too_long = ((const RkRowHead *)finder->batch.heads[lane])->square < -1;
    const double upper = finder->leaders.upper[lane], lower = finder->leaders.lower[lane];

    for (int c = 0; has_pairs && c < search->count; c++)
        finder->pairs[c] = (RkPair){(uint32_t)lane, (uint32_t)c};
    if (has_pairs)
        rk_finder_bound_pairs(finder, 0, search->count);
    for (int c = 0; c < search->count; c++) {
        const double square = scaled_square(finder, lane, c), ceiling = too_long ? 0 : square;

        CHECK(finder->lower_bounds[c * RK_BATCH + lane] <= ceiling);
        if (c == finder->leaders.center[lane])
            CHECK(too_long || upper * upper >= square);
        else
            CHECK(lower * lower <= ceiling);
        if (has_pairs)
            CHECK(finder->pair_lower_bounds[c] <= ceiling &&
                  (too_long || finder->pair_upper_bounds[c] >= square));
    }
}

static void check_tile(RkTile *tile, void *search)
{
    RkFinder *finder = rk_finder_open(search, tile);

    for (int first = 0; first < tile->rows; first += RK_BATCH) {
        rk_finder_load_run(finder, first,
                           first % 64 ? (uint32_t)rk_hash_pair(0, first) | 1 : UINT32_MAX);
        rk_finder_sweep(finder);
        RK_EACH_LANE (lane, finder->batch.wanted)
            check_lane(finder, (int)lane);
    }
}

static void load_last_row(RkTile *tile, void *search)
{
    rk_finder_load_run(rk_finder_open(search, tile), tile->rows - 1, 1);
}

static void check_bounds(Bench *bench, RkScreenKind kind, RkRandom *random)
{
    RkScreen *screen = make_screen(bench, kind, 1 + random_below(random, bench->count));

    if (random_below(random, 2))
        rk_screen_keep_packed(screen, bench->arena, bench->store);

    RkSearch *search = rk_search_create(bench->arena, screen, bench->centers, bench->count);

    /* The search that packs a tile has to pack the rows that it does not want, too. */
    if (screen->packed && random_below(random, 2))
        rk_pass_scan(bench->pass, bench->store, load_last_row, search);
    rk_pass_scan(bench->pass, bench->store, check_tile, search);
}

static void for_each_screen(int cases, int most_rows,
                            void (*check)(Bench *, RkScreenKind, RkRandom *))
{
    const RkKernels *tables[MOST_TABLES];
    const int table_count = all_tables(tables, true);

    for (int i = 0; i < cases; i++) {
        RkRandom random = {rk_hash_pair(test_seed, (uint64_t)i), 0};
        Table table = random_table(&random, most_rows, i % 20 ? 200 : 1500);
        const int count = 1 + random_below(&random, i % 8 ? 20 : 140);
        Bench bench;

        for (int t = 0; t < table_count && open_bench(&bench, &table, tables[t], count, random);
             t++) {
            for (RkScreenKind kind = 0; kind < RK_SCREEN_ORACLE; kind++) {
                (void)snprintf(check_context, sizeof check_context,
                               "case %d, %d x %d, k %d, %s, %s", i, table.rows, table.dims, count,
                               tables[t]->name, kind_names[kind]);
                check(&bench, kind, &random);
            }
            finish(&bench.test, bench.arena);
        }
        free_table(&table);
    }
}

void test_screen_bounds(void)
{
    for_each_screen(200, 100, check_bounds);
}

static void compare_labels(RkTile *tile, void *argument)
{
    RkLloyd **runs = argument;

    CHECK(memcmp(rk_tracker_labels(runs[0]->tracker, tile),
                 rk_tracker_labels(runs[1]->tracker, tile), sizeof(int32_t) * tile->rows) == 0);
}

static void check_iterations(Bench *bench, RkScreenKind kind, RkRandom *random)
{
    RkScreen *screens[] = {make_screen(bench, kind, bench->count),
                           make_screen(bench, RK_SCREEN_ORACLE, 0)};
    RkLloyd *runs[2];

    rk_screen_keep_packed(screens[0], bench->arena, bench->store);
    if (isfinite(rk_pair_cycles(screens[0])) && random_below(random, 4))
        screens[0]->byte_unit = ldexpf(1, -4 - random_below(random, 6));
    for (int i = 0; i < 2; i++)
        runs[i] =
            rk_lloyd_start(bench->arena, screens[i], bench->store, bench->centers, bench->count);
    for (int iteration = 0; iteration < 8; iteration++) {
        rk_pass_scan(bench->pass, bench->store, compare_labels, runs);
        for (int i = 0; i < 2; i++)
            rk_lloyd_iterate(runs[i], 1, 0);
    }
}

void test_screen_labels(void)
{
    for_each_screen(80, 300, check_iterations);
}

static void label_tile(RkTile *tile, void *search)
{
    RkFinder *finder = rk_finder_open(search, tile);

    for (int first = 0; first < tile->rows; first += RK_BATCH) {
        rk_finder_load_run(finder, first, UINT32_MAX);
        rk_finder_nearest(finder);
    }
}

static double nanoseconds_per_row(Bench *bench, RkScreenKind kind)
{
    RkScreen *screen = make_screen(bench, kind, bench->count);
    double least = INFINITY;

    rk_screen_keep_packed(screen, bench->arena, bench->store);

    RkSearch *search = rk_search_create(bench->arena, screen, bench->centers, bench->count);

    if (kind != RK_SCREEN_ORACLE)
        rk_pass_scan(bench->pass, bench->store, check_tile, search);
    for (int repeat = 0; repeat < 5; repeat++) {
        clock_t start = clock();

        rk_pass_scan(bench->pass, bench->store, label_tile, search);
        least = fmin(least, (double)(clock() - start));
    }
    return least * 1e9 / CLOCKS_PER_SEC / (double)bench->store->rows;
}

void time_screens(void)
{
    static const struct {
        int rows, dims, centers, nonzeros;
    } shapes[] = {
        {20000, 2, 256, 2}, {20000, 20, 40, 20}, {4000, 450, 40, 75}, {512, 768, 1024, 768}};
    const RkKernels *tables[MOST_TABLES];
    const int table_count = all_tables(tables, false);
    RkRandom random = {0, 0};

    printf("Nanoseconds to find one row's nearest center, with no bounds, on one thread\n");
    for (int s = 0; s < COUNT(shapes); s++) {
        Table table = {.rows = shapes[s].rows, .dims = shapes[s].dims};
        Bench bench;

        table.values = calloc((size_t)table.rows * table.dims, sizeof(double));
        for (size_t i = 0; i < (size_t)table.rows * table.dims; i++)
            if (random_below(&random, table.dims) < shapes[s].nonzeros)
                table.values[i] = (float)(random_normal(&random) / sqrt(1.0 + i % table.dims));
        for (int t = 0;
             t < table_count && open_bench(&bench, &table, tables[t], shapes[s].centers, random);
             t++) {
            printf("%4d dims (%3d set), k %4d, %-11s", table.dims, shapes[s].nonzeros, bench.count,
                   tables[t]->name);
            for (RkScreenKind kind = 0; kind <= RK_SCREEN_ORACLE; kind++)
                printf(" %s %7.1f", kind_names[kind], nanoseconds_per_row(&bench, kind));
            printf("\n");
            finish(&bench.test, bench.arena);
        }
        free_table(&table);
    }
}
