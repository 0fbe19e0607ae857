/*
 * test_tables.c: random inputs, and comparing what comes of them.
 */
#include "support.h"

int random_below(RkRandom *random, int limit)
{
    return (int)(rk_random_bits(random) % (uint64_t)limit);
}

double random_normal(RkRandom *random)
{
    double radius = sqrt(-2 * log(rk_random_fraction(random)));

    return radius * cos(2 * M_PI * rk_random_fraction(random));
}

static bool one_in(RkRandom *random, int odds)
{
    return random_below(random, odds) == 0;
}

/* Small values are as likely as large ones. */
static int random_size(RkRandom *random, int most)
{
    return (int)pow(most + 0.99, rk_random_fraction(random));
}

static void fill_blobs(Table *table, RkRandom *random)
{
    const int blobs = random_size(random, 30);
    const double noise = pow(10, 0.5 - 5 * pow(rk_random_fraction(random), 3));
    const double density = one_in(random, 3) ? 0.3 * rk_random_fraction(random) : 1;
    const bool heavy_tails = one_in(random, 4), whole = one_in(random, 4);
    const uint64_t salt = rk_random_bits(random);

    for (int row = 0; row < table->rows; row++) {
        RkRandom blob = {salt + (uint64_t)random_below(random, blobs), 0};
        const double size = heavy_tails ? exp(2 * random_normal(random)) : 1;

        for (int j = 0; j < table->dims; j++) {
            const bool present = rk_random_fraction(&blob) < density;
            const double value = size * (random_normal(&blob) + noise * random_normal(random));

            table->values[(size_t)row * table->dims + j] = !present ? 0
                                                           : whole  ? rint(value)
                                                                    : value;
        }
    }
}

static void distort(Table *table, RkRandom *random)
{
    static const double scales[] = {1e-250, 1e-130, 1e-40, 1e-7, 1000, 1e20, 1e80};
    const size_t count = (size_t)table->rows * table->dims;
    const double offset = one_in(random, 5) ? pow(10, random_below(random, 10)) : 0;
    const double scale = one_in(random, 3) ? scales[random_below(random, COUNT(scales))] : 1;
    const bool single = one_in(random, 2) && scale < 1e25;
    const double nudge = one_in(random, 2) ? 0 : pow(2, -10 - random_below(random, 42));

    for (size_t i = 0; i < count; i++) {
        double value = (table->values[i] + offset) * scale;

        value = table->options.transform == RK_NO_TRANSFORM ? value : fabs(value);
        table->values[i] = single ? (float)value : value;
    }
    for (int copies = one_in(random, 3) ? table->rows / 2 : 0; copies > 0; copies--) {
        const double *from =
            table->values + (size_t)random_below(random, table->rows) * table->dims;
        double *to = table->values + (size_t)random_below(random, table->rows) * table->dims;

        for (int j = 0; j < table->dims; j++)
            to[j] = from[j] * (1 + nudge * random_below(random, 2));
    }
    for (int outliers = one_in(random, 4) ? 3 : 0; outliers > 0; outliers--)
        table->values[rk_random_bits(random) % count] =
            fmin(scale * pow(10, random_below(random, 40)), RK_MAX_MAGNITUDE);
}

static RkOptions random_options(RkRandom *random, int dims)
{
    RkOptions options = {.restarts = 1, .max_iter = 12, .seed = (int64_t)rk_random_bits(random)};

    if (one_in(random, 3) && dims > 2)
        options.metric = one_in(random, 2) ? RK_COSINE : RK_PEARSON;
    if (one_in(random, 5))
        options.transform = one_in(random, 2) ? RK_SQRT : RK_LOG1P;
    options.unit_length = one_in(random, 8);
    if (options.unit_length)
        options.split_at = random_below(random, dims);
    options.standardize = options.metric == RK_EUCLIDEAN && one_in(random, 6);
    options.init = (RkInit)random_below(random, 3);
    options.tolerance = one_in(random, 2) ? 0 : 1e-3;
    return options;
}

Table random_table(RkRandom *random, int most_rows, int most_dims)
{
    Table table = {.rows = one_in(random, 4) ? random_size(random, most_rows)
                                             : 1 + random_below(random, most_rows)};

    table.dims = random_size(random, most_dims);
    table.options = random_options(random, table.dims);
    table.values = calloc((size_t)table.rows * table.dims, sizeof(double));
    fill_blobs(&table, random);
    distort(&table, random);
    if (one_in(random, 4)) {
        const double scale = pow(10, random_below(random, 290) - 200);

        table.weights = calloc(table.rows, sizeof(double));
        for (int row = 0; row < table.rows; row++)
            table.weights[row] = one_in(random, 10) ? 0 : scale * exp(random_normal(random));
    }
    return table;
}

void free_table(Table *table)
{
    free(table->values);
    free(table->weights);
}

static void swap(double *a, double *b, int count)
{
    for (int i = 0; i < count; i++) {
        double held = a[i];

        a[i] = b[i];
        b[i] = held;
    }
}

void shuffle_table(Table *table, RkRandom *random)
{
    for (int row = 1; row < table->rows; row++) {
        int other = random_below(random, row + 1);

        swap(table->values + (size_t)row * table->dims, table->values + (size_t)other * table->dims,
             table->dims);
        if (table->weights)
            swap(table->weights + row, table->weights + other, 1);
    }
}

RkVector table_row(const Table *table, int row)
{
    return (RkVector){table->values + (size_t)row * table->dims, table->dims, true};
}

RkStore *store_table(RkArena *arena, const Table *table, const RkKernels *kernels)
{
    const RkSpace space = rk_space(kernels, &table->options, table->dims);
    RkStore *store = rk_store_in_space(arena, &space, table->weights != NULL);

    for (int row = 0; row < table->rows; row++) {
        RkVerdict verdict =
            rk_store_add(store, table_row(table, row), table->weights ? table->weights[row] : 1);

        CHECK(verdict.status <= RK_ROW_NO_DIRECTION);
    }
    rk_store_seal(store);
    return store;
}

static bool same_bytes(const void *a, const void *b, size_t bytes)
{
    return bytes == 0 || memcmp(a, b, bytes) == 0;
}

bool same_models(const RkModel *a, const RkModel *b)
{
    const RkCluster *last = &a->clusters[a->cluster_count - 1];

    return a->cluster_count == b->cluster_count && a->iterations == b->iterations &&
           a->converged == b->converged && a->cost == b->cost && a->trial_count == b->trial_count &&
           same_bytes(a->clusters, b->clusters, sizeof(RkCluster) * a->cluster_count) &&
           same_bytes(a->values, b->values, sizeof(double) * (last->first_value + last->stored)) &&
           same_bytes(a->trials, b->trials, sizeof(RkTrial) * a->trial_count) &&
           same_bytes(a->deviations, b->deviations, a->deviations ? sizeof(double) * a->dims : 0);
}
