/*
 * shelf.c: peaks, sketches and shelves, with their error bounds.
 */
#include "core/shelf.h"

#include <math.h>

#include "core/index.h"

/*
 * A peak's weight is its value times WEIGHT_SCALE, and a center's byte its value times BYTE_SCALE,
 * both rounded. Their product over 64 columns is below 204 * 131, and so fits 16 bits.
 */
#define WEIGHT_SCALE 200
#define BYTE_SCALE 127

/* Values are ordered only by their power of two and next two bits, over this many such steps. */
#define STEPS 40

/* Unrelated centers seldom score this much, so a floor above it lets few through. */
#define USEFUL_PRODUCT 0.4

static int step_of(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);

    const int step = (1024 << 2) - (int)(bits >> 50 & 0x1fff);

    return step < 0 ? 0 : step < STEPS ? step : STEPS - 1;
}

void rk_find_peaks(const RkRow *row, uint16_t *order, RkPeaks *peaks)
{
    int starts[STEPS + 1] = {0};
    double left = 0;

    for (int i = 0; i < row->count; i++) {
        const double value = row->values[i] - row->fill;

        left += value * value;
        starts[step_of(value) + 1]++;
    }
    for (int step = 1; step < STEPS; step++)
        starts[step] += starts[step - 1];
    for (int i = 0; i < row->count; i++)
        order[starts[step_of(row->values[i] - row->fill)]++] = (uint16_t)i;

    peaks->length = sqrt(left);
    peaks->count = row->count < RK_MOST_PEAKS ? row->count : RK_MOST_PEAKS;
    peaks->rests[0] = 1;
    left = 1;

    const double per_length = peaks->length > 0 ? 1 / peaks->length : 0;

    for (int i = 0; i < peaks->count; i++) {
        const double value = (row->values[order[i]] - row->fill) * per_length;

        peaks->peaks[i] = (RkPeak){row->indices ? row->indices[order[i]] : order[i],
                                   (int16_t)((int)(value * WEIGHT_SCALE + 256.5) - 256)};
        left -= value * value;
        peaks->rests[i + 1] = sqrtf((float)(left > 0 ? left : 0));
    }
}

/*
 * Let h be the part of z / |z| in the peaks, at an angle a from it, so that |h| = cos a and the
 * rest is sin a. A center within reach is at most some angle t from z, and so at most a + t from h.
 * Its product with h is therefore at least cos a * cos(a + t).
 */
static double least_peak_product(const RkPeaks *peaks, int count, double cos_t)
{
    const double sin_a = peaks->rests[count], cos_a = sqrt(fmax(1 - sin_a * sin_a, 0));

    return cos_a * (cos_a * cos_t - sin_a * sqrt(fmax(1 - cos_t * cos_t, 0)));
}

/*
 * Rounding the weights moves h by at most sqrt(count) / 2 steps, and rounding a byte moves the
 * score by at most half its weight. The rests' own rounding moves the product by less than 0.001.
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
    while (count < peaks->count && peaks->rests[count] > 0.1 &&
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
    sketch.rest = peaks->rests[count];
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
    return sketch->length *
           (product / WEIGHT_SCALE + sketch->rest * sqrt(fmax(1 - covered, 0)) + 0.01);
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
    const int count = shelf->space->kernels->peak_hits(shelf->blocks[block], shelf->width, slots,
                                                       peaks->peaks, test.count, test.floor, hits);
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
