/*
 * chunk.h: rows on their way from one process's store to another's.
 *
 * A chunk is of one size and has no pointers, so it can lie in shared memory. Its records are those
 * of a block, weights included. They grow from its start, and their slots from its end.
 */
#ifndef RINGKM_CHUNK_H
#define RINGKM_CHUNK_H

#include "core/store/store.h"

/* Enough for the largest record, with its weight and two slots. */
#define RK_CHUNK_WORDS (2 * RK_MAX_DIMS + 4)

typedef struct RkChunk {
    int32_t rows; /* if 0, the rest is undefined */

    /* Of these rows and those that their store took before. */
    bool tiny;
    double largest_weight;

    uint32_t words[RK_CHUNK_WORDS];
} RkChunk;

/* As in a block, but records start at 0. */
#define RK_CHUNK_SLOT(chunk, row) ((chunk)->words[RK_CHUNK_WORDS - 1 - (row)])

/* Where a record starts, or where the last one ends. */
static inline uint32_t rk_chunk_offset(const RkChunk *chunk, int row)
{
    return RK_CHUNK_SLOT(chunk, row) >> RK_SLOT_FORM_BITS;
}

/* Sending */

typedef struct RkChunkSink {
    RkChunk *chunk;

    /* Sends the chunk, and sets the next one, which has no rows. May longjmp. */
    void (*send)(struct RkChunkSink *sink);
} RkChunkSink;

/* For store.c: adds a row to the chunk of the store's sink, and returns where its record goes. */
static inline char *rk_chunk_append(const RkStore *store, int form, uint32_t bytes)
{
    RkChunk *chunk = store->sink->chunk;
    uint32_t at = chunk->rows > 0 ? rk_chunk_offset(chunk, chunk->rows) : 0;
    const size_t room = sizeof chunk->words - at - sizeof(uint32_t) * (chunk->rows + 1);

    /* Passes take rows in whole batches, so end after one if another is unlikely to fit. */
    if (room < bytes + sizeof(uint32_t) ||
        (chunk->rows % RK_BATCH == 0 && room * chunk->rows < (size_t)at * RK_BATCH)) {
        store->sink->send(store->sink);
        chunk = store->sink->chunk;
        at = 0;
    }
    RK_CHUNK_SLOT(chunk, chunk->rows) = at << RK_SLOT_FORM_BITS | (uint32_t)form;
    chunk->rows++;
    RK_CHUNK_SLOT(chunk, chunk->rows) = (at + bytes) << RK_SLOT_FORM_BITS;
    chunk->tiny = store->tiny;
    chunk->largest_weight = store->largest_weight;
    return (char *)chunk->words + at;
}

/* Receiving */

typedef struct RkImport RkImport;

/* The store may take rows of its own meanwhile. Chunks are copied by up to so many threads. */
RkImport *rk_import_begin(RkStore *store, int threads);

/* The chunk is of a store of the same space. It must stay as it is until rk_import_copy. */
void rk_import_add(RkImport *import, const RkChunk *chunk);
void rk_import_copy(RkImport *import);

/* Gives the store the rows, all of which have been copied, and ends the threads. */
void rk_import_end(RkImport *import);

#endif
