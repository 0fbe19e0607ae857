/*
 * peaks.c: a row's peaks and a center's summary, with their error bounds.
 */
#include "core/index/peaks.h"

#include "core/index/index.h"

/*
 * Values are ordered only by their power of two and next two bits, over this many such steps down
 * from 2. Smaller ones would round to a weight of 1 or 0.
 */
#define STEPS 32

/* Unrelated centers seldom score this much, so a floor above it lets few through. */
#define USEFUL_PRODUCT 0.42

/* Odd, to have a middle. Most values are the baseline, so a few find it. */
#define BASELINE_SAMPLE 11

/* A summary's weights and rests are in these parts of 1. */
#define SUMMARY_SCALE 32000

static int step_of(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);

    const int step = (1024 << 2) - 1 - (int)(bits >> 50 & 0x1fff);

    return step < 0 ? 0 : step;
}

/* The median of a few of a dense row's values. */
static double baseline(const RkRow *row)
{
    double sorted[BASELINE_SAMPLE];

    for (int i = 0; i < BASELINE_SAMPLE; i++) {
        const double value = row->values[(2 * i + 1) * row->count / (2 * BASELINE_SAMPLE)];
        int at = i;

        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    return sorted[BASELINE_SAMPLE / 2];
}

/* Lists the positions of the largest values, and returns how many. It may write one more. */
static int list_largest(const RkRow *row, double fill, uint16_t *scratch, uint16_t *largest)
{
    const double *values = row->values;
    const int count = row->count;
    uint16_t *restrict steps = scratch, *restrict positions = scratch + count;
    int32_t starts[STEPS + 1] = {};
    int kept = 0;

    /* The small values go first: they would all wait on one counter. */
    for (int i = 0; i < count; i++) {
        const int step = step_of(values[i] - fill);

        steps[kept] = (uint16_t)step;
        positions[kept] = (uint16_t)i;
        kept += step < STEPS;
    }
    for (int i = 0; i < kept; i++)
        starts[steps[i] + 1]++;
    for (int step = 1; step < STEPS; step++)
        starts[step] += starts[step - 1];
    for (int i = 0; i < kept; i++) {
        const int at = starts[steps[i]]++;

        largest[at < RK_MOST_PEAKS ? at : RK_MOST_PEAKS] = positions[i];
    }
    return kept < RK_MOST_PEAKS ? kept : RK_MOST_PEAKS;
}

void rk_find_peaks(const RkSpace *space, const RkRow *row, uint16_t *scratch, RkPeaks *peaks)
{
    const double *values = row->values,
                 fill = row->indices || !space->metric->is_centered ? row->fill : baseline(row);
    /* The row has length 1, and under Pearson a sum of 0. */
    const double length = sqrt(1 + fill * fill * space->dims), per_length = 1 / length;
    uint16_t largest[RK_MOST_PEAKS + 1];
    const int count = list_largest(row, fill, scratch, largest);
    double left = 1;

    peaks->left[0] = 1;
    for (int i = 0; i < count; i++) {
        const double value = (values[largest[i]] - fill) * per_length;

        peaks->peaks[i] = (RkPeak){row->indices ? row->indices[largest[i]] : largest[i],
                                   (int16_t)((int)(value * RK_WEIGHT_SCALE + 256.5) - 256)};
        left -= value * value;
        peaks->left[i + 1] = (float)left;
    }
    peaks->fill = fill;
    peaks->length = length;
    peaks->count = count;
}

static double root(double square)
{
    return sqrt(square > 0 ? square : 0);
}

/*
 * Let h be the part of z / |z| in the peaks, at an angle a from it, so that |h| = cos a and the
 * rest is sin a. A center within the radius is at most some angle t from z, and so at most a + t
 * from h. Its product with h is therefore at least cos a * cos(a + t).
 */
static double least_peak_product(const RkPeaks *peaks, int count, double cos_t)
{
    const double left = peaks->left[count];

    return (1 - left) * cos_t - root((1 - left) * left * (1 - cos_t * cos_t));
}

/* Scores are rounded up. The rounding of left, and of levels, moves the product by under 0.001. */
RkPeakTest rk_peaks_test_with(const RkPeaks *peaks, int count, double radius)
{
    count = count < 1 ? 1 : count;
    count = count < peaks->count ? count : peaks->count;

    const double cos_t = rk_least_product(radius) / peaks->length;
    const double floor =
        cos_t > 0 ? (least_peak_product(peaks, count, cos_t) - 0.001) * RK_SCORE_SCALE : 0;

    return (RkPeakTest){count, floor > 0 ? (int)floor : 0};
}

RkPeakTest rk_peaks_test(const RkPeaks *peaks, double radius)
{
    const double cos_t = rk_least_product(radius) / peaks->length;
    int count = 1;

    /* Once the rest is small, more peaks cannot raise the floor by much. */
    while (count < peaks->count && peaks->left[count] > 0.01F &&
           least_peak_product(peaks, count, cos_t) < USEFUL_PRODUCT)
        count += 1 + count / 8;
    return rk_peaks_test_with(peaks, count, radius);
}

RkPeakSummary rk_peak_summary(const RkPeaks *peaks, const double *center)
{
    const double scale = SUMMARY_SCALE / peaks->length;
    RkPeakSummary summary = {};
    int count = 0;

    for (struct RkSummaryLine *line = summary.lines; line < summary.lines + 2; line++) {
        for (int i = 0; i < RK_LINE_PEAKS && count < peaks->count; i++, count++) {
            line->columns[i] = peaks->peaks[count].column;
            line->weights[i] = (int16_t)((center[line->columns[i]] - peaks->fill) * scale);
        }
        line->length = (float)peaks->length;
        line->rest = (uint16_t)(root(peaks->left[count]) * SUMMARY_SCALE + 1);
    }
    return summary;
}

/* The weights are off by less than a part each, and the rest by the rounding of left. */
double rk_summary_product(const RkPeakSummary *summary, const double *row, double least)
{
    double products[2] = {}, squares[2] = {}, bound = 0;

    for (const struct RkSummaryLine *line = summary->lines; line < summary->lines + 2; line++) {
        for (int i = 0; i < RK_LINE_PEAKS; i++) {
            const double value = line->weights[i] ? row[line->columns[i]] : 0;

            products[i % 2] += value * line->weights[i];
            squares[i % 2] += value * value;
        }
        bound = line->length * (1.0 / SUMMARY_SCALE) *
                (products[0] + products[1] + line->rest * root(1 - squares[0] - squares[1]) +
                 0.001 * SUMMARY_SCALE);
        if (bound < least)
            break;
    }
    return bound;
}

double rk_sparse_product(const RkSpace *space, const RkRow *mean, const double *row)
{
    const int padded = rk_round_up(mean->count, RK_DOUBLE_LANES);
    const double total = space->metric->is_centered ? space->kernels->sum(mean->values, padded) : 0;
    const double square =
        space->kernels->square(mean->values, padded) - total * total / space->dims;
    double products[4] = {};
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

    if (!space->metric->is_angular || space->dims < 64)
        return false;
    /* Of normal noise, a fifth of the squared length lies in values this large. */
    for (size_t i = 0; i < (size_t)count * space->stride; i++)
        if (examples[i] * examples[i] > fmax(5.0 / space->dims, 1.0 / (4 * RK_MOST_PEAKS)))
            in_peaks += examples[i] * examples[i];
    return in_peaks > 0.5 * count;
}
