/*
 * shelf.c: peaks, sketches and shelves, with their error bounds.
 */
#include "core/threshold/shelf.h"

#include <math.h>

#include "core/threshold/index.h"

/*
 * A peak's weight is its value times WEIGHT_SCALE, and a center's byte its value times BYTE_SCALE,
 * both rounded. Their product over 64 columns is below 204 * 131, and so fits 16 bits.
 */
#define WEIGHT_SCALE 200
#define BYTE_SCALE 127

/*
 * Values are ordered only by their power of two and next two bits, over this many such steps down
 * from 2. Smaller ones would round to a weight of 1 or 0.
 */
#define STEPS 32

/* Unrelated centers seldom score this much, so a floor above it lets few through. */
#define USEFUL_PRODUCT 0.4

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

            peaks->peaks[count++] = (RkPeak){row->indices ? row->indices[i] : (uint16_t)i,
                                             (int16_t)((int)(value * WEIGHT_SCALE + 256.5) - 256)};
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

/*
 * Rounding the weights moves h by at most sqrt(count) / 2 steps, and rounding a byte moves the
 * score by at most half its weight. The rounding of left moves the product by less than 0.001.
 */
int rk_peaks_floor(const RkPeaks *peaks, int count, double reach)
{
    const double cos_t = rk_least_product(reach) / peaks->length;
    int weights = 0;

    if (!(cos_t > 0))
        return INT16_MIN;
    for (int i = 0; i < count; i++)
        weights += peaks->peaks[i].weight < 0 ? -peaks->peaks[i].weight : peaks->peaks[i].weight;
    return (int)((least_peak_product(peaks, count, cos_t) - 0.001) * (WEIGHT_SCALE * BYTE_SCALE) -
                 0.5 * BYTE_SCALE * sqrt(count) - 0.5 * weights - 2);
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
    return (RkPeakTest){count, rk_peaks_floor(peaks, count, reach), true};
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
    return sketch->length * (product / WEIGHT_SCALE + sketch->rest * root(1 - covered) + 0.01);
}

RkShelf rk_shelf(RkArena *arena, const RkSpace *space)
{
    /* A block should fit the second cache; no kernel takes fewer than 256 slots at once. */
    return (RkShelf){
        .arena = arena, .space = space, .width = space->dims > 600 ? 256 : RK_SHELF_WIDTH};
}

void rk_shelf_put(RkShelf *shelf, int slot, const double *center)
{
    const size_t width = shelf->width;

    if (slot == shelf->block_count * shelf->width) {
        if (shelf->block_count == shelf->block_capacity)
            RK_GROW(shelf->arena, shelf->blocks, shelf->block_capacity);
        shelf->blocks[shelf->block_count] = rk_alloc_zero(shelf->arena, width * shelf->space->dims);
        shelf->block_count++;
    }
    shelf->slots += slot == shelf->slots;

    uint8_t *bytes = shelf->blocks[slot / width] + slot % width;

    for (int j = 0, dims = shelf->space->dims; j < dims; j++)
        bytes[j * width] = (uint8_t)(int)(center[j] * BYTE_SCALE + (RK_PEAK_BIAS + 0.5));
}

int rk_shelf_scan(const RkShelf *shelf, int block, const RkPeaks *peaks, RkPeakTest test,
                  RkPeakHit *hits)
{
    const int left = shelf->slots - block * shelf->width,
              slots = left < shelf->width ? left : shelf->width;
    const int count =
        shelf->space->kernels->peak_hits(shelf->blocks[block], shelf->width, slots, peaks->peaks,
                                         test.count, test.floor, test.cold, hits);
    int kept = 0;

    if (slots == shelf->width)
        return count;
    for (int i = 0; i < count; i++) {
        hits[kept] = hits[i];
        kept += hits[i].slot < slots;
    }
    return kept;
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
