/*
 * peaks.h: bounds on the products of unit vectors whose length lies mostly in a few columns.
 */
#ifndef RINGKM_INDEX_PEAKS_H
#define RINGKM_INDEX_PEAKS_H

#include "core/store/space.h"

#define RK_MOST_PEAKS 64
/* A peak's weight is its value times this, rounded. */
#define RK_WEIGHT_SCALE 200
/* A score is at least the product of some peaks with a center, times this, or else it is 255. */
#define RK_SCORE_SCALE 250

/*
 * A prepared row is z plus a fill in every column; a dense row's is a typical value. Only Pearson
 * has a fill, and its centers sum to zero, so the row's product with a center is z's. These are the
 * largest values of z / |z|.
 */
typedef struct RkPeaks {
    double fill;
    double length; /* of z */
    int count;
    RkPeak peaks[RK_MOST_PEAKS];
    float left[RK_MOST_PEAKS + 1]; /* the squared length of what the first so many leave out */
} RkPeaks;

/* Scratch holds twice the row's count. */
void rk_find_peaks(const RkSpace *space, const RkRow *row, uint16_t *scratch, RkPeaks *peaks);

/* How many peaks to multiply, and the least score of a center within the radius. */
typedef struct RkPeakTest {
    int count;
    int floor;
} RkPeakTest;

/* With as many peaks as it takes to keep most unrelated centers out. */
RkPeakTest rk_peaks_test(const RkPeaks *peaks, double radius);
/* With this many, or as near to that as there are. */
RkPeakTest rk_peaks_test_with(const RkPeaks *peaks, int count, double radius);

/* As many columns and weights as fill 64 bytes, with the rest of the line. */
#define RK_LINE_PEAKS 14

/* A center's largest values, a cache line at a time. */
typedef struct RkPeakSummary {
    struct RkSummaryLine {
        uint16_t columns[RK_LINE_PEAKS];
        int16_t weights[RK_LINE_PEAKS];
        float length;  /* of z */
        uint16_t rest; /* the length of what this line and any before it leave out */
        bool is_pivot; /* set by the index, which thus spares a cache miss */
    } lines[2];
} RkPeakSummary;

/* Of a dense, prepared center. */
RkPeakSummary rk_peak_summary(const RkPeaks *peaks, const double *center);

/* At least the product of the center with a dense, prepared row; coarse if it is below least. */
double rk_summary_product(const RkPeakSummary *summary, const double *row, double least);

/*
 * The product of a dense, prepared row with the center whose mean is this sparse row, to within
 * 1e-9, without preparing that. NaN if it cannot tell.
 */
double rk_sparse_product(const RkSpace *space, const RkRow *mean, const double *row);

/*
 * The least product of unit vectors within a radius. The 1e-7 is for the 1e-9 by which a center's
 * length and sum, or a sparse product, may be off.
 */
static inline double rk_least_product(double radius)
{
    return 1 - radius * radius / 2 - 1e-7;
}

#endif
