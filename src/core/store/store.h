/*
 * store.h: the rows of a fit, as records in blocks.
 *
 * A block is a table of slots, then its records; a weighted record starts with its weight. Slot i
 * holds where record i starts, times 8, plus its form; the slot after the last holds the end.
 * Where blocks break depends on the memory limit, so no result may depend on it.
 */
#ifndef RINGKM_STORE_H
#define RINGKM_STORE_H

#include "core/base/extent.h"
#include "core/store/record.h"

#define RK_MAX_ROWS INT32_MAX
#define RK_BLOCK_ROWS 512
#define RK_SLOT_FORM_BITS 3

/* A scaled weight below this, 1e-208 of the largest, counts as 0: its products would underflow. */
#define RK_LEAST_WEIGHT 0x1p-400

typedef struct RkBlock {
    RkExtent *extent;
    uint32_t offset;
    uint32_t bytes;
    int32_t first_row;
    int32_t rows;
} RkBlock;

typedef struct RkStore {
    RkArena *arena;
    RkHost *host;
    RkSpace space;
    bool weighted;
    bool tiny; /* every transformed value is below RK_TINY */
    int64_t rows;
    int64_t sealed_rows; /* as of the last rk_store_seal */
    RkBlock *blocks;
    int block_count, block_capacity;
    uint32_t largest_block;

    /* The last block's extent while it takes rows, its size, and how many more rows have slots. */
    RkExtent *filling;
    uint32_t filling_bytes;
    int free_slots;

    /* If not NULL, it takes the rows, and the store has no blocks. */
    struct RkChunkSink *sink;

    /* The limbs that sums of its rows are known to need; both 0 until a tally finds out. */
    int first_limb, end_limb;

    double largest_weight;
    /* Weights are read times 2^weight_exponent, which keeps products clear of underflow. */
    int weight_exponent;
    double weight_factors[2];
} RkStore;

/* Only the options that define the space are used, and they are copied. */
RkStore *rk_store_create(RkArena *arena, const RkOptions *options, int dims, bool weighted);

/* Keeps the row if it is usable. It has the store's dims, and a weight from 0 to 1e100. */
RkVerdict rk_store_add(RkStore *store, RkVector vector, double weight);
int64_t rk_store_rows(const RkStore *store);
double rk_store_largest_weight(const RkStore *store);

RkStore *rk_store_in_space(RkArena *arena, const RkSpace *space, bool weighted);
void rk_store_copy(RkStore *store, RkRecord record, double weight);

/* The most rows that a block may have. */
int rk_store_block_rows(const RkStore *store);

/* Makes room for a block with a record of this size. Returns the most bytes that it may have. */
uint32_t rk_store_room(RkStore *store, uint32_t record_bytes);

/* Adds a block within that room. Its contents are for the caller to write. */
RkBlock *rk_store_add_block(RkStore *store, int rows, uint32_t bytes);

/* Moves the rows of another store of the same arena and space to this one, and frees that. */
void rk_store_merge(RkStore *store, RkStore *other);

/* Ends the adding. Call it before reading. */
void rk_store_seal(RkStore *store);

int rk_store_find_block(const RkStore *store, int64_t row);

#endif
