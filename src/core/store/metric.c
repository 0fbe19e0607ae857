/*
 * metric.c: the Euclidean, cosine and Pearson metrics.
 *
 * Between unit vectors, 1 - cos is half the squared distance. Pearson's r is the cosine of the
 * vectors less their means.
 */
#include "core/store/metric.h"

#include <assert.h>
#include <math.h>

/*
 * Scales a row, or any stretch of one, whose values have this sum of squares and whose other dims
 * are its fill. Returns the length before, or 0.
 */
static inline double scale_to_unit(const RkKernels *kernels, RkRow *row, int dims, double square)
{
    double boost = 1;

    square += row->fill * row->fill * (dims - row->count);
    /* A power of two lifts tiny values clear of underflow, and changes no digit. */
    if (square < 0x1p-600) {
        boost = 0x1p700;
        kernels->rescale(row->values, row->count, boost);
        row->fill *= boost;
        square =
            kernels->square(row->values, row->count) + row->fill * row->fill * (dims - row->count);
    }
    if (square == 0)
        return 0;

    const double length = sqrt(square);

    kernels->rescale(row->values, row->count, 1 / length);
    row->fill *= 1 / length;
    return boost == 1 ? length : length / boost;
}

/* Returns the sum of the squares of the values afterwards. */
static inline double subtract_mean(const RkKernels *kernels, RkRow *row, int dims)
{
    /* Taking off one value first is exact where the offset is large, and leaves equals at 0. */
    double total = row->indices ? kernels->sum(row->values, row->count)
                                : kernels->shift_and_sum(row->values, row->count, row->values[0]);

    /* A mean among the subnormal numbers would be too coarse. */
    if (fabs(total) < 0x1p-900 && kernels->square(row->values, row->count) == 0) {
        kernels->rescale(row->values, row->count, 0x1p300);
        total *= 0x1p300;
    }
    row->fill = -total / dims;
    return kernels->shift_and_square(row->values, row->count, -row->fill);
}

static double prepare_cosine(const RkKernels *kernels, RkRow *row, int dims)
{
    return scale_to_unit(kernels, row, dims, kernels->square(row->values, row->count));
}

static double prepare_pearson(const RkKernels *kernels, RkRow *row, int dims)
{
    return scale_to_unit(kernels, row, dims, subtract_mean(kernels, row, dims));
}

static double euclidean_distance(double square)
{
    return sqrt(square);
}

static double euclidean_radius(double distance)
{
    return fmin(distance, sqrt(RK_MAX_SQUARE));
}

/* Rounding can take opposite unit vectors a little over 2 apart. */
static double angular_distance(double square)
{
    return square < 4 ? square / 2 : 2;
}

/* Any distance over 2 takes in every point. The cap keeps the square finite. */
static double angular_radius(double distance)
{
    return sqrt(2 * fmin(distance, 3));
}

const RkMetricOps *rk_metric(RkMetric metric)
{
    static const RkMetricOps table[] = {
        [RK_EUCLIDEAN] = {NULL, euclidean_distance, euclidean_radius, .cost_per_square = 1},
        [RK_COSINE] = {prepare_cosine, angular_distance, angular_radius, .cost_per_square = 0.5,
                       .is_angular = true},
        [RK_PEARSON] = {prepare_pearson, angular_distance, angular_radius, .cost_per_square = 0.5,
                        .is_angular = true, .is_centered = true}};

    assert(metric < sizeof table / sizeof *table);
    return &table[metric];
}

bool rk_center_normalize(RkMetric metric, double *center, int dims)
{
    const RkMetricOps *ops = rk_metric(metric);
    RkRow row = {.values = center, .count = dims};

    return !ops->prepare || ops->prepare(rk_kernels(RK_SIMD_AUTO), &row, dims) > 0;
}
