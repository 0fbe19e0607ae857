/*
 * tile.c: reads rows out of a block, wherever it lies.
 */
#include "core/store/tile.h"

#include <assert.h>

/* Reading this much more costs about as much as one more system call. */
#define BYTES_PER_READ 8192

void rk_tile_init(RkTile *tile, RkArena *arena, RkWorker *worker, const RkSpace *space)
{
    double *values = RK_NEW_ZERO(arena, double, 2 * space->stride);

    *tile = (RkTile){.worker = worker,
                     .thread = worker->index,
                     .space = space,
                     .row.values = values,
                     .dense = {.values = values + space->stride, .count = space->dims}};
}

void rk_tile_provide(RkTile *tile, RkArena *arena, const RkStore *store)
{
    if (store->host->ledger.spilled_extents == 0 || tile->buffer_bytes >= store->largest_block)
        return;
    if (tile->buffer)
        rk_free(tile->buffer);
    tile->buffer = rk_alloc(arena, store->largest_block);
    tile->buffer_bytes = store->largest_block;
}

void rk_tile_release(RkTile *tile)
{
    rk_free(tile->row.values);
    if (tile->buffer)
        rk_free(tile->buffer);
    *tile = (RkTile){};
}

void rk_tile_open(RkTile *tile, const RkStore *store, int position)
{
    const RkBlock *block = &store->blocks[position];

    assert(position >= 0 && position < store->block_count);
    tile->store = store;
    tile->block = position;
    tile->rows = block->rows;
    tile->first_row = block->first_row;
    tile->partial = !block->extent->memory;
    tile->data = tile->partial ? tile->buffer : block->extent->memory + block->offset;
    tile->rows_fetched = 0;
    tile->current = -1;
}

bool rk_tile_open_record(RkTile *tile, RkRecord record)
{
    tile->rows = 1;
    tile->current = 0;
    tile->dense_ready = false;
    return rk_record_read(tile->space, record, &tile->row);
}

static void read_range(RkTile *tile, uint32_t start, uint32_t end)
{
    const RkBlock *block = &tile->store->blocks[tile->block];

    rk_worker_check_file(tile->worker,
                         rk_extent_read(tile->store->host, block->extent, block->offset + start,
                                        tile->buffer + start, end - start));
}

static void fetch(RkTile *tile, int row)
{
    const uint32_t bytes = tile->store->blocks[tile->block].bytes;
    const uint32_t *slots = (const uint32_t *)tile->buffer;

    if (tile->rows_fetched > 0 && row == tile->last_fetched)
        return;
    if ((uint32_t)tile->rows_fetched >= bytes / BYTES_PER_READ ||
        (row == 2 && tile->rows_fetched == 2)) {
        read_range(tile, 0, bytes);
        tile->partial = false;
        return;
    }
    if (tile->rows_fetched++ == 0)
        read_range(tile, 0, sizeof *slots * (tile->rows + 1));
    read_range(tile, slots[row] >> RK_SLOT_FORM_BITS, slots[row + 1] >> RK_SLOT_FORM_BITS);
    tile->last_fetched = row;
}

/* With the weight, if there is one. */
static inline RkRecord whole_record(RkTile *tile, int row)
{
    assert(row >= 0 && row < tile->rows);
    if (tile->partial)
        fetch(tile, row);

    const uint32_t *slots = (const uint32_t *)tile->data + row;
    uint32_t start = slots[0] >> RK_SLOT_FORM_BITS;

    return (RkRecord){tile->data + start, (slots[1] >> RK_SLOT_FORM_BITS) - start,
                      (int)(slots[0] & ((1 << RK_SLOT_FORM_BITS) - 1))};
}

static inline RkRecord record_of(RkTile *tile, int row)
{
    RkRecord record = whole_record(tile, row);

    if (tile->store->weighted) {
        record.data += sizeof(double);
        record.bytes -= sizeof(double);
    }
    return record;
}

RkRecord rk_tile_record(RkTile *tile, int row)
{
    return record_of(tile, row);
}

double rk_tile_weight(RkTile *tile, int row)
{
    double weight;

    if (!tile->store->weighted)
        return 1;
    memcpy(&weight, whole_record(tile, row).data, sizeof weight);
    weight = weight * tile->store->weight_factors[0] * tile->store->weight_factors[1];
    return weight >= RK_LEAST_WEIGHT ? weight : 0;
}

static inline const RkRow *prepare(RkTile *tile, int row)
{
    if (row != tile->current) {
        rk_record_read(tile->space, record_of(tile, row), &tile->row);
        tile->current = row;
        tile->dense_ready = false;
    }
    return &tile->row;
}

static const RkRow *spread(RkTile *tile)
{
    const RkRow *row = &tile->row;

    if (!tile->dense_ready)
        tile->space->kernels->scatter(row->values, row->indices, row->count, row->fill,
                                      tile->dense.values, tile->space->dims);
    tile->dense_ready = true;
    return &tile->dense;
}

const RkRow *rk_tile_row(RkTile *tile, int row)
{
    return prepare(tile, row);
}

const double *rk_tile_dense(RkTile *tile, int row)
{
    const RkRow *prepared = prepare(tile, row);

    return (prepared->indices ? spread(tile) : prepared)->values;
}

const RkRow *rk_tile_summand(RkTile *tile, int row)
{
    const RkRow *prepared = prepare(tile, row);

    return prepared->indices && prepared->fill != 0 ? spread(tile) : prepared;
}

void rk_tile_prefetch_slots(const RkTile *tile)
{
    for (size_t at = 0; !tile->partial && at <= sizeof(uint32_t) * tile->rows; at += RK_ALIGNMENT)
        __builtin_prefetch(tile->data + at);
}

void rk_tile_prefetch(const RkTile *tile, int row)
{
    if (!tile->store || tile->partial)
        return;

    const uint32_t *slots = (const uint32_t *)tile->data + row;
    const char *start = tile->data + (slots[0] >> RK_SLOT_FORM_BITS);
    uint32_t bytes = (slots[1] >> RK_SLOT_FORM_BITS) - (slots[0] >> RK_SLOT_FORM_BITS);

    /* The CPU follows a longer row by itself. */
    for (uint32_t at = 0; at < bytes + RK_ALIGNMENT - 1 && at < 512; at += RK_ALIGNMENT)
        __builtin_prefetch(start + at);
}
