/*
 * test_fits.c: whole fits: against a plain Lloyd, against each other, and under faults.
 */
#include "support.h"

#define ROOMY ((size_t)1 << 30)

static int plain_nearest(const double *row, const long double *centers, int count, int dims,
                         long double *least)
{
    int best = 0;

    *least = INFINITY;
    for (int c = 0; c < count; c++) {
        long double square = 0;

        for (int j = 0; j < dims; j++)
            square += (row[j] - centers[c * dims + j]) * (row[j] - centers[c * dims + j]);
        best = square < *least ? c : best;
        *least = fminl(*least, square);
    }
    return best;
}

/* Assigns, and returns the cost; then moves the centers. */
static long double plain_iteration(const Table *table, long double *centers, int count,
                                   int64_t *sizes)
{
    long double *sums = calloc((size_t)count * table->dims, sizeof *sums), cost = 0, square;

    memset(sizes, 0, sizeof *sizes * count);
    for (int row = 0; row < table->rows; row++) {
        const double *values = table_row(table, row).values;
        const int c = plain_nearest(values, centers, count, table->dims, &square);

        cost += square;
        sizes[c]++;
        for (int j = 0; j < table->dims; j++)
            sums[c * table->dims + j] += values[j];
    }
    for (int c = 0; c < count; c++)
        for (int j = 0; j < table->dims; j++)
            centers[c * table->dims + j] = sums[c * table->dims + j] / sizes[c];
    free(sums);
    return cost;
}

static void check_against_plain(int dims, int count, double tolerance, RkRandom *random)
{
    Table table = {1500,
                   dims,
                   calloc((size_t)1500 * dims, sizeof(double)),
                   NULL,
                   {.max_iter = 15, .tolerance = tolerance}};
    long double *centers = calloc((size_t)count * dims, sizeof *centers);
    RkCluster clusters[64];
    int64_t sizes[64];
    TestHost test = test_host(3, ROOMY);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    int iterations = 0;

    for (int i = 0; i < table.rows * dims; i++)
        table.values[i] = 100 + random_normal(random) / (1 + i % dims);
    for (int i = 0; i < count * dims; i++)
        centers[i] = table.values[i];
    for (int c = 0; c < count; c++)
        clusters[c] = (RkCluster){.number = c + 1, .stored = dims, .first_value = c * dims};

    const RkModel start = {
        .dims = dims, .cluster_count = count, .clusters = clusters, .values = table.values};
    const RkModel *model = rk_refine(arena, store_table(arena, &table, rk_kernels(RK_SIMD_AUTO)),
                                     &start, &table.options);
    long double before, cost = plain_iteration(&table, centers, count, sizes);

    do {
        before = cost;
        cost = plain_iteration(&table, centers, count, sizes);
    } while (++iterations < table.options.max_iter && before - cost >= tolerance * before);
    CHECK(fabsl(model->cost - cost) < 1e-11 * cost);
    CHECK(tolerance == 0 || model->iterations == iterations);
    for (int c = 0; c < count; c++)
        CHECK(model->clusters[c].size == sizes[c]);
    finish(&test, arena);
    free(centers);
    free_table(&table);
}

void test_plain_lloyd(void)
{
    static const int shapes[][2] = {{1, 5}, {2, 60}, {7, 1}, {20, 40}, {130, 64}};
    RkRandom random = {test_seed, 0};

    for (int i = 0; i < COUNT(shapes); i++) {
        check_against_plain(shapes[i][0], shapes[i][1], 0, &random);
        if (shapes[i][1] > 1)
            check_against_plain(shapes[i][0], shapes[i][1], 1e-2, &random);
    }
}

static RkModel *fit(RkArena *arena, const Table *table, const RkKernels *kernels, int k,
                    RkLabels **labels)
{
    RkStore *store = store_table(arena, table, kernels);

    return store->largest_weight > 0 ? rk_cluster(arena, store, k, &table->options, labels) : NULL;
}

static Table random_case(int number, RkRandom *random, int *k)
{
    *random = (RkRandom){rk_hash_pair(test_seed, (uint64_t)number), 0};

    /* A few have more rows than a sample takes. */
    Table table =
        number % 25 == 24 ? random_table(random, 60000, 4) : random_table(random, 1200, 150);

    *k = 1 + random_below(random, 24);
    table.options.restarts = 1 + (number % 7 == 0);
    table.options.max_k = number % 9 == 0 ? *k + 2 : 0;
    table.options.max_iter = number % 11 ? table.options.max_iter : 0;
    (void)snprintf(check_context, sizeof check_context, "case %d, %d x %d, k %d", number,
                   table.rows, table.dims, *k);
    return table;
}

void test_repeatable(void)
{
    static const int threads[] = {2, 3, 7, 1, 2, 40};
    const RkKernels *tables[MOST_TABLES];
    const int table_count = all_tables(tables, false);

    for (int number = 0; number < 75; number++) {
        RkRandom random;
        int k;
        Table table = random_case(number, &random, &k);
        TestHost plain = test_host(1, ROOMY);
        TestHost other =
            test_host(threads[number % (number < 12 ? 6 : 5)], number % 2 ? ROOMY : 65536);
        RkArena *first = rk_arena_create(&plain.host, NULL),
                *second = rk_arena_create(&other.host, NULL);
        const RkModel *expected = fit(first, &table, tables[table_count - 1], k, NULL);

        shuffle_table(&table, &random);

        const RkModel *found =
            fit(second, &table, tables[random_below(&random, table_count)], k, NULL);

        CHECK(expected ? found && same_models(expected, found) : !found);
        finish(&plain, first);
        finish(&other, second);
        free_table(&table);
    }
}

void check_labels(RkArena *arena, const Table *table, const RkModel *model, RkLabels *fitted)
{
    RkLabels *stored =
        rk_label_store(arena, store_table(arena, table, rk_kernels(RK_SIMD_AUTO)), model);
    RkLabeler *labeler = rk_labeler_create(arena, model);
    int64_t *sizes = RK_NEW_ZERO(arena, int64_t, model->cluster_count), kept = 0;

    for (int row = 0; row < table->rows; row++) {
        if (rk_labeler_load(labeler, table_row(table, row)).status != RK_ROW_USABLE)
            continue;

        RkMatch ways[] = {{},
                          rk_labeler_match(labeler),
                          rk_labels_get(fitted, kept),
                          rk_labels_get(stored, kept)};

        rk_labeler_nearest(labeler, 1, ways);
        for (int i = 1; i < COUNT(ways); i++)
            CHECK(ways[i].cluster == ways[0].cluster && ways[i].distance == ways[0].distance);
        CHECK(rk_labeler_cluster(labeler) == ways[0].cluster);
        CHECK(ways[0].distance <= model->clusters[ways[0].cluster - 1].radius);
        sizes[ways[0].cluster - 1]++;
        kept++;
    }
    CHECK(kept == model->rows);
    for (int c = 0; c < model->cluster_count; c++)
        CHECK(sizes[c] > 0 && sizes[c] == model->clusters[c].size);
}

void test_one_label(void)
{
    for (int number = 100; number < 200; number++) {
        RkRandom random;
        RkLabels *labels;
        int k;
        Table table = random_case(number, &random, &k);
        TestHost test = test_host(1 + number % 2, number % 3 ? ROOMY : 65536);
        RkArena *arena = rk_arena_create(&test.host, NULL);
        const RkModel *model = fit(arena, &table, rk_kernels(RK_SIMD_AUTO), k, &labels);

        if (model)
            check_labels(arena, &table, model, labels);
        finish(&test, arena);
        free_table(&table);
    }
}

/* Three groups of three rows, at 100, 200 and 300 times the scale, with a second column. */
static int count_groups(double scale, double second, RkOptions options, int k)
{
    double values[9][3];
    Table table = {9, 3, values[0], NULL, options};
    TestHost test = test_host(1, ROOMY);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkLabels *labels;

    table.options.restarts = 1;
    table.options.max_iter = 100;
    for (int row = 0, group = 1; row < 9; group += ++row % 3 == 0) {
        values[row][0] = (100 * group + row % 3) * scale;
        values[row][1] = 150 * scale;
        values[row][2] = second * group;
    }

    const RkModel *model = fit(arena, &table, rk_kernels(RK_SIMD_AUTO), k, &labels);
    const int count = model->cluster_count;

    check_labels(arena, &table, model, labels);
    for (int c = 0; c < count; c++)
        CHECK(model->clusters[c].size == 3 && model->clusters[c].radius > 0);
    CHECK(options.unit_length || fabs(model->clusters[0].radius / scale - 1) < 1e-9);
    finish(&test, arena);
    return count;
}

/* Each limb costs every thread memory, and these values need some thirty. */
static void check_wide_sums(void)
{
    Table table = {600,
                   256,
                   calloc((size_t)600 * 256, sizeof(double)),
                   NULL,
                   {.restarts = 1, .max_iter = 2, .init = RK_INIT_RANDOM}};
    TestHost test = test_host(12, 1 << 20);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkRandom random = {test_seed, 0};

    for (int i = 0; i < table.rows * table.dims; i++)
        table.values[i] = exp(-600 * pow(rk_random_fraction(&random), 2));
    CHECK(fit(arena, &table, rk_kernels(RK_SIMD_AUTO), 100, NULL)->cluster_count == 100);
    CHECK(test.peak_bytes < (size_t)(1 + 64) << 20);
    finish(&test, arena);
    free_table(&table);
}

void test_awkward_fits(void)
{
    CHECK(count_groups(1e-170, 0, (RkOptions){}, 3) == 3);
    CHECK(count_groups(1e-305, 0, (RkOptions){}, 3) == 3);
    CHECK(count_groups(1, 1e-13, (RkOptions){.unit_length = true, .standardize = true}, 3) == 3);
    CHECK(count_groups(1, 0, (RkOptions){.max_k = 10}, 2) == 3);
    check_wide_sums();
}

/* Returns whether the fit ran to its end. */
static bool fit_under_faults(TestHost *test, const Table *table, const RkThresholdOptions *how)
{
    RkArena *volatile arena = NULL;
    volatile bool completed = false;
    jmp_buf escape;

    test->escape = &escape;
    if (setjmp(escape) == 0) {
        arena = rk_arena_create(&test->host, NULL);
        if (how)
            rk_incremental(arena, store_table(arena, table, rk_kernels(RK_SIMD_AUTO)), NULL,
                           &table->options, how, NULL);
        else
            fit(arena, table, rk_kernels(RK_SIMD_AUTO), 3, NULL);
        completed = true;
    }
    if (arena)
        finish(test, arena);
    test->escape = NULL;
    return completed;
}

static void fail_in_turn(const Table *table, const RkThresholdOptions *how)
{
    for (Fault fault = 0; fault < FAULT_KINDS; fault++) {
        for (long nth = 1;; nth += 1 + nth / 100) {
            TestHost test = test_host(2, 16384);

            test.fail_at[fault] = nth;
            if (fit_under_faults(&test, table, how)) {
                CHECK(nth > 1 && test.calls[fault] < nth);
                break;
            }
            CHECK(test.failure == -1);
        }
    }
}

void test_faults(void)
{
    Table table = {
        150, 40, calloc((size_t)150 * 40, sizeof(double)), NULL, {.restarts = 1, .max_iter = 2}};
    RkRandom random = {test_seed, 0};

    for (int i = 0; i < table.rows * table.dims; i++)
        table.values[i] = random_normal(&random);
    fail_in_turn(&table, NULL);
    for (RkMethod method = RK_SEQUENTIAL; method <= RK_ROUNDS; method++)
        fail_in_turn(&table, &(RkThresholdOptions){7.5, method, RK_ORDER_SHUFFLED, 2, 20, 4});

    TestHost test = test_host(2, 16384);

    test.unwritable_file = true;
    CHECK(!fit_under_faults(&test, &table, NULL) && test.failure == RK_FAIL_FILE);
    free_table(&table);
}
