/*
 * shelf.c: peaks, sketches and shelves, with their error bounds.
 */
#include "core/threshold/shelf.h"

#include <math.h>

#include "core/threshold/index.h"

/* A score is at least the product of the peaks with a center, times this, or else it is 255. */
#define SCORE_SCALE 250

/* Level i has the values above edges[i] up to edges[i + 1], in hundredths. Few peaks are negative.
 */
static const int edges[17] = {-101, -30, -10, 0, 4, 8, 13, 18, 24, 30, 37, 45, 53, 62, 72, 85, 101};

/*
 * Values are ordered only by their power of two and next two bits, over this many such steps down
 * from 2. Smaller ones would round to a weight of 1 or 0.
 */
#define STEPS 32

/* Unrelated centers seldom score this much, so a floor above it lets few through. */
#define USEFUL_PRODUCT 0.42

static int step_of(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);

    const int step = (1024 << 2) - 1 - (int)(bits >> 50 & 0x1fff);

    return step < 0 ? 0 : step < STEPS ? step : STEPS;
}

void rk_find_peaks(const RkSpace *space, const RkRow *row, int32_t *links, RkPeaks *peaks)
{
    const double *values = row->values, fill = row->fill;
    /* The row has length 1, and under Pearson a sum of 0. */
    const double length = sqrt(1 + fill * fill * space->dims), per_length = 1 / length;
    int32_t firsts[STEPS + 1];
    double left = 1;
    int count = 0;

    memset(firsts, -1, sizeof firsts);
    for (int i = 0; i < row->count; i++)
        links[i] = step_of(values[i] - fill);
    for (int i = 0; i < row->count; i++) {
        const int step = links[i];

        links[i] = firsts[step];
        firsts[step] = i;
    }
    peaks->left[0] = 1;
    for (int step = 0; step < STEPS; step++) {
        for (int i = firsts[step]; i >= 0 && count < RK_MOST_PEAKS; i = links[i]) {
            const double value = (values[i] - fill) * per_length;

            peaks->peaks[count++] =
                (RkPeak){row->indices ? row->indices[i] : (uint16_t)i,
                         (int16_t)((int)(value * RK_WEIGHT_SCALE + 256.5) - 256)};
            left -= value * value;
            peaks->left[count] = (float)left;
        }
    }
    peaks->length = length;
    peaks->count = count;
}

static double root(double square)
{
    return sqrt(square > 0 ? square : 0);
}

/*
 * Let h be the part of z / |z| in the peaks, at an angle a from it, so that |h| = cos a and the
 * rest is sin a. A center within reach is at most some angle t from z, and so at most a + t from h.
 * Its product with h is therefore at least cos a * cos(a + t).
 */
static double least_peak_product(const RkPeaks *peaks, int count, double cos_t)
{
    const double left = peaks->left[count];

    return (1 - left) * cos_t - root((1 - left) * left * (1 - cos_t * cos_t));
}

/* Scores are rounded up. The rounding of left, and of levels, moves the product by less than 0.001.
 */
int rk_peaks_floor(const RkPeaks *peaks, int count, double reach)
{
    const double cos_t = rk_least_product(reach) / peaks->length;
    const double floor =
        cos_t > 0 ? (least_peak_product(peaks, count, cos_t) - 0.001) * SCORE_SCALE : 0;

    return floor > 0 ? (int)floor : 0;
}

RkPeakTest rk_peaks_test(const RkPeaks *peaks, double reach)
{
    const double cos_t = rk_least_product(reach) / peaks->length;
    int count = peaks->count > 0;

    /* Once the rest is small, more peaks cannot raise the floor by much. */
    while (count < peaks->count && peaks->left[count] > 0.01F &&
           least_peak_product(peaks, count, cos_t) < USEFUL_PRODUCT)
        count += 1 + count / 8;
    count = count < peaks->count ? count : peaks->count;
    return (RkPeakTest){count, rk_peaks_floor(peaks, count, reach)};
}

RkSketch rk_sketch(const RkPeaks *peaks)
{
    RkSketch sketch = {.length = (float)peaks->length};
    const int most = sizeof sketch.peaks / sizeof *sketch.peaks;
    const int count = peaks->count < most ? peaks->count : most;

    memcpy(sketch.peaks, peaks->peaks, sizeof(RkPeak) * count);
    sketch.rest = (float)root(peaks->left[count]);
    return sketch;
}

/* The weights are off by sqrt(14) / 2 steps at most, which is less than 0.01 with all rounding. */
double rk_sketch_product(const RkSketch *sketch, const double *row)
{
    double product = 0, covered = 0;

    for (size_t i = 0; i < sizeof sketch->peaks / sizeof *sketch->peaks; i++) {
        const double value = sketch->peaks[i].weight ? row[sketch->peaks[i].column] : 0;

        product += value * sketch->peaks[i].weight;
        covered += value * value;
    }
    return sketch->length * (product / RK_WEIGHT_SCALE + sketch->rest * root(1 - covered) + 0.01);
}

static RkLevels *make_levels(RkArena *arena)
{
    RkLevels *levels = RK_NEW(arena, RkLevels, 1);

    for (int grade = -RK_GRADES, level = 0; grade <= RK_GRADES; grade++) {
        level += grade > edges[level + 1];
        levels->of_grade[RK_GRADES + grade] = (uint8_t)level;
    }
    /* The largest product of a value that rounds to the weight with one in the level. */
    for (int weight = -RK_WEIGHT_SCALE; weight <= RK_WEIGHT_SCALE; weight++) {
        for (int level = 0; level < 16; level++) {
            const double low = edges[level], high = edges[level + 1];
            const double most = fmax(weight * low + fabs(low) / 2, weight * high + fabs(high) / 2);

            levels->tables[RK_WEIGHT_SCALE + weight][level] =
                (uint8_t)ceil(fmax(most, 0) * SCORE_SCALE / (RK_WEIGHT_SCALE * RK_GRADES));
        }
    }
    return levels;
}

RkShelf rk_shelf(RkArena *arena, const RkSpace *space)
{
    /* A block should fit the second cache. */
    return (RkShelf){.arena = arena,
                     .space = space,
                     .levels = make_levels(arena),
                     .width = space->dims > 600 ? RK_PEAK_RUN : RK_SHELF_WIDTH};
}

void rk_shelf_put(RkShelf *shelf, int slot, const double *center)
{
    const size_t column_bytes = shelf->width / 2;

    if (slot == shelf->block_count * shelf->width) {
        if (shelf->block_count == shelf->block_capacity)
            RK_GROW(shelf->arena, shelf->blocks, shelf->block_capacity);
        shelf->blocks[shelf->block_count] =
            rk_alloc_zero(shelf->arena, column_bytes * shelf->space->dims);
        shelf->block_count++;
    }
    shelf->slots += slot == shelf->slots;

    const int at = slot % shelf->width, shift = at / 32 % 2 * 4;
    const uint8_t *restrict of_grade = shelf->levels->of_grade;
    uint8_t *restrict bytes = shelf->blocks[slot / shelf->width] + (at / 64 * 32 + at % 32);

    for (int j = 0, dims = shelf->space->dims; j < dims; j++, bytes += column_bytes) {
        const int grade = (int)(center[j] * RK_GRADES + (RK_GRADES + 1 - 1e-6));

        *bytes = (uint8_t)((*bytes & 0xf0 >> shift) | of_grade[grade] << shift);
    }
}

int rk_shelf_scan(const RkShelf *shelf, int block, const RkPeaks *peaks, RkPeakTest test,
                  RkPeakHit *hits)
{
    const int left = shelf->slots - block * shelf->width;

    return shelf->space->kernels->peak_hits(
        shelf->blocks[block], shelf->width, left < shelf->width ? left : shelf->width, peaks->peaks,
        test.count, shelf->levels->tables + RK_WEIGHT_SCALE, test.floor, hits);
}

void rk_shelf_fetch(const RkShelf *shelf, int block, const RkPeaks *peaks, int count)
{
    const int bytes = shelf->width / 2;

    for (int i = 0; block < shelf->block_count && i < count; i++)
        for (int at = 0; at < bytes; at += RK_ALIGNMENT)
            __builtin_prefetch(shelf->blocks[block] + (size_t)peaks->peaks[i].column * bytes + at,
                               0, 2);
}

double rk_sparse_product(const RkSpace *space, const RkRow *mean, const double *row)
{
    const int padded = rk_round_up(mean->count, RK_DOUBLE_LANES);
    const double total =
        space->metric == RK_PEARSON ? space->kernels->sum(mean->values, padded) : 0;
    const double square =
        space->kernels->square(mean->values, padded) - total * total / space->dims;
    double products[4] = {0};
    int i = 0;

    for (; i + 4 <= mean->count; i += 4)
        for (int lane = 0; lane < 4; lane++)
            products[lane] += mean->values[i + lane] * row[mean->indices[i + lane]];
    for (; i < mean->count; i++)
        products[0] += mean->values[i] * row[mean->indices[i]];
    return square > 0x1p-600
               ? (products[0] + products[1] + products[2] + products[3]) / sqrt(square)
               : NAN;
}

bool rk_peaks_suit(const RkSpace *space, const double *examples, int count)
{
    double in_peaks = 0;

    if (space->metric == RK_EUCLIDEAN || space->dims < 64)
        return false;
    /* Of normal noise, a fifth of the squared length lies in values this large. */
    for (size_t i = 0; i < (size_t)count * space->stride; i++)
        if (examples[i] * examples[i] > fmax(5.0 / space->dims, 1.0 / (4 * RK_MOST_PEAKS)))
            in_peaks += examples[i] * examples[i];
    return in_peaks > 0.5 * count;
}
