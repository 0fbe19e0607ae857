/*
 * order.h: takes a store's rows in a chosen order, a memory-sized run at a time.
 *
 * Each run is one sequential scan that picks the rows whose keys lie in a range, so spilled rows
 * are shuffled without random reads.
 */
#ifndef RINGKM_ORDER_H
#define RINGKM_ORDER_H

#include "core/pass/keys.h"

typedef struct RkPick {
    uint64_t key;
    RkRecord record;
    int32_t row;
} RkPick;

/* Clears wanted[row] for each of the tile's rows that is to be passed over. Runs on any thread. */
typedef void RkRowFilter(RkTile *tile, bool *wanted, void *argument);

typedef struct RkOrder RkOrder;

/* In the order of the keys, or as stored if they are NULL, in runs of at most most_rows. */
RkOrder *rk_order_create(RkArena *arena, RkPass *pass, const RkStore *store, RkColumn *keys,
                         int most_rows);
void rk_order_filter(RkOrder *order, RkRowFilter *filter, void *argument);

/* The next run, which lasts until the next call. Returns its length, or 0 at the end. */
int rk_order_next(RkOrder *order, const RkPick **picks);

/* The next run is to start after this row of the last one. */
void rk_order_resume_after(RkOrder *order, const RkPick *pick);

#endif
