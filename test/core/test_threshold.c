/*
 * test_threshold.c: threshold clustering against a plain version: one thread, one row at a time,
 * and the judge for every center.
 */
#include "core/apply/naming.h"
#include "core/pass/order.h"
#include "core/pass/standardize.h"
#include "support.h"

#define ROOMY ((size_t)1 << 30)

typedef struct Plain {
    RkArena *arena;
    RkSpace space, center_space, plain_space;
    RkTile reader;
    double threshold;
    int rows, count;
    int gathered;                       /* the centers that settling starts with */
    double *prepared_rows, *plain_rows; /* in the order that they are taken */
    double *means, *centers;
    int64_t *sizes;
    int *labels;
} Plain;

static double *at(const Plain *plain, double *matrix, int row)
{
    return matrix + (size_t)row * plain->space.stride;
}

static bool read_into(Plain *plain, const RkSpace *space, RkRecord record, double *out)
{
    plain->reader.space = space;
    if (!rk_tile_open_record(&plain->reader, record))
        return false;
    memcpy(out, rk_tile_dense(&plain->reader, 0), sizeof(double) * space->stride);
    return true;
}

static void set_mean(Plain *plain, int center, const double *mean)
{
    const RkVector vector = {mean, plain->space.dims, true};
    void *data = malloc(sizeof(double) * plain->space.dims);
    RkRecord record = {.data = data};

    rk_record_encode(&plain->center_space, vector, data, &record);
    if (read_into(plain, &plain->center_space, record, at(plain, plain->centers, center)))
        memcpy(at(plain, plain->means, center), mean, sizeof(double) * plain->space.stride);
    free(data);
}

/* The nearest center of at least this size, if it is within the threshold. */
static int nearest(const Plain *plain, int row, int64_t least_size)
{
    double least = INFINITY;
    int best = -1;

    for (int c = 0; c < plain->count; c++) {
        const double square = plain->sizes[c] < least_size
                                  ? INFINITY
                                  : rk_judge(&plain->space, at(plain, plain->prepared_rows, row),
                                             at(plain, plain->centers, c));

        best = square < least ? c : best;
        least = fmin(least, square);
    }
    return best >= 0 && rk_space_distance(&plain->space, least) < plain->threshold ? best : -1;
}

static int found_cluster(Plain *plain, int row)
{
    set_mean(plain, plain->count, at(plain, plain->plain_rows, row));
    plain->sizes[plain->count] = 1;
    return plain->count++;
}

static void gather(Plain *plain)
{
    double *mean = RK_NEW(plain->arena, double, plain->space.stride);

    for (int row = 0; row < plain->rows; row++) {
        const int c = nearest(plain, row, 0);

        plain->labels[row] = c < 0 ? found_cluster(plain, row) : c;
        if (c < 0)
            continue;
        plain->sizes[c]++;
        for (int j = 0; j < plain->space.stride; j++) {
            const double old = at(plain, plain->means, c)[j];

            mean[j] = old + (at(plain, plain->plain_rows, row)[j] - old) / (double)plain->sizes[c];
        }
        set_mean(plain, c, mean);
    }
}

static void keep_only(Plain *plain, const bool *stays)
{
    int kept = 0;

    for (int c = 0; c < plain->count; c++) {
        if (!stays[c])
            continue;
        memmove(at(plain, plain->means, kept), at(plain, plain->means, c),
                sizeof(double) * plain->space.stride);
        memmove(at(plain, plain->centers, kept), at(plain, plain->centers, c),
                sizeof(double) * plain->space.stride);
        plain->sizes[kept++] = plain->sizes[c];
    }
    plain->count = kept;
}

static void absorb_and_settle(Plain *plain, int absorb_below)
{
    bool *stays = RK_NEW_ZERO(plain->arena, bool, 2 * plain->rows);

    for (int row = 0; row < plain->rows; row++)
        stays[plain->labels[row]] |= plain->sizes[plain->labels[row]] >= absorb_below ||
                                     nearest(plain, row, absorb_below) < 0;
    keep_only(plain, stays);
    plain->gathered = plain->count;
    for (int row = 0; row < plain->rows; row++)
        if (nearest(plain, row, 0) < 0)
            found_cluster(plain, row);
    memset(plain->sizes, 0, sizeof(int64_t) * plain->count);
    for (int row = 0; row < plain->rows; row++)
        plain->sizes[nearest(plain, row, 0)]++;
    for (int c = 0; c < plain->count; c++)
        stays[c] = plain->sizes[c] > 0;
    keep_only(plain, stays);
}

/* Takes the rows in the order that a fit would. */
static void read_rows(Plain *plain, RkStore *store, const RkOptions *options, RkRowOrder row_order)
{
    RkArena *arena = plain->arena;
    RkPass *pass = rk_pass_create(arena, &store->space, 1);
    RkColumn *keys =
        row_order == RK_ORDER_SHUFFLED ? rk_shuffle_keys(arena, pass, store, options->seed) : NULL;
    RkOrder *order = rk_order_create(arena, pass, store, keys, 700);
    const size_t values = (size_t)store->rows * store->space.stride;
    const RkPick *picks;

    plain->space = plain->plain_space = store->space;
    rk_space_scale(&plain->space, arena,
                   options->standardize ? rk_column_deviations(arena, pass, store) : NULL,
                   store->tiny);
    plain->plain_space.metric = rk_metric(RK_EUCLIDEAN);
    plain->center_space =
        rk_space(store->space.kernels, &(RkOptions){.metric = options->metric}, store->space.dims);
    rk_tile_init(&plain->reader, arena, pass->tiles->worker, &plain->space);
    plain->prepared_rows = RK_NEW(arena, double, values);
    plain->plain_rows = RK_NEW(arena, double, values);
    plain->means = RK_NEW(arena, double, 2 * values);
    plain->centers = RK_NEW(arena, double, 2 * values);
    plain->sizes = RK_NEW(arena, int64_t, 2 * store->rows);
    plain->labels = RK_NEW(arena, int, store->rows);
    for (int count; (count = rk_order_next(order, &picks)) > 0;) {
        for (int i = 0; i < count; i++, plain->rows++) {
            CHECK(keys || picks[i].row == plain->rows);
            read_into(plain, &plain->space, picks[i].record,
                      at(plain, plain->prepared_rows, plain->rows));
            read_into(plain, &plain->plain_space, picks[i].record,
                      at(plain, plain->plain_rows, plain->rows));
        }
    }
    CHECK(plain->rows == store->rows);
}

/* A share of the distance between some two rows. */
static double some_threshold(const Plain *plain, RkRandom *random)
{
    const double square =
        rk_judge(&plain->space, at(plain, plain->prepared_rows, random_below(random, plain->rows)),
                 at(plain, plain->prepared_rows, random_below(random, plain->rows)));

    return square > 0 ? rk_space_distance(&plain->space, square) / (1 << random_below(random, 4))
                      : 0.3;
}

/* Counts the case among those that settle through dense centers, or else through an index. */
static void check_against_plain(const Table *table, RkThresholdOptions how, RkRandom *random,
                                int number, int *routes)
{
    const RkKernels *tables[MOST_TABLES];
    const int table_count = all_tables(tables, table->rows < 1000);
    const RkKernels *kernels = tables[random_below(random, table_count)];
    TestHost test = test_host(1, ROOMY),
             other = test_host(1 + number % 3, number % 2 ? ROOMY : 1 << 22);
    Plain plain = {.arena = rk_arena_create(&test.host, NULL)};
    RkArena *arena = rk_arena_create(&other.host, NULL);
    RkStore *store = store_table(plain.arena, table, rk_kernels(RK_SIMD_AUTO));

    if (store->rows > 0) {
        RkLabels *labels;

        read_rows(&plain, store, &table->options, how.row_order);
        plain.threshold = how.threshold =
            how.threshold > 0 ? how.threshold : some_threshold(&plain, random);
        gather(&plain);
        absorb_and_settle(&plain, how.absorb_below);
        routes[plain.space.scale || rk_are_many_centers(plain.gathered, table->dims)]++;

        const RkModel *model = rk_incremental(arena, store_table(arena, table, kernels), NULL,
                                              &table->options, &how, &labels);
        double *center = RK_NEW(arena, double, table->dims);

        CHECK(model->cluster_count == plain.count);
        for (int c = 0; c < plain.count; c++) {
            rk_model_center(model, c, center);
            CHECK(model->clusters[c].size == plain.sizes[c] &&
                  model->clusters[c].radius < how.threshold);
            for (int j = 0; j < table->dims; j++)
                CHECK(center[j] == at(&plain, plain.means, c)[j]);
        }
        check_labels(arena, table, model, labels);
    }
    finish(&test, plain.arena);
    finish(&other, arena);
}

/* Mixtures of a few sparse patterns, and some that are mostly stray peaks. */
static Table random_spectra(RkRandom *random, int rows, int dims, int patterns, int stray_odds)
{
    Table table = {rows, dims, calloc((size_t)rows * dims, sizeof(double)), NULL, {}};
    const bool negatives = random_below(random, 3) == 0;

    table.options.metric = random_below(random, 3) ? RK_PEARSON : RK_COSINE;
    table.options.transform = negatives || random_below(random, 3) ? RK_NO_TRANSFORM : RK_SQRT;
    for (int row = 0; row < rows; row++) {
        RkRandom pattern = {(uint64_t)random_below(random, 1 + random_below(random, patterns)), 0};
        const double stray = random_below(random, stray_odds) ? 10 : 400;
        double *values = table.values + (size_t)row * dims;

        for (int peak = 0; peak < 12; peak++) {
            const int column = random_below(&pattern, dims);
            const double height = 100 * exp(random_normal(&pattern) + 0.4 * random_normal(random));

            values[column] += rint(negatives && peak % 3 == 0 ? -height : height);
            values[random_below(random, dims)] += rint(stray * exp(0.5 * random_normal(random)));
        }
    }
    return table;
}

static RkThresholdOptions random_how(RkRandom *random, double threshold)
{
    return (RkThresholdOptions){threshold,
                                RK_SEQUENTIAL,
                                (RkRowOrder)random_below(random, 2),
                                1 + random_below(random, 4),
                                1 + random_below(random, 40),
                                threshold / 2};
}

static Table unweighted_table(RkRandom *random, int most_rows, int most_dims)
{
    Table table = random_table(random, most_rows, most_dims);

    free(table.weights);
    table.weights = NULL;
    return table;
}

/* Dense and spread out, which suits a screen of bytes. */
static Table random_embeddings(RkRandom *random, int rows, int dims)
{
    Table table = {rows, dims, calloc((size_t)rows * dims, sizeof(double)), NULL, {}};

    table.options.metric = RK_COSINE;
    for (int row = 0; row < rows; row++) {
        RkRandom topic = {(uint64_t)random_below(random, rows / 4), 0};

        for (int j = 0; j < dims; j++)
            table.values[(size_t)row * dims + j] = random_normal(&topic) + random_normal(random);
    }
    return table;
}

static Table plain_case(int number, RkRandom *random, double *threshold)
{
    *threshold = number == 0 ? 0.2 : number <= 20 ? 0.05 * number : number == 21 ? 0.5 : 0;
    /* The first has enough centers and pivots for every kind of list. */
    return number == 0    ? random_spectra(random, 10000, 128, 200, 3)
           : number <= 20 ? random_spectra(random, 900, 90 + 40 * number, 60, 8)
           : number == 21 ? random_embeddings(random, 900, 150)
                          : unweighted_table(random, 600, 130);
}

void test_threshold_plain(void)
{
    int routes[2] = {};

    for (int number = 0; number < 80; number++) {
        RkRandom random = {rk_hash_pair(test_seed, (uint64_t)number), 0};
        double threshold;
        Table table = plain_case(number, &random, &threshold);

        (void)snprintf(check_context, sizeof check_context, "case %d, %d x %d", number, table.rows,
                       table.dims);
        check_against_plain(&table, random_how(&random, threshold), &random, number, routes);
        free_table(&table);
    }
    CHECK(routes[0] >= 10 && routes[1] >= 10);
}

static void check_extension(RkArena *arena, const Table *more, const RkModel *start,
                            const RkThresholdOptions *how)
{
    const RkModel *model = rk_incremental(arena, store_table(arena, more, rk_kernels(RK_SIMD_AUTO)),
                                          start, &more->options, how, NULL);
    RkLabeler *labeler = rk_labeler_create(arena, model);
    int64_t *sizes = RK_NEW_ZERO(arena, int64_t, model->cluster_count);
    double *before = RK_NEW(arena, double, more->dims),
           *after = RK_NEW(arena, double, more->dims);

    for (int c = 0; c < start->cluster_count; c++) {
        rk_model_center(start, c, before);
        rk_model_center(model, c, after);
        CHECK(memcmp(before, after, sizeof(double) * more->dims) == 0);
        sizes[c] = start->clusters[c].size;
    }
    for (int row = 0; row < more->rows; row++) {
        CHECK(rk_labeler_load(labeler, table_row(more, row)).status == RK_ROW_USABLE);
        CHECK(rk_labeler_cluster(labeler) > 0);
        sizes[rk_labeler_cluster(labeler) - 1]++;
    }
    for (int c = 0; c < model->cluster_count; c++)
        CHECK(model->clusters[c].number == c + 1 && model->clusters[c].size == sizes[c]);
    CHECK(model->rows == start->rows + more->rows);
}

void test_threshold_repeatable(void)
{
    for (int number = 0; number < 24; number++) {
        RkRandom random = {rk_hash_pair(test_seed, (uint64_t)number), 0};
        Table table = random_spectra(&random, 800, number % 4 ? 200 : 20, 30, 8);
        RkThresholdOptions how = random_how(&random, 0.3);
        TestHost tests[] = {test_host(1, ROOMY), test_host(2 + number % 5, 65536)};
        RkArena *arenas[2];
        const RkModel *models[2];
        RkScore scores[2];
        RkLabels *labels;

        (void)snprintf(check_context, sizeof check_context, "case %d", number);
        how.method = number % 3 ? RK_ROUNDS : RK_SEQUENTIAL;
        how.row_order = RK_ORDER_SHUFFLED;
        table.options.max_iter = number % 6;
        for (int i = 0; i < 2; i++) {
            const RkKernels *kernels = rk_kernels(i ? RK_SIMD_PORTABLE : RK_SIMD_AUTO);

            shuffle_table(&table, &random);
            arenas[i] = rk_arena_create(&tests[i].host, NULL);
            models[i] = rk_incremental(arenas[i], store_table(arenas[i], &table, kernels), NULL,
                                       &table.options, &how, &labels);
            scores[i] = rk_score(arenas[i], store_table(arenas[i], &table, kernels), models[i]);
        }
        CHECK(same_models(models[0], models[1]) && scores[0].cost == models[0]->cost &&
              scores[0].unassigned == 0);
        CHECK(scores[0].davies_bouldin == scores[1].davies_bouldin &&
              scores[0].silhouette == scores[1].silhouette &&
              scores[0].calinski_harabasz == scores[1].calinski_harabasz);
        check_labels(arenas[1], &table, models[1], labels);

        Table more = random_spectra(&random, 300, table.dims, 60, 8);

        more.options = table.options;
        for (size_t i = 0; i < (size_t)more.rows * more.dims; i++)
            more.values[i] = fabs(more.values[i]);
        check_extension(arenas[1], &more, models[1], &how);
        for (int i = 0; i < 2; i++)
            finish(&tests[i], arenas[i]);
        free_table(&more);
        free_table(&table);
    }
}
