/*
 * test_doubles.c: the kernels on doubles against plain loops, and the same bits from every table.
 */
#include "support.h"

#define MOST_VALUES 72
#define CENTERS 3

typedef struct Sums {
    double sum, square, shifted_sum, shifted_square, squares[CENTERS];
} Sums;

static bool is_near(double found, long double exact, long double magnitudes)
{
    return fabsl(found - exact) <= 1e-14 * magnitudes;
}

/* These may touch nothing past the count, where NaNs lie. */
static void check_unpadded(const RkKernels *kernels, const double *row, int count, Sums *sums)
{
    const double shift = row[0] / 3;
    double copies[3][MOST_VALUES + 1];
    long double sum = 0, size = 0, square = 0, shifted_square = 0;

    for (int i = 0; i <= MOST_VALUES; i++)
        copies[0][i] = copies[1][i] = copies[2][i] = i < count ? row[i] : NAN;
    sums->sum = kernels->sum(copies[0], count);
    sums->square = kernels->square(copies[0], count);
    sums->shifted_sum = kernels->shift_and_sum(copies[0], count, shift);
    sums->shifted_square = kernels->shift_and_square(copies[1], count, shift);
    copies[2][count] = 1;
    kernels->rescale(copies[2], count, 0.7);
    CHECK(copies[2][count] == 1);
    for (int i = 0; i < count; i++) {
        CHECK(copies[0][i] == row[i] - shift && copies[1][i] == row[i] - shift);
        CHECK(copies[2][i] == row[i] * 0.7);
        sum += row[i];
        size += fabs(row[i]) + fabs(shift);
        square += row[i] * row[i];
        shifted_square += (row[i] - shift) * (row[i] - shift);
    }
    CHECK(is_near(sums->sum, sum, size) && is_near(sums->square, square, square));
    CHECK(is_near(sums->shifted_sum, sum - count * shift, size));
    CHECK(is_near(sums->shifted_square, shifted_square, shifted_square));
}

static void check_padded(const RkKernels *kernels, const double *row, int stride)
{
    double high[MOST_VALUES], low[MOST_VALUES], least = INFINITY, most = 0;

    kernels->square_exactly(row, stride, high, low);
    for (int i = 0; i < stride; i++) {
        CHECK(high[i] == row[i] * row[i] && low[i] == fma(row[i], row[i], -high[i]));
        most = fmax(most, fabs(row[i]));
        least = row[i] != 0 ? fmin(least, fabs(row[i])) : least;
    }
    CHECK(kernels->largest(row, stride) == most && kernels->smallest(row, stride) == least);
}

static void check_judge(const RkKernels *kernels, const double *row, const double *centers,
                        const double *scale, int stride, Sums *sums)
{
    kernels->judge_all(row, centers, CENTERS, scale, stride, sums->squares);
    for (int c = 0; c < CENTERS; c++, centers += stride) {
        long double square = 0;

        for (int i = 0; i < stride; i++)
            square += powl(((long double)row[i] - centers[i]) * (scale ? scale[i] : 1), 2);
        CHECK(is_near(sums->squares[c], square, square));
        CHECK(sums->squares[c] == kernels->judge(row, centers, scale, stride));
    }
}

static bool same_sums(const Sums *a, const Sums *b)
{
    bool same = a->sum == b->sum && a->square == b->square && a->shifted_sum == b->shifted_sum &&
                a->shifted_square == b->shifted_square;

    for (int c = 0; c < CENTERS; c++)
        same &= a->squares[c] == b->squares[c];
    return same;
}

void test_doubles(void)
{
    const RkKernels *tables[MOST_TABLES];
    const int table_count = all_tables(tables, true);
    RkRandom random = {test_seed, 0};

    for (int number = 0; number < 1000; number++) {
        const int count = number % (MOST_VALUES + 1), stride = rk_round_up(count, RK_DOUBLE_LANES);
        const int exponent = random_below(&random, 600) - 300,
                  sparseness = 1 + random_below(&random, 8);
        double values[(1 + CENTERS) * MOST_VALUES], scale[MOST_VALUES];
        Sums sums[MOST_TABLES];

        for (int i = 0; i < COUNT(values); i++) {
            values[i] =
                ldexp(random_normal(&random), exponent) * !random_below(&random, sparseness);
            scale[i % MOST_VALUES] = exp(random_normal(&random));
        }
        for (int t = 0; t < table_count; t++) {
            (void)snprintf(check_context, sizeof check_context, "case %d, %s", number,
                           tables[t]->name);
            check_unpadded(tables[t], values, count, &sums[t]);
            check_padded(tables[t], values, stride);
            check_judge(tables[t], values, values + MOST_VALUES, number % 2 ? scale : NULL, stride,
                        &sums[t]);
            CHECK(same_sums(&sums[t], &sums[0]));
        }
    }
}
