/*
 * test_chunks.c: a store that got some of its rows in chunks against one that took them all itself.
 */
#include "core/pass/pass.h"
#include "core/store/chunk.h"
#include "support.h"

#define MOST_WAITING 9

/* Stands for a worker and its leader, which copies whenever so many chunks wait. */
typedef struct Channel {
    RkChunkSink sink;
    RkImport *import;
    RkChunk *chunks;
    int waiting, most_waiting;
} Channel;

static void send(RkChunkSink *sink)
{
    Channel *channel = (Channel *)sink;

    rk_import_add(channel->import, sink->chunk);
    if (++channel->waiting >= channel->most_waiting) {
        rk_import_copy(channel->import);
        channel->waiting = 0;
    }
    sink->chunk = &channel->chunks[channel->waiting];
    sink->chunk->rows = 0;
}

static void add_hashes(RkTile *tile, void *sum)
{
    CHECK(tile->rows > 0 && tile->rows <= RK_BLOCK_ROWS);
    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row);
        const RkRecord record = rk_tile_record(tile, row);
        uint64_t hash;

        memcpy(&hash, &weight, sizeof hash);
        for (uint32_t i = 0; i < record.bytes; i++)
            hash = hash * 31 + (unsigned char)record.data[i];
        *(uint64_t *)sum += rk_hash_pair(hash, (uint64_t)record.form);
    }
}

/* Of the records and their weights, in any order. */
static uint64_t hash_rows(RkArena *arena, const RkStore *store)
{
    uint64_t sum = 0;

    if (store->rows > 0)
        rk_pass_scan(rk_pass_create(arena, &store->space, 1), store, add_hashes, &sum);
    return sum;
}

static RkStore *store_through_chunks(RkArena *arena, const Table *table, int copies,
                                     RkRandom *random)
{
    RkStore *store = rk_store_create(arena, &table->options, table->dims, table->weights != NULL);
    RkStore *sender = rk_store_in_space(arena, &store->space, store->weighted);
    Channel channel = {.import = rk_import_begin(store, 1 + random_below(random, 4)),
                       .chunks = RK_NEW(arena, RkChunk, MOST_WAITING),
                       .most_waiting = 1 + random_below(random, MOST_WAITING)};
    const int own_quarters = random_below(random, 5);

    channel.sink = (RkChunkSink){channel.chunks, send};
    channel.sink.chunk->rows = 0;
    sender->sink = &channel.sink;
    for (int i = 0; i < copies * table->rows; i++)
        rk_store_add(random_below(random, 4) < own_quarters ? store : sender,
                     table_row(table, i % table->rows),
                     table->weights ? table->weights[i % table->rows] : 1);
    channel.most_waiting = 1;
    send(&channel.sink);
    rk_import_end(channel.import);
    rk_store_seal(store);
    return store;
}

void test_chunks(void)
{
    static const size_t limits[] = {(size_t)64 << 10, (size_t)6 << 20, (size_t)1 << 30};
    RkRandom random = {test_seed, 0};

    for (int number = 0; number < 60; number++) {
        TestHost test = test_host(1, limits[number % COUNT(limits)]);
        RkArena *arena = rk_arena_create(&test.host, NULL);
        Table table = random_table(&random, 500, number % 4 ? 200 : 5000);
        const int copies = 1 + random_below(&random, 1 + 2000000 / table.rows / (table.dims + 8));
        const RkStore *plain = store_table(arena, &table, rk_kernels(RK_SIMD_AUTO));
        const RkStore *store = store_through_chunks(arena, &table, copies, &random);

        (void)snprintf(check_context, sizeof check_context, "table %d", number);
        CHECK(store->rows == copies * plain->rows && store->tiny == plain->tiny);
        CHECK(store->largest_weight == plain->largest_weight);
        CHECK(hash_rows(arena, store) == copies * hash_rows(arena, plain));
        finish(&test, arena);
        free_table(&table);
    }
}
