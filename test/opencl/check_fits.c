/*
 * check_fits.c: every result on the devices is the CPU's, and the devices do the work.
 */
#include "check.h"

Table blob_table(int rows, int dims, int blobs, double noise)
{
    Table table = {rows, dims, calloc((size_t)rows * dims, sizeof(double)), NULL,
                   .options = {.init = RK_INIT_RANDOM, .restarts = 1, .max_iter = 4}};
    RkRandom random = {test_seed, 0};

    for (int row = 0; row < rows; row++) {
        RkRandom blob = {test_seed + 1 + (uint64_t)random_below(&random, blobs), 0};

        for (int j = 0; j < dims; j++)
            table.values[(size_t)row * dims + j] =
                random_normal(&blob) + noise * random_normal(&random);
    }
    return table;
}

Traffic take_traffic(int device)
{
    Traffic traffic = {};

    for (int i = 0; i < RK_MOST_DEVICES; i++) {
        RkDevice *one = &devices.all[i];

        if (device >= 0 && i != device)
            continue;
        traffic.sent += one->rows_sent;
        traffic.searched += one->rows_searched;
        traffic.declined += one->rows_declined;
        one->rows_sent = one->rows_searched = one->rows_declined = 0;
    }
    return traffic;
}

static RkStore *store_task(RkArena *arena, const Task *task, bool weighted)
{
    Table table = *task->table;

    table.weights = weighted ? table.weights : NULL;
    return store_table(arena, &table, rk_kernels(RK_SIMD_AUTO));
}

RkModel *run_task(RkArena *arena, const Task *task, RkLabels **labels)
{
    RkStore *store = store_task(arena, task, task->method == KMEANS);
    const RkThresholdOptions how = {.threshold = task->size,
                                    .method = task->method == ROUNDS ? RK_ROUNDS : RK_SEQUENTIAL,
                                    .absorb_below = 2,
                                    .round_size = 24,
                                    .sub_threshold = 0.9 * task->size};

    if (rk_store_largest_weight(store) == 0)
        return NULL;
    if (task->method == KMEANS)
        return rk_cluster(arena, store, (int64_t)task->size, &task->table->options, labels);
    return rk_incremental(arena, store, NULL, &task->table->options, &how, labels);
}

typedef struct Outcome {
    TestHost test;
    RkArena *arena;
    RkModel *model; /* NULL if there is none, or the rows are out of range */
    RkLabels *fitted, *applied;
    RkScore score;
} Outcome;

static void reach_outcome(Outcome *outcome, const Task *task, RkDevices *on)
{
    jmp_buf escape;

    *outcome = (Outcome){.test = test_host(task->threads, task->memory_limit)};
    outcome->test.host.devices = on;
    outcome->test.escape = &escape;
    outcome->arena = rk_arena_create(&outcome->test.host, NULL);
    if (setjmp(escape) != 0) {
        CHECK(outcome->test.failure == RK_FAIL_RANGE);
        outcome->model = NULL;
    } else if ((outcome->model = run_task(outcome->arena, task, &outcome->fitted))) {
        outcome->applied =
            rk_label_store(outcome->arena, store_task(outcome->arena, task, false), outcome->model);
        outcome->score =
            rk_score(outcome->arena, store_task(outcome->arena, task, false), outcome->model);
    }
    outcome->test.escape = NULL;
}

static bool same_labels(RkLabels *a, RkLabels *b, int64_t row)
{
    const RkMatch one = rk_labels_get(a, row), other = rk_labels_get(b, row);

    return one.cluster == other.cluster && one.distance == other.distance;
}

static void check_released(void)
{
    CHECK(!rk_devices_in_use(&devices));
    for (int i = 0; i < RK_MOST_DEVICES; i++)
        CHECK(devices.all[i].held == 0);
}

void check_task(const Task *task)
{
    Outcome cpu, device;

    reach_outcome(&cpu, task, NULL);
    reach_outcome(&device, task, &devices);
    CHECK(!cpu.model == !device.model);
    if (cpu.model) {
        CHECK(same_models(cpu.model, device.model));
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): NaN must equal NaN */
        CHECK(memcmp(&cpu.score, &device.score, sizeof cpu.score) == 0);
        for (int64_t row = 0; row < cpu.model->rows; row++)
            CHECK(same_labels(cpu.fitted, device.fitted, row) &&
                  same_labels(cpu.applied, device.applied, row));
    }
    finish(&cpu.test, cpu.arena);
    finish(&device.test, device.arena);
    check_released();
}

/* Near the distance between two of the rows, so that some are within it and some not. */
static double some_threshold(const Table *table, RkRandom *random)
{
    double square = 0;

    if (table->options.metric != RK_EUCLIDEAN || table->options.unit_length ||
        table->options.standardize || table->options.transform)
        return pow(10, -3 * rk_random_fraction(random));
    for (int j = 0; j < table->dims; j++)
        square += pow(table->values[j] - table->values[(table->rows - 1) * table->dims + j], 2);
    return square > 0 ? fmin(sqrt(square) * rk_random_fraction(random), 1e100) : 1;
}

void check_random_fits(void)
{
    const uint32_t all = devices.choice.numbers;

    for (int trial = 0; trial < 150; trial++) {
        RkRandom random = {rk_hash_pair(test_seed, (uint64_t)trial), 0};
        Table table = random_table(&random, 900, 200);
        const Method method = (Method)(trial % METHODS);
        const uint32_t some = all & (uint32_t)rk_random_bits(&random);
        const Task task = {
            &table, method,
            method == KMEANS ? 1 + random_below(&random, 20) : some_threshold(&table, &random),
            1 + random_below(&random, 3), random_below(&random, 3) ? AMPLE_MEMORY : 65536};

        (void)snprintf(check_context, sizeof check_context, "trial %d", trial);
        table.options.max_iter = 3;
        table.options.max_k = trial % 15 == 0 ? (int)task.size + 1 : 0;
        devices.choice.numbers = some ? some : all;
        check_task(&task);
        free_table(&table);
    }

    const Traffic traffic = take_traffic(-1);

    /* Both ways out of a shortlist were taken. */
    CHECK(traffic.declined > 0 && traffic.declined < traffic.searched / 2);
}

/*
 * In few dimensions the bounds are tight. Rows on a shaken lattice are all but equally far from
 * several others, and a third of them lie on one so small or large that floats barely hold it.
 */
void check_near_ties(void)
{
    static const int exponents[] = {0, -20, -48, -52, -63, -75, -130, 20, 38, 41, 44, 46, 70};

    for (int trial = 0; trial < 4 * COUNT(exponents); trial++) {
        RkRandom random = {rk_hash_pair(test_seed, (uint64_t)trial), 0};
        Table table = blob_table(300, 1 + trial % 4, 1, 0);
        const double shake = ldexp(1, -4 - random_below(&random, 26));
        const int exponent = exponents[trial % COUNT(exponents)];

        (void)snprintf(check_context, sizeof check_context, "trial %d", trial);
        for (int i = 0; i < table.rows * table.dims; i++)
            table.values[i] = ldexp(random_below(&random, 9) - 4 + shake * random_normal(&random),
                                    i / table.dims % 3 == 0 ? exponent : 0);
        table.options.max_iter = trial / 4 % 2;
        check_task(&(Task){&table, KMEANS, 4 + random_below(&random, 20), 1, AMPLE_MEMORY});
        check_task(
            &(Task){&table, SEQUENTIAL, trial % 3 ? 2 : ldexp(2, exponent), 1, AMPLE_MEMORY});
        free_table(&table);
    }

    const Traffic traffic = take_traffic(-1);

    CHECK(traffic.declined < traffic.searched / 2);
}

/* Within a blob 8 bits tell no center from another, so top lists are run again in 16. */
void check_many_centers(void)
{
    Table table = blob_table(2500, 70, 12, 0.3);

    check_task(&(Task){&table, KMEANS, 300, 2, AMPLE_MEMORY});

    Traffic traffic = take_traffic(-1);

    CHECK(traffic.searched >= 6L * table.rows && traffic.declined < traffic.searched / 50);
    check_task(&(Task){&table, SEQUENTIAL, 2.8, 2, AMPLE_MEMORY});
    traffic = take_traffic(-1);
    CHECK(traffic.searched >= 3L * table.rows && traffic.declined < traffic.searched / 5);
    free_table(&table);
}

/* More rows than a buffer holds, of the most dimensions, where sums come closest to overflow. */
void check_long_rows(void)
{
    Table table = blob_table(150, 65535, 3, 0.01);

    for (int i = 0; i < table.rows * table.dims; i++)
        table.values[i] = i % 1000 ? copysign(1, table.values[i]) : table.values[i];
    table.options.max_iter = 1;
    check_task(&(Task){&table, KMEANS, 3, 2, AMPLE_MEMORY});
    check_task(&(Task){&table, SEQUENTIAL, 100, 2, AMPLE_MEMORY});

    const Traffic traffic = take_traffic(-1);

    CHECK(traffic.declined < traffic.searched / 2);
    free_table(&table);
}

/* They take the sparse screen and the peak index on the CPU. */
void check_spectra(void)
{
    Table table = blob_table(2000, 200, 150, 0.15);

    for (int i = 0; i < table.rows * table.dims; i++)
        table.values[i] = table.values[i] > 1.6 ? rint(pow(table.values[i], 6)) : 0;
    table.options.metric = RK_PEARSON;
    for (Method method = 0; method < METHODS; method++) {
        check_task(&(Task){&table, method, method == KMEANS ? 40 : 0.2, 2, AMPLE_MEMORY});

        const Traffic traffic = take_traffic(-1);

        CHECK(traffic.searched >= 3L * table.rows && traffic.declined < traffic.searched / 50);
    }
    free_table(&table);
}

/* The fit alone, on the devices. Returns its iterations, or rounds. */
static int fit_only(const Task *task)
{
    TestHost test = test_host(task->threads, task->memory_limit);
    RkArena *arena = rk_arena_create(&test.host, NULL);

    test.host.devices = &devices;
    take_traffic(-1);

    const int iterations = run_task(arena, task, NULL)->iterations;

    finish(&test, arena);
    return iterations;
}

static void check_even_shares(double tolerance)
{
    int64_t least = INT64_MAX, most = 0;

    for (int i = 0; i < devices.count; i++) {
        if (!(devices.choice.numbers >> i & 1))
            continue;
        least = devices.all[i].rows_searched < least ? devices.all[i].rows_searched : least;
        most = devices.all[i].rows_searched > most ? devices.all[i].rows_searched : most;
    }
    CHECK((double)least >= (1 - tolerance) * (double)most);
}

static int rows_for_all_devices(void)
{
    return 4000 * __builtin_popcount(devices.choice.numbers);
}

void check_residence(void)
{
    Table table = blob_table(rows_for_all_devices(), 16, 1, 1);

    CHECK(fit_only(&(Task){&table, KMEANS, 10, 2, AMPLE_MEMORY}) == 4);
    check_even_shares(0.2);

    const Traffic traffic = take_traffic(-1);

    CHECK(traffic.sent == table.rows && traffic.searched == 5L * table.rows);
    free_table(&table);
}

void check_tiles(void)
{
    Table table = blob_table(rows_for_all_devices(), 16, 30, 0.5);

    devices.memory_limit = 2400 * rk_device_vector_bytes(RK_DEVICE_STEP);
    for (Method method = 0; method < METHODS; method++)
        check_task(&(Task){&table, method, method == KMEANS ? 10 : 3.5, 2, 200000});

    const int passes = 1 + fit_only(&(Task){&table, KMEANS, 10, 2, AMPLE_MEMORY});
    const Traffic traffic = take_traffic(-1);

    /* Some rows stayed, and more did not. */
    CHECK(traffic.searched == (int64_t)passes * table.rows);
    CHECK(traffic.sent > traffic.searched / 2 && traffic.sent < traffic.searched);
    free_table(&table);
}

/* The least limit holds just the most centers of any search, and one block. */
void check_making_room(void)
{
    Table table = blob_table(3000, 16, 100, 0.05);

    for (int spare = 100; spare < 1400; spare += 1 + spare / 2) {
        (void)snprintf(check_context, sizeof check_context, "%d vectors to spare", spare);
        devices.memory_limit = (RK_BLOCK_ROWS + spare) * rk_device_vector_bytes(RK_DEVICE_STEP);
        table.options.max_k = 0;
        check_task(&(Task){&table, ROUNDS, 1, 2, AMPLE_MEMORY});
        /* A search's own centers grow, beside its resident rows. */
        table.options.max_k = 100;
        check_task(&(Task){&table, KMEANS, 98, 2, AMPLE_MEMORY});
    }
    free_table(&table);
}

/* Each round takes a share of the blobs, whose rows are then within the sub-threshold. */
void check_dealing(void)
{
    Table table = blob_table(2 * rows_for_all_devices(), 16, 24 * 10, 0.05);

    table.options.max_iter = 1;

    const int rounds = fit_only(&(Task){&table, ROUNDS, 1, 2, AMPLE_MEMORY});

    check_even_shares(0.2);

    /* A round searches twice, before and after its centers move, and the labels take one more. */
    const Traffic traffic = take_traffic(-1);

    CHECK(rounds >= 10 && (double)traffic.searched < (1 + 0.8 * 2 * rounds) * table.rows);
    CHECK(traffic.searched > (int64_t)rounds * table.rows / 2);
    free_table(&table);
}

/* 16 bits tell no two centers of a blob apart. */
void check_auto_gives_up(void)
{
    Table table = blob_table(8000, 64, 4, 0.001);
    const Task task = {&table, KMEANS, 500, 1, AMPLE_MEMORY};
    TestHost test = test_host(1, AMPLE_MEMORY);

    table.options.max_iter = 2;
    devices.choice.mode = RK_MODE_AUTO;
    CHECK(rk_devices_engage(&devices, &test.host, INFINITY));
    CHECK(fit_only(&task) == 2);

    const Traffic traffic = take_traffic(-1);

    CHECK(traffic.searched == table.rows && traffic.declined > table.rows / 2);
    check_task(&task);
    free_table(&table);
}

/* For devices that are simulated: ragged tiles, close calls and reruns, in few rows. */
void check_small_fit(void)
{
    Table table = blob_table(45, 70, 2, 0.1);

    table.options.max_iter = 0;
    check_task(&(Task){&table, KMEANS, 30, 1, AMPLE_MEMORY});
    check_task(&(Task){&table, SEQUENTIAL, 1.1, 1, AMPLE_MEMORY});
    CHECK(take_traffic(-1).searched > 4L * table.rows);
    free_table(&table);
}
