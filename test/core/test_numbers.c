/*
 * test_numbers.c: exact sums against 128-bit integers, and records against their input.
 */
#include <float.h>

#include "core/pass/exact.h"
#include "support.h"

#define TERMS 200

static void check_sum(const RkKernels *kernels, RkRandom *random)
{
    const int exponent = random_below(random, 1500) - 1074, divisor = 1 << random_below(random, 20);
    int64_t sums[RK_ALL_LIMBS][RK_DOUBLE_LANES] = {};
    const RkLimbs limbs = {sums[0], 0, RK_ALL_LIMBS - 2, RK_DOUBLE_LANES};
    int64_t others[RK_ALL_LIMBS][RK_DOUBLE_LANES] = {};
    const RkLimbs elsewhere = {others[0], 0, limbs.count, RK_DOUBLE_LANES};
    RkExact parts[2] = {};
    double rest[RK_DOUBLE_LANES], mean[RK_DOUBLE_LANES];
    __int128 total = 0;

    for (int i = 0; i < TERMS; i++) {
        const int64_t mantissa = (int64_t)rk_random_bits(random) >> (11 + random_below(random, 50));
        const int shift = random_below(random, 60);
        /* The second term comes and goes, and must leave no trace. */
        const double term[RK_DOUBLE_LANES] = {ldexp((double)mantissa, exponent + shift)};
        const double visitor[RK_DOUBLE_LANES] = {
            ldexp(random_normal(random), random_below(random, 1600) - 1000)};

        total += mantissa * ((__int128)1 << shift);
        rk_exact_add(&parts[i % 2], term[0]);
        rk_exact_add(&parts[0], visitor[0]);
        rk_exact_add(&parts[1], -visitor[0]);
        CHECK(kernels->accumulate(&limbs, NULL, visitor, NULL, 1, rest));
        CHECK(kernels->accumulate(&limbs, NULL, term, NULL, 1, rest));
        CHECK(kernels->accumulate(&elsewhere, sums[0], visitor, NULL, 1, rest));
    }
    rk_exact_merge(&parts[0], &parts[1]);
    CHECK(rk_exact_value(kernels, &parts[0]).high == ldexp((double)total, exponent));
    kernels->divide(limbs, (RkWide){divisor, 0}, mean);
    CHECK(mean[0] == ldexp((double)total, exponent) / divisor);
}

/* The mean of equal rows is that row, whatever their weights. */
static void check_mean(const RkKernels *kernels, RkRandom *random)
{
    const double row[RK_DOUBLE_LANES] = {0.1, random_normal(random), 1e100, -1e-200 / 3};
    int64_t sums[RK_ALL_LIMBS][RK_DOUBLE_LANES] = {};
    const RkLimbs limbs = {sums[0], 0, RK_ALL_LIMBS - 2, RK_DOUBLE_LANES};
    double high[RK_DOUBLE_LANES], low[RK_DOUBLE_LANES], rest[RK_DOUBLE_LANES];
    RkExact weights = {};

    for (int i = random_below(random, 9); i >= 0; i--) {
        const double weight = exp(5 * random_normal(random));

        kernels->multiply_exactly(row, RK_DOUBLE_LANES, weight, high, low);
        CHECK(kernels->accumulate(&limbs, NULL, high, NULL, RK_DOUBLE_LANES, rest));
        CHECK(kernels->accumulate(&limbs, NULL, low, NULL, RK_DOUBLE_LANES, rest));
        rk_exact_add(&weights, weight);
    }
    kernels->divide(limbs, rk_exact_value(kernels, &weights), high);
    for (int j = 0; j < RK_DOUBLE_LANES; j++)
        CHECK(high[j] == row[j]);
}

void test_exact_sums(void)
{
    const RkKernels *tables[MOST_TABLES];
    RkRandom random = {test_seed, 0};

    for (int t = all_tables(tables, true) - 1; t >= 0; t--) {
        for (int i = 0; i < 300; i++) {
            check_sum(tables[t], &random);
            check_mean(tables[t], &random);
        }
    }
}

static void check_round_trip(const RkSpace *space, RkVector vector, const double *expected)
{
    RkRecord record;
    RkRow row = {.values = calloc(space->stride, sizeof(double))};
    double *dense = calloc(space->stride, sizeof(double));
    void *data = malloc(sizeof(double) * space->dims);

    CHECK(rk_record_encode(space, vector, data, &record).status == RK_ROW_USABLE);
    rk_record_read(space, record, &row);
    if (row.indices)
        space->kernels->scatter(row.values, row.indices, row.count, 0, dense, space->dims);
    for (int j = 0; j < space->dims; j++) {
        const double value = row.indices ? dense[j] : row.values[j];

        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): expected has dims values */
        CHECK(value == expected[j] && (value != 0 || !signbit(value)));
    }
    free(data);
    free(dense);
    free(row.values);
}

/* The vector lies at an odd address, and ends where its memory does. */
static void check_view(const RkSpace *space, RkVector vector, const double *expected)
{
    const size_t bytes = (vector.is_double ? sizeof(double) : sizeof(float)) * vector.dims;
    char *memory = malloc(1 + bytes);
    void *data = malloc(sizeof(double) * space->dims);
    RkRow row = {.values = calloc(space->stride, sizeof(double))};
    RkRecord record;
    int stored = 0;

    vector.values = memcpy(memory + 1, vector.values, bytes);
    CHECK(rk_record_view(space, vector, data, &record).status == RK_ROW_USABLE);
    rk_record_read(space, record, &row);
    for (int j = 0; j < space->dims; j++) {
        const bool is_stored = !row.indices || (stored < row.count && row.indices[stored] == j);

        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): expected has dims values */
        CHECK((is_stored ? row.values[stored++] : 0) == expected[j]);
    }
    free(memory);
    free(data);
    free(row.values);
}

static void check_record(const RkKernels *kernels, RkRandom *random)
{
    static const double kinds[] = {-0.0, 1,       -32767, 32767, 32768,
                                   0.5,  FLT_MAX, 1e-40F, 0.1,   -1e100};
    static const double faults[] = {NAN, INFINITY, -INFINITY, -1};
    static const RkRowStatus verdicts[] = {RK_ROW_NOT_A_NUMBER, RK_ROW_TOO_LARGE, RK_ROW_TOO_LARGE,
                                           RK_ROW_OUTSIDE_DOMAIN};
    const int dims = 1 + random_below(random, 100), widest = 1 + random_below(random, COUNT(kinds));
    const int sparseness = 1 + random_below(random, 6), fault = random_below(random, COUNT(faults));
    RkSpace space = rk_space(kernels, &(RkOptions){}, dims);
    double *doubles = malloc(sizeof(double) * dims);
    float *floats = malloc(sizeof(float) * dims);
    const RkVector both[] = {{doubles, dims, true}, {floats, dims, false}};
    RkPlan plans[2];
    double scratch[RK_PLAN_SCRATCH(100)];

    for (int j = 0; j < dims; j++) {
        doubles[j] = random_below(random, sparseness) ? 0 : kinds[random_below(random, widest)];
        floats[j] = widest <= 8 ? (float)doubles[j] : 0;
    }
    for (int i = 0; i < (widest <= 8 ? 2 : 1); i++) {
        check_round_trip(&space, both[i], doubles);
        check_view(&space, both[i], doubles);
        rk_record_plan(&space, both[i], scratch, &plans[i]);
        CHECK(plans[i].record.form == plans[0].record.form &&
              plans[i].record.bytes == plans[0].record.bytes);
    }

    const int at = random_below(random, dims);

    space.transform = RK_LOG1P;
    for (int j = 0; j < dims; j++)
        floats[j] = (float)(doubles[j] = j == at          ? faults[fault]
                                         : j % sparseness ? 0
                                                          : -1 + FLT_EPSILON / 2);
    for (int i = 0; i < 2; i++) {
        RkVerdict verdict = rk_record_plan(&space, both[i], scratch, plans);

        CHECK(verdict.status == verdicts[fault] && verdict.element == at);
    }
    free(doubles);
    free(floats);
}

void test_records(void)
{
    const RkKernels *tables[MOST_TABLES];
    RkRandom random = {test_seed, 0};

    for (int t = all_tables(tables, true) - 1; t >= 0; t--)
        for (int i = 0; i < 3000; i++)
            check_record(tables[t], &random);
}
