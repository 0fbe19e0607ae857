/*
 * shelf.h: a screen for unit vectors whose length lies mostly in a few columns, as in spectra.
 *
 * A shelf has four bits for each center and column, by columns, so that a row's few largest values
 * meet all centers at once. The row's other values can add only so much: see peaks.c.
 */
#ifndef RINGKM_SHELF_H
#define RINGKM_SHELF_H

#include "core/base/arena.h"
#include "core/index/peaks.h"

#define RK_SHELF_WIDTH 1024
/* A center's grade in a column is its value times this, rounded up. */
#define RK_GRADES 100

typedef struct RkLevels {
    uint8_t of_grade[2 * RK_GRADES + 1];
    RkPeakTable tables[2 * RK_WEIGHT_SCALE + 1]; /* by weight */
} RkLevels;

/* Blocks lie side by side in slabs, so that a column of a large shelf is read as a stream. */
typedef struct RkShelfBlock {
    uint8_t *levels; /* [column][slot] */
    int pitch;       /* in bytes, from one column to the next */
} RkShelfBlock;

typedef struct RkShelf {
    const RkLevels *levels;
    RkArena *arena;
    const RkSpace *space;
    int width; /* the slots of a block */
    RkShelfBlock *blocks;
    int block_count, block_capacity;
    int slots; /* in use; the others are blank */
} RkShelf;

RkShelf rk_shelf(RkArena *arena, const RkSpace *space);

/* Into a slot in use, or the next. Without a center the slot is blank, and seldom passes. */
void rk_shelf_put(RkShelf *shelf, int slot, const double *center);
void rk_shelf_empty(RkShelf *shelf);

static inline int rk_shelf_blocks(const RkShelf *shelf)
{
    return (shelf->slots + shelf->width - 1) / shelf->width;
}

/* Lists the slots that pass, counted from the block's first. hits holds RK_SHELF_WIDTH + 1. */
int rk_shelf_scan(const RkShelf *shelf, int block, const RkPeaks *peaks, RkPeakTest test,
                  RkPeakHit *hits);

/* A hint that the block will be scanned with the first count peaks. */
void rk_shelf_fetch(const RkShelf *shelf, int block, const RkPeaks *peaks, int count);

#endif
