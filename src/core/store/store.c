/*
 * store.c: appends rows to blocks, and blocks to extents.
 */
#include "core/store/store.h"

#include <assert.h>
#include <math.h>

#include "core/store/chunk.h"

/* With its header it fits 2 kB, which is all that a group of a few rows takes. */
#define SMALLEST_EXTENT 1920
/* A block of long rows has fewer of them, so that a tile stays in a core's cache. */
#define LARGEST_BLOCK_VALUES (1 << 17)

RkStore *rk_store_in_space(RkArena *arena, const RkSpace *space, bool weighted)
{
    RkStore *store = RK_NEW(arena, RkStore, 1);

    *store = (RkStore){.arena = arena,
                       .host = rk_arena_host(arena),
                       .space = *space,
                       .weighted = weighted,
                       .tiny = true};
    return store;
}

RkStore *rk_store_create(RkArena *arena, const RkOptions *options, int dims, bool weighted)
{
    RkSpace space = rk_space(rk_kernels(rk_arena_host(arena)->simd), options, dims);

    return rk_store_in_space(arena, &space, weighted);
}

int64_t rk_store_rows(const RkStore *store)
{
    return store->rows;
}

double rk_store_largest_weight(const RkStore *store)
{
    return store->largest_weight;
}

/* Grows fourfold, but starts again from what was used if the last was spilled half filled. */
static void start_extent(RkStore *store, size_t needed)
{
    size_t bytes = SMALLEST_EXTENT, most = store->host->memory_limit / 8;

    if (store->filling) {
        bytes = store->filling->memory ? 4 * (size_t)store->filling_bytes : store->filling->used;
        rk_extent_filled(store->host, store->filling);
    }
    bytes = bytes > most ? most : bytes;
    bytes = bytes > RK_LARGE_EXTENT / 2 ? RK_LARGE_EXTENT : bytes;
    bytes = bytes < needed ? needed : bytes < SMALLEST_EXTENT ? SMALLEST_EXTENT : bytes;
    store->filling = NULL;
    store->filling = rk_extent_for_rows(store->arena, bytes);
    store->filling_bytes = (uint32_t)bytes;
}

int rk_store_block_rows(const RkStore *store)
{
    const int rows = rk_round_up(LARGEST_BLOCK_VALUES / store->space.dims, RK_BATCH);

    return rows > RK_BLOCK_ROWS ? RK_BLOCK_ROWS : rows;
}

uint32_t rk_store_room(RkStore *store, uint32_t record_bytes)
{
    /* Two slots, and the alignment of the block. */
    const size_t needed = record_bytes + 3 * sizeof(uint32_t);

    if (store->block_count == store->block_capacity)
        RK_GROW(store->arena, store->blocks, store->block_capacity);
    if (!store->filling || !store->filling->memory ||
        store->filling->used + needed > store->filling_bytes)
        start_extent(store, needed);
    return (uint32_t)(store->filling_bytes - store->filling->used - sizeof(uint32_t));
}

static inline void count_rows(RkStore *store, int64_t rows)
{
    if (store->rows + rows > RK_MAX_ROWS)
        rk_fail(store->host, RK_FAIL_LIMIT, "Fit a sample, then label all rows with that model.",
                "a fit takes at most %d rows", RK_MAX_ROWS);
    store->rows += rows;
}

RkBlock *rk_store_add_block(RkStore *store, int rows, uint32_t bytes)
{
    RkExtent *extent = store->filling;
    RkBlock *block = &store->blocks[store->block_count++];

    *block = (RkBlock){extent, (uint32_t)rk_round_up((int)extent->used, sizeof(uint32_t)), bytes,
                       (int32_t)store->rows, rows};
    extent->used = block->offset + bytes;
    assert(extent->used <= store->filling_bytes);
    count_rows(store, rows);
    return block;
}

static void start_block(RkStore *store, uint32_t record_bytes)
{
    const uint32_t room = rk_store_room(store, record_bytes);
    const int fitting = (int)((room - sizeof(uint32_t)) / (record_bytes + sizeof(uint32_t)));
    const int rows = rk_store_block_rows(store);
    RkExtent *extent = store->filling;
    const size_t used = extent->used;

    store->free_slots = rows > fitting ? fitting : rows;
    rk_store_add_block(store, 0, sizeof(uint32_t) * (store->free_slots + 1));
    memset(extent->memory + used, 0, extent->used - used);
}

static inline char *append_to_block(RkStore *store, int form, uint32_t bytes)
{
    if (store->free_slots == 0 || !store->filling->memory ||
        store->filling->used + bytes > store->filling_bytes)
        start_block(store, bytes);

    RkBlock *block = &store->blocks[store->block_count - 1];
    char *start = store->filling->memory + block->offset;
    uint32_t *slots = (uint32_t *)start + block->rows;
    char *at = start + block->bytes;

    slots[0] = block->bytes << RK_SLOT_FORM_BITS | (uint32_t)form;
    block->bytes += bytes;
    slots[1] = block->bytes << RK_SLOT_FORM_BITS;
    block->rows++;
    store->filling->used += bytes;
    store->free_slots--;
    return at;
}

/* Adds a row, and returns where the caller is to write its record. */
static inline char *append(RkStore *store, RkRecord record, double weight)
{
    const uint32_t bytes = record.bytes + (store->weighted ? sizeof weight : 0);

    weight = store->weighted ? weight + 0.0 : 1;
    if (weight > store->largest_weight)
        store->largest_weight = weight;

    char *at = store->sink ? rk_chunk_append(store, record.form, bytes)
                           : append_to_block(store, record.form, bytes);

    count_rows(store, 1);
    if (!store->weighted)
        return at;
    memcpy(at, &weight, sizeof weight);
    return at + sizeof weight;
}

void rk_store_copy(RkStore *store, RkRecord record, double weight)
{
    memcpy(append(store, record, weight), record.data, record.bytes);
}

static bool has_direction(RkStore *store, const RkPlan *plan)
{
    const size_t row_bytes = sizeof(double) * store->space.stride;
    char *scratch = rk_alloc(store->arena, row_bytes + plan->record.bytes);
    RkRow row = {.values = (double *)scratch};
    const bool found = rk_record_read(
        &store->space, rk_record_write(&store->space, plan, scratch + row_bytes), &row);

    rk_free(scratch);
    return found;
}

RkVerdict rk_store_add(RkStore *store, RkVector vector, double weight)
{
    double *scratch = __builtin_alloca(sizeof(double) * RK_PLAN_SCRATCH(vector.dims));
    RkPlan plan;
    const RkVerdict verdict = rk_record_plan(&store->space, vector, scratch, &plan);

    if (verdict.status != RK_ROW_USABLE)
        return verdict;
    if (store->space.metric->is_angular &&
        !rk_surely_has_direction(&store->space, vector, plan.record) &&
        !has_direction(store, &plan))
        return (RkVerdict){RK_ROW_NO_DIRECTION, 0};
    store->tiny = store->tiny && rk_row_is_tiny(&store->space, vector);
    rk_record_write(&store->space, &plan, append(store, plan.record, weight));
    return verdict;
}

static void stop_filling(RkStore *store)
{
    if (store->filling)
        rk_extent_filled(store->host, store->filling);
    store->filling = NULL;
    store->free_slots = 0;
}

void rk_store_merge(RkStore *store, RkStore *other)
{
    assert(store->arena == other->arena && store->weighted == other->weighted);
    stop_filling(store);
    stop_filling(other);
    while (store->block_capacity < store->block_count + other->block_count)
        RK_GROW(store->arena, store->blocks, store->block_capacity);
    for (int i = 0; i < other->block_count; i++) {
        RkBlock *block = &store->blocks[store->block_count++];

        *block = other->blocks[i];
        block->first_row = (int32_t)store->rows;
        count_rows(store, block->rows);
    }
    store->tiny = store->tiny && other->tiny;
    store->largest_weight = fmax(store->largest_weight, other->largest_weight);
    if (other->blocks)
        rk_free(other->blocks);
    rk_free(other);
}

void rk_store_seal(RkStore *store)
{
    if (store->sealed_rows == store->rows)
        return;
    store->sealed_rows = store->rows;
    stop_filling(store);
    for (int i = 0; i < store->block_count; i++)
        if (store->blocks[i].bytes > store->largest_block)
            store->largest_block = store->blocks[i].bytes;

    /* The largest becomes about 2^290: as high as leaves every sum of costs finite. */
    if (store->weighted && store->largest_weight > 0)
        store->weight_exponent = 290 - ilogb(store->largest_weight);
    store->weight_factors[0] = ldexp(1, store->weight_exponent / 2);
    store->weight_factors[1] = ldexp(1, store->weight_exponent - store->weight_exponent / 2);
}

int rk_store_find_block(const RkStore *store, int64_t row)
{
    int low = 0, high = store->block_count - 1;

    while (low < high) {
        int middle = high - (high - low) / 2;

        if (store->blocks[middle].first_row <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
