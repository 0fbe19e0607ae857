/*
 * test_pruning.c: every way of searching spares the judge most of its work on ordinary rows.
 *
 * A screen that kept every center would pass all other tests. These count the judge's calls, by
 * giving the space a copy of its kernels in which the judge counts.
 */
#include "core/index/centers.h"
#include "core/kmeans/lloyd.h"
#include "support.h"

#define ROWS 2000
#define DIMS 128
#define CENTERS 200
#define ITERATIONS 10

static const RkKernels *real;
static long judged, paired, swept;

static double counting_judge(const double *a, const double *b, const double *scale, int stride)
{
    judged++;
    return real->judge(a, b, scale, stride);
}

static void counting_sweep(const RkPackedCenters *centers, const RkBatch *batch, uint32_t *scratch,
                           float *lower_bounds, RkLeaders *leaders)
{
    swept += (long)centers->count * __builtin_popcount(batch->wanted);
    real->sweep(centers, batch, scratch, lower_bounds, leaders);
}

static void counting_pairs(const RkPackedCenters *centers, const RkBatch *batch, RkPair *pairs,
                           int count, float *lower_bounds, float *upper_bounds)
{
    paired += count;
    real->pairs(centers, batch, pairs, count, lower_bounds, upper_bounds);
}

/* Noisy copies of CENTERS spectra, of which the first rows are one each. */
static Table spectra(RkMetric metric)
{
    Table table = {ROWS, DIMS, calloc((size_t)ROWS * DIMS, sizeof(double)), NULL,
                   .options = {.metric = metric}};
    RkRandom noise = {test_seed, 0};

    for (int row = 0; row < ROWS; row++) {
        RkRandom kind = {test_seed + 1 + row % CENTERS, 0};

        for (int peak = 0; peak < 8; peak++)
            table.values[row * DIMS + random_below(&kind, DIMS)] +=
                exp(0.5 * random_normal(&kind) + 0.2 * random_normal(&noise));
    }
    return table;
}

typedef struct Subject {
    RkArena *arena;
    RkStore *store;
    RkPass *pass;
    double *centers;
} Subject;

static void label_tile(RkTile *tile, void *search)
{
    RkFinder *finder = rk_finder_open(search, tile);

    for (int first = 0; first < tile->rows; first += RK_BATCH) {
        rk_finder_load_run(finder, first, UINT32_MAX);
        rk_finder_nearest(finder);
    }
}

static void check_screen(const Subject *subject, RkScreenKind kind)
{
    RkScreen *screen =
        rk_screen_create(subject->arena, subject->pass, kind, subject->centers, CENTERS);

    judged = 0;
    rk_pass_scan(subject->pass, subject->store, label_tile,
                 rk_search_create(subject->arena, screen, subject->centers, CENTERS));
    /* The oracle shows that the count works. */
    CHECK(kind == RK_SCREEN_ORACLE ? judged == (long)ROWS * CENTERS : judged < ROWS / 10);
}

/* Once the centers are in place, moving one a little must not bring on a search of all pairs. */
static void check_bounds_between_passes(const Subject *subject, float byte_unit)
{
    const size_t bytes = sizeof(double) * CENTERS * subject->store->space.stride;
    RkScreen *screen =
        rk_screen_create(subject->arena, subject->pass, RK_SCREEN_INT16, subject->centers, CENTERS);

    screen->byte_unit = byte_unit;
    rk_screen_keep_packed(screen, subject->arena, subject->store);
    swept = 0;

    RkLloyd *lloyd =
        rk_lloyd_start(subject->arena, screen, subject->store, subject->centers, CENTERS);
    double *moved = memcpy(rk_alloc(subject->arena, bytes), subject->centers, bytes);

    CHECK(swept >= (long)ROWS * CENTERS);
    swept = paired = 0;
    moved[0] += 0.01;
    for (int i = 0; i < ITERATIONS; i++)
        rk_lloyd_swap_centers(lloyd, moved);
    CHECK(swept + paired < (long)ITERATIONS * ROWS * CENTERS / 20);
}

/* Under Euclidean distance it is the dense index, and under cosine that of peaks. */
static void check_index(const Subject *subject)
{
    const size_t stride = subject->store->space.stride;
    RkCenterSet *center_set = rk_center_set_create(subject->arena, subject->pass);

    for (int c = 0; c < CENTERS; c++)
        rk_center_set_add(center_set, subject->centers + stride * c, 1);
    CHECK(rk_peaks_suit(&subject->store->space, subject->centers, 32) ==
          subject->store->space.metric->is_angular);

    RkIndex *index = rk_index_fixed(subject->arena, center_set);

    judged = 0;
    rk_index_assign(subject->arena, index, subject->store, 0.5, NULL,
                    rk_assignments_create(subject->arena, subject->pass, subject->store));
    CHECK(judged > 0 && judged < 3L * ROWS);
}

static void check_all(const Table *table, const RkKernels *kernels)
{
    TestHost test = test_host(1, (size_t)1 << 30);
    Subject subject = {.arena = rk_arena_create(&test.host, NULL)};

    subject.store = store_table(subject.arena, table, kernels);

    const size_t stride = subject.store->space.stride;

    subject.pass = rk_pass_create(subject.arena, &subject.store->space, 1);
    subject.centers = RK_NEW(subject.arena, double, stride * CENTERS);
    for (int c = 0, row; c < CENTERS; c++) {
        RkTile *tile = rk_pass_seek(subject.pass, subject.store, c, &row);

        memcpy(subject.centers + stride * c, rk_tile_dense(tile, row), sizeof(double) * stride);
    }
    for (RkScreenKind kind = 0; kind <= RK_SCREEN_ORACLE; kind++)
        check_screen(&subject, kind);
    check_bounds_between_passes(&subject, 0);
    check_bounds_between_passes(&subject, 0.01F);
    check_index(&subject);
    finish(&test, subject.arena);
}

void test_pruning(void)
{
    const RkKernels *tables[MOST_TABLES];

    for (int t = all_tables(tables, true) - 1; t >= 0; t--) {
        RkKernels counting = *(real = tables[t]);

        counting.judge = counting_judge;
        counting.sweep = counting_sweep;
        counting.pairs = counting_pairs;
        for (RkMetric metric = RK_EUCLIDEAN; metric <= RK_COSINE; metric++) {
            Table table = spectra(metric);

            (void)snprintf(check_context, sizeof check_context, "%s, metric %d", real->name,
                           metric);
            check_all(&table, &counting);
            free_table(&table);
        }
    }
}
