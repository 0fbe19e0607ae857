/*
 * tile.h: one block of a store on loan to one thread, and the side columns that go with it.
 *
 * Rows are numbered within the tile. What is returned for a row lasts until another is asked for.
 */
#ifndef RINGKM_TILE_H
#define RINGKM_TILE_H

#include "core/base/thread_pool.h"
#include "core/store/store.h"

typedef struct RkTile {
    alignas(RK_ALIGNMENT) RkWorker *worker;
    int thread; /* the worker's index, for what each thread has of its own */
    const RkSpace *space;
    const RkStore *store;
    int block;
    int rows;
    int64_t first_row;

    const char *data;
    /* A spilled block is read into buffer: at first row by row, since few may be wanted. */
    char *buffer;
    uint32_t buffer_bytes;
    bool partial;
    int rows_fetched, last_fetched;

    int current; /* the row that is prepared, or -1 */
    RkRow row;
    RkRow dense; /* the same row, if it is sparse, spread over all columns */
    bool dense_ready;
} RkTile;

void rk_tile_init(RkTile *tile, RkArena *arena, RkWorker *worker, const RkSpace *space);

/* Before a pass: makes sure that the tile can read the store's blocks, should they be spilled. */
void rk_tile_provide(RkTile *tile, RkArena *arena, const RkStore *store);

/* Frees its memory before the arena would. */
void rk_tile_release(RkTile *tile);

void rk_tile_open(RkTile *tile, const RkStore *store, int position);

/* Makes a tile of one row that is in no store. False if the row has no direction. */
bool rk_tile_open_record(RkTile *tile, RkRecord record);

RkRecord rk_tile_record(RkTile *tile, int row);
/* Times the store's 2^weight_exponent. */
double rk_tile_weight(RkTile *tile, int row);
const RkRow *rk_tile_row(RkTile *tile, int row);
/* All of the prepared row's columns, padded. */
const double *rk_tile_dense(RkTile *tile, int row);
/* The row in a form that can be added to sums: sparse only if the other columns are zero. */
const RkRow *rk_tile_summand(RkTile *tile, int row);
/* A hint that the row will be asked for soon. */
void rk_tile_prefetch(const RkTile *tile, int row);
/* A hint that several will be. */
void rk_tile_prefetch_slots(const RkTile *tile);

/* A side column has some bytes for each row of a store, and for rows that pad a block's batches. */
typedef struct RkColumn RkColumn;

typedef enum RkAccess { RK_READ, RK_OVERWRITE } RkAccess;

RkColumn *rk_column_create(RkArena *arena, const RkStore *store, size_t row_bytes, int threads);

/* With as many bytes again as the block itself has, after those for its rows. */
RkColumn *rk_column_create_ragged(RkArena *arena, const RkStore *store, size_t row_bytes,
                                  int threads);

/* The tile's part of the column. Changes to it are sure to last only if it is then saved. */
void *rk_column_open(RkColumn *column, RkTile *tile, RkAccess access);
void rk_column_save(RkColumn *column, RkTile *tile);

static inline int rk_padded_rows(int rows)
{
    return rk_round_up(rows, RK_BATCH);
}

#endif
