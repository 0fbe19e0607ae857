/*
 * chunk.c: cuts chunks into blocks, and copies them into a store's extents on several threads.
 *
 * The host's thread only lays the blocks out. The copying, and the page faults that cost more than
 * it does, fall to the threads. The rows then lie as if the store had taken them one by one.
 */
#include "core/store/chunk.h"

#include <assert.h>

#include "core/base/thread_pool.h"

#define MOST_PENDING 1024

/* Where a block's rows come from. */
typedef struct Source {
    const RkChunk *chunk;
    int first_row;
} Source;

struct RkImport {
    RkArena *arena;
    RkStore *store;
    RkStore *received; /* apart, or the store's own blocks would be cut short at every chunk */
    RkThreadPool *pool;

    /* The last blocks, which are laid out but not yet copied. */
    int pending;
    size_t pending_bytes;
    Source sources[MOST_PENDING];
    atomic_int next;
};

RkImport *rk_import_begin(RkStore *store, int threads)
{
    RkStore *received = rk_store_in_space(store->arena, &store->space, store->weighted);
    RkArena *arena = rk_arena_child(store->arena);
    RkImport *import = RK_NEW(arena, RkImport, 1);

    *import = (RkImport){.arena = arena, .store = store, .received = received};
    import->pool = rk_pool_create(arena, threads);
    return import;
}

/* An extent can go to the file between the laying out of its blocks and their copying. */
static void put(RkWorker *worker, const RkExtent *extent, size_t at, const void *from, size_t bytes)
{
    if (extent->memory)
        memcpy(extent->memory + at, from, bytes);
    else
        rk_worker_check_file(worker, rk_extent_write(worker->pool->host, extent, at, from, bytes));
}

static void copy_block(RkWorker *worker, const RkBlock *block, Source source)
{
    const uint32_t slot_bytes = sizeof(uint32_t) * (block->rows + 1);
    const uint32_t start = rk_chunk_offset(source.chunk, source.first_row);
    uint32_t slots[RK_BLOCK_ROWS + 1];

    for (int i = 0; i <= block->rows; i++)
        slots[i] = RK_CHUNK_SLOT(source.chunk, source.first_row + i) +
                   ((slot_bytes - start) << RK_SLOT_FORM_BITS);
    put(worker, block->extent, block->offset, slots, slot_bytes);
    put(worker, block->extent, block->offset + slot_bytes,
        (const char *)source.chunk->words + start, block->bytes - slot_bytes);
}

/* A thread takes all of an extent, since two that fault on one huge page would both clear it. */
static void copy_blocks(RkWorker *worker, void *job)
{
    RkImport *import = job;
    const RkStore *received = import->received;
    const RkBlock *blocks = received->blocks + received->block_count - import->pending;

    for (int first; (first = atomic_fetch_add(&import->next, 1)) < import->pending;) {
        if (first > 0 && blocks[first - 1].extent == blocks[first].extent)
            continue;
        rk_worker_poll(worker);
        for (int i = first; i < import->pending && blocks[i].extent == blocks[first].extent; i++)
            copy_block(worker, &blocks[i], import->sources[i]);
    }
}

void rk_import_copy(RkImport *import)
{
    if (import->pending == 0)
        return;

    const RkBlock *last = &import->received->blocks[import->received->block_count - 1];

    atomic_store(&import->next, 0);
    if (last[1 - import->pending].extent == last->extent)
        copy_blocks(&import->pool->workers[0], import);
    else
        rk_pool_run(import->pool, copy_blocks, import);
    import->pending = 0;
    import->pending_bytes = 0;
}

static uint32_t block_bytes(Source source, int rows)
{
    return sizeof(uint32_t) * (rows + 1) + rk_chunk_offset(source.chunk, source.first_row + rows) -
           rk_chunk_offset(source.chunk, source.first_row);
}

/* The most rows from the source on that one block can take. The first is known to fit. */
static int fitting_rows(const RkStore *store, Source source, uint32_t room)
{
    const int left = source.chunk->rows - source.first_row, most = rk_store_block_rows(store);
    int low = 1, high = left < most ? left : most;

    if (block_bytes(source, high) <= room)
        return high;
    while (low < high) {
        const int middle = high - (high - low) / 2;

        if (block_bytes(source, middle) <= room)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void rk_import_add(RkImport *import, const RkChunk *chunk)
{
    RkStore *received = import->received;

    for (Source source = {chunk, 0}; source.first_row < chunk->rows;) {
        /* The oldest extents spill first, so few of those that wait here are written twice. */
        if (import->pending == MOST_PENDING ||
            import->pending_bytes > received->host->memory_limit / 4)
            rk_import_copy(import);

        const uint32_t first_bytes = block_bytes(source, 1) - 2 * sizeof(uint32_t);
        const int rows = fitting_rows(received, source, rk_store_room(received, first_bytes));

        import->pending_bytes +=
            rk_store_add_block(received, rows, block_bytes(source, rows))->bytes;
        import->sources[import->pending++] = source;
        source.first_row += rows;
        received->tiny = received->tiny && chunk->tiny;
        if (chunk->largest_weight > received->largest_weight)
            received->largest_weight = chunk->largest_weight;
    }
}

void rk_import_end(RkImport *import)
{
    assert(import->pending == 0);
    rk_store_merge(import->store, import->received);
    rk_arena_destroy(import->arena);
}
