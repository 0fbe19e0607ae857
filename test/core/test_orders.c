/*
 * test_orders.c: the heap against qsort, and runs of rows against the rows themselves.
 */
#include "core/base/top.h"
#include "core/pass/order.h"
#include "support.h"

#define MOST_ITEMS 200

static int highest_first(const void *one, const void *other)
{
    const RkRanked *a = one, *b = other;

    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->tie < b->tie) - (a->tie > b->tie);
}

void test_top(void)
{
    TestHost test = test_host(1, (size_t)1 << 30);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkRandom random = {test_seed, 0};

    for (int number = 0; number < 2000; number++) {
        const int count = random_below(&random, MOST_ITEMS), scores = 1 + random_below(&random, 50);
        RkTop top = rk_top_create(arena, 1 + random_below(&random, number % 2 ? 8 : MOST_ITEMS));
        RkRanked items[MOST_ITEMS];

        for (int i = 0; i < count; i++) {
            items[i] = (RkRanked){.score = -log(random_below(&random, scores)),
                                  .tie = rk_random_bits(&random),
                                  .row = i};
            rk_top_offer(&top, items[i]);
        }
        rk_top_sort(&top, &test.host);
        qsort(items, count, sizeof *items, highest_first);
        CHECK(top.count == (count < top.capacity ? count : top.capacity));
        for (int i = 0; i < top.count; i++)
            CHECK(top.items[i].row == items[i].row);
    }
    finish(&test, arena);
}

/* Returns a hash of the order in which the rows came, which takes several runs. */
static uint64_t take_rows(const Table *table, bool shuffled, int threads, size_t memory_limit)
{
    TestHost test = test_host(threads, memory_limit);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkStore *store = store_table(arena, table, rk_kernels(RK_SIMD_AUTO));
    RkPass *pass = rk_pass_create(arena, &store->space, threads);
    RkOrder *order = rk_order_create(
        arena, pass, store, shuffled ? rk_shuffle_keys(arena, pass, store, 0) : NULL, INT32_MAX);
    bool *seen = RK_NEW_ZERO(arena, bool, table->rows);
    uint64_t last_key = 0, hash = 0;
    int runs = 0, rows = 0;
    const RkPick *picks;

    for (int count; (count = rk_order_next(order, &picks)) > 0; runs++) {
        for (const RkPick *pick = picks; pick < picks + count; pick++, rows++) {
            CHECK(!seen[pick->row] && (shuffled ? pick->key >= last_key : pick->row == rows));
            CHECK(pick->record.bytes == sizeof(double) * table->dims &&
                  memcmp(pick->record.data, table_row(table, pick->row).values,
                         pick->record.bytes) == 0);
            seen[pick->row] = true;
            last_key = pick->key;
            hash = rk_hash_pair(hash, (uint64_t)pick->row);
        }
    }
    CHECK(rows == table->rows && runs > 1);
    finish(&test, arena);
    return hash;
}

/* The rows take more than a run, however much memory there is. */
void test_order(void)
{
    Table table = {40000, 50, calloc((size_t)40000 * 50, sizeof(double)), NULL, {}};
    RkRandom random = {test_seed, 0};

    for (int i = 0; i < table.rows * table.dims; i++)
        table.values[i] = rk_random_fraction(&random);
    for (int shuffled = 0; shuffled < 2; shuffled++)
        CHECK(take_rows(&table, shuffled, 1, (size_t)1 << 30) ==
              take_rows(&table, shuffled, 3, 1 << 20));
    free_table(&table);
}
