/*
 * quantized.h: a screen for unit vectors whose length lies mostly in a few columns, as in spectra.
 *
 * It has four bits for each center and column, stored by column, so that a row's few largest values
 * meet all centers at once. The row's other values can add only so much: see peaks.c.
 */
#ifndef RINGKM_QUANTIZED_H
#define RINGKM_QUANTIZED_H

#include "core/base/arena.h"
#include "core/index/peaks.h"

#define RK_QUANTIZED_WIDTH 1024
/* A center's grade in a column is its value times this, rounded up. */
#define RK_GRADES 100

typedef struct RkLevels {
    uint8_t of_grade[2 * RK_GRADES + 1];
    RkPeakTable tables[2 * RK_WEIGHT_SCALE + 1]; /* by weight */
} RkLevels;

/* Blocks lie side by side in slabs, so that a long column is read as a stream. */
typedef struct RkQuantizedBlock {
    uint8_t *levels; /* [column][slot] */
    int pitch;       /* in bytes, from one column to the next */
} RkQuantizedBlock;

typedef struct RkQuantizedColumns {
    const RkLevels *levels;
    RkArena *arena;
    const RkSpace *space;
    int width; /* the slots of a block */
    RkQuantizedBlock *blocks;
    int block_count, block_capacity;
    int slots; /* in use; the others are blank */
} RkQuantizedColumns;

RkQuantizedColumns rk_quantized(RkArena *arena, const RkSpace *space);

/* Into a slot in use, or the next. Without a center the slot is blank, and seldom passes. */
void rk_quantized_put(RkQuantizedColumns *quantized, int slot, const double *center);
void rk_quantized_empty(RkQuantizedColumns *quantized);

static inline int rk_quantized_blocks(const RkQuantizedColumns *quantized)
{
    return (quantized->slots + quantized->width - 1) / quantized->width;
}

/* Lists the slots that pass, counted from the block's first. hits holds RK_QUANTIZED_WIDTH + 1. */
int rk_quantized_scan(const RkQuantizedColumns *quantized, int block, const RkPeaks *peaks,
                      RkPeakTest test, RkPeakHit *hits);

/* A hint that the block will be scanned with the first count peaks. */
void rk_quantized_fetch(const RkQuantizedColumns *quantized, int block, const RkPeaks *peaks,
                        int count);

#endif
