/*
 * tally_shared.c: one copy of a tally's sums for all threads, with a lock for each cluster.
 *
 * Once the sums outgrow a core's cache, adding a row to them costs more than reading it, and a
 * copy for each thread takes longer to go round the ring than the pass took. So the moves of rows
 * in memory are only listed, by cluster. After the pass, threads take those lists in turn, add a
 * list's rows in a buffer that stays in cache, and then add that to the cluster. Spilled rows are
 * read in file order, and so go straight to the sums.
 */
#include <assert.h>
#include <sched.h>

#include "core/pass/tally_parts.h"

#define END_OF_LIST UINT32_MAX
/* The lists only save time. If this share of the limit is left, they may take that of the rest. */
#define SPARE_SHARE 0.25
#define LIST_SHARE 0.125
/* A merge costs as much as a few rows, so a thread takes this many times the usual work at once. */
#define ROWS_PER_MERGE 8

/* A cluster has two sides: 2c for the rows that join it, and 2c + 1 for those that leave. */
typedef struct Buffer {
    alignas(RK_ALIGNMENT) int64_t *sums;
    int side;
    int64_t rows;
    RkExact weight;
    int64_t listed; /* entries, by this thread in this pass */
} Buffer;

struct RkSharedSums {
    RkTally *tally;
    atomic_bool *locks; /* by cluster */
    Buffer *buffers;    /* by thread */
    /* Entry 2r is row r joining, and 2r + 1 its leaving. Both are NULL if there is no room. */
    uint32_t *heads; /* [thread][side] */
    uint32_t *next;  /* by entry */
};

static bool has_rows_in_memory(const RkStore *store)
{
    for (int i = 0; i < store->block_count; i++)
        if (store->blocks[i].extent->memory)
            return true;
    return false;
}

RkSharedSums *rk_shared_create(RkArena *arena, RkTally *tally)
{
    RkSharedSums *shared = RK_NEW(arena, RkSharedSums, 1);
    const RkHost *host = tally->pass->host;
    const size_t lists = 2 * (size_t)tally->clusters * tally->threads;
    const size_t bytes = sizeof(uint32_t) * (lists + 2 * (size_t)tally->store->rows) +
                         cluster_bytes(tally) * tally->threads;

    *shared =
        (RkSharedSums){.tally = tally, .locks = RK_NEW_ZERO(arena, atomic_bool, tally->clusters)};
    if (lists > INT32_MAX / 2 || !has_rows_in_memory(tally->store) ||
        !rk_can_spare(host, SPARE_SHARE) ||
        (double)bytes > LIST_SHARE * (double)rk_working_room(host))
        return shared;
    shared->buffers = RK_NEW_ZERO(arena, Buffer, tally->threads);
    for (int i = 0; i < tally->threads; i++)
        shared->buffers[i].sums = rk_alloc_zero(arena, cluster_bytes(tally));
    shared->next = RK_NEW(arena, uint32_t, 2 * tally->store->rows);
    shared->heads = RK_NEW(arena, uint32_t, lists);
    memset(shared->heads, 0xff, sizeof(uint32_t) * lists);
    return shared;
}

static void lock(RkSharedSums *shared, int cluster)
{
    while (atomic_exchange_explicit(&shared->locks[cluster], true, memory_order_acquire))
        sched_yield();
}

/* The lower number first, so that two threads cannot wait for each other. */
void rk_shared_lock(RkSharedSums *shared, int from, int to)
{
    assert(from != to);
    if (from != RK_NO_CLUSTER)
        lock(shared, from < to ? from : to);
    lock(shared, from < to ? to : from);
}

void rk_shared_unlock(RkSharedSums *shared, int from, int to)
{
    if (from != RK_NO_CLUSTER)
        atomic_store_explicit(&shared->locks[from], false, memory_order_release);
    atomic_store_explicit(&shared->locks[to], false, memory_order_release);
}

static uint32_t *head_of(const RkSharedSums *shared, int thread, int side)
{
    return &shared->heads[2 * (size_t)shared->tally->clusters * thread + side];
}

static void push(RkSharedSums *shared, int thread, int side, uint32_t entry)
{
    uint32_t *head = head_of(shared, thread, side);

    shared->next[entry] = *head;
    *head = entry;
    shared->buffers[thread].listed++;
}

bool rk_shared_put_off(RkSharedSums *shared, const RkTile *tile, int row, int from, int to)
{
    const uint32_t entry = 2 * (uint32_t)(tile->first_row + row);

    assert(tile->store == shared->tally->store);
    if (!shared->heads || !tile->store->blocks[tile->block].extent->memory)
        return false;
    push(shared, tile->thread, 2 * to, entry);
    if (from != RK_NO_CLUSTER)
        push(shared, tile->thread, 2 * from + 1, entry + 1);
    return true;
}

/* Leaves the buffer empty. */
static void merge(RkSharedSums *shared, Buffer *buffer)
{
    const RkTally *tally = shared->tally;
    const int cluster = buffer->side / 2, sign = buffer->side % 2 ? -1 : 1;
    const size_t count = (size_t)tally->limbs * tally->stride;
    int64_t *restrict totals = limbs_of(tally, tally->parts, cluster).sums;
    int64_t *restrict sums = buffer->sums;

    if (buffer->rows == 0)
        return;
    lock(shared, cluster);
    change_size(tally, tally->parts, cluster, sign * buffer->rows);
    if (tally->parts->weights)
        rk_exact_merge(&tally->parts->weights[cluster], &buffer->weight);
    for (size_t i = 0; i < count; i++)
        totals[i] += sign > 0 ? sums[i] : -sums[i];
    rk_shared_unlock(shared, RK_NO_CLUSTER, cluster);
    memset(sums, 0, cluster_bytes(tally));
    rk_exact_clear(&buffer->weight);
    buffer->rows = 0;
}

/* Opens the tile that has an entry's row, and returns the row's number in it. */
static int seek(RkTile *tile, const RkStore *store, uint32_t entry)
{
    rk_tile_open(tile, store, rk_store_find_block(store, entry / 2));
    return (int)(entry / 2 - tile->first_row);
}

/* The lists of one side are consecutive items, so a thread mostly gets them together. */
static void add_list(int item, int thread, void *argument)
{
    RkSharedSums *shared = argument;
    const RkTally *tally = shared->tally;
    const int side = item / tally->threads;
    uint32_t *head = head_of(shared, item % tally->threads, side);
    Buffer *buffer = &shared->buffers[thread];
    RkTile *tile = &tally->pass->tiles[thread];

    if (*head == END_OF_LIST)
        return;
    rk_answer_peek(thread == 0 ? tally->pass->observer : NULL);
    if (side != buffer->side)
        merge(shared, buffer);
    buffer->side = side;
    for (uint32_t entry = *head; entry != END_OF_LIST; entry = shared->next[entry]) {
        if (shared->next[entry] != END_OF_LIST)
            rk_tile_prefetch(tile, seek(tile, tally->store, shared->next[entry]));

        const int row = seek(tile, tally->store, entry);
        const double weight = rk_tile_weight(tile, row);

        rk_tally_add_to(tally, &tally->parts[thread], rk_tile_summand(tile, row), weight,
                        (RkLimbs){buffer->sums, tally->first_limb, tally->limbs, tally->stride});
        if (tally->parts->weights)
            rk_exact_add(&buffer->weight, side % 2 ? -weight : weight);
        if (++buffer->rows % RK_BATCH == 0)
            rk_worker_poll(tile->worker);
    }
    *head = END_OF_LIST;
}

void rk_shared_finish(RkSharedSums *shared)
{
    const RkTally *tally = shared->tally;
    int64_t listed = 0;

    for (int i = 0; shared->heads && i < tally->threads; i++) {
        listed += shared->buffers[i].listed;
        shared->buffers[i].listed = 0;
    }
    if (listed == 0)
        return;

    const int lists = 2 * tally->clusters * tally->threads;
    const double row_cycles = 200 + 2.0 * tally->stride;

    rk_pass_each(tally->pass, lists, 1 + row_cycles * (double)listed / lists / ROWS_PER_MERGE,
                 add_list, shared);
    for (int i = 0; i < tally->threads; i++)
        merge(shared, &shared->buffers[i]);
}
