/*
 * shelf.h: a screen for unit vectors whose length lies mostly in a few columns, as in spectra.
 *
 * A shelf has four bits for each center and column, by columns, so that a row's few largest values
 * meet all centers at once. The row's other values can add only so much: see rk_peaks_floor.
 */
#ifndef RINGKM_SHELF_H
#define RINGKM_SHELF_H

#include "core/arena.h"
#include "core/store/space.h"

#define RK_MOST_PEAKS 64
#define RK_SHELF_WIDTH 512
/* A peak's weight is its value times this, rounded. */
#define RK_WEIGHT_SCALE 200
/* A center's grade in a column is its value times this, rounded up. */
#define RK_GRADES 100

/*
 * A prepared row is z plus its fill in every column; a dense row's is its first value. Only Pearson
 * has a fill, and its centers sum to zero, so the row's product with a center is z's. These are the
 * largest values of z / |z|.
 */
typedef struct RkPeaks {
    double length; /* of z */
    int count;
    RkPeak peaks[RK_MOST_PEAKS];
    float left[RK_MOST_PEAKS + 1]; /* the squared length of what the first so many leave out */
} RkPeaks;

/* links is scratch for the row's count. */
void rk_find_peaks(const RkSpace *space, const RkRow *row, int32_t *links, RkPeaks *peaks);

/* How many peaks to multiply, and the least score that a center can have if it is within reach. */
typedef struct RkPeakTest {
    int count;
    int floor;
} RkPeakTest;

RkPeakTest rk_peaks_test(const RkPeaks *peaks, double reach);
int rk_peaks_floor(const RkPeaks *peaks, int count, double reach);

/* A center's largest values, in one cache line. */
typedef struct RkSketch {
    RkPeak peaks[14];
    float length, rest;
} RkSketch;

RkSketch rk_sketch(const RkPeaks *peaks);

/* At least the product of the sketched center with a dense, prepared row. */
double rk_sketch_product(const RkSketch *sketch, const double *row);

/*
 * The product of a dense, prepared row with the center whose mean is this sparse row, to within
 * 1e-9, without preparing that. NaN if it cannot tell.
 */
double rk_sparse_product(const RkSpace *space, const RkRow *mean, const double *row);

static inline double rk_least_product(double reach)
{
    return 1 - reach * reach / 2 - 1e-7;
}

typedef struct RkLevels {
    uint8_t of_grade[2 * RK_GRADES + 1];
    RkPeakTable tables[2 * RK_WEIGHT_SCALE + 1]; /* by weight */
} RkLevels;

typedef struct RkShelf {
    const RkLevels *levels;
    RkArena *arena;
    const RkSpace *space;
    int width;        /* the slots of a block */
    uint8_t **blocks; /* each [column][slot] */
    int block_count, block_capacity;
    int slots;
} RkShelf;

RkShelf rk_shelf(RkArena *arena, const RkSpace *space);

/* Into a slot in use, or the next. */
void rk_shelf_put(RkShelf *shelf, int slot, const double *center);

static inline int rk_shelf_blocks(const RkShelf *shelf)
{
    return (shelf->slots + shelf->width - 1) / shelf->width;
}

/* Lists a block's slots, counted from its first, that pass. hits has room for RK_SHELF_WIDTH + 1.
 */
int rk_shelf_scan(const RkShelf *shelf, int block, const RkPeaks *peaks, RkPeakTest test,
                  RkPeakHit *hits);

/* A hint that the block will be scanned with the first count peaks. */
void rk_shelf_fetch(const RkShelf *shelf, int block, const RkPeaks *peaks, int count);

#endif
