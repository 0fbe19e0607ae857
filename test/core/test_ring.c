/*
 * test_ring.c: the ring, on slices that are the set of workers whose part they hold.
 */
#include "core/pass/ring.h"
#include "support.h"

#define MOST_WORKERS 40

typedef struct Sets {
    uint64_t held[MOST_WORKERS][MOST_WORKERS];
    uint64_t after_adding[MOST_WORKERS][MOST_WORKERS];
    int adds[MOST_WORKERS], copies[MOST_WORKERS];
} Sets;

static void transfer(RkWorker *worker, RkRingStep step, void *argument)
{
    Sets *sets = argument;
    const uint64_t sent = sets->held[step.from][step.slice];
    uint64_t *own = &sets->held[step.to][step.slice];

    CHECK(step.to == worker->index && (step.from + 1) % worker->pool->size == step.to);
    if (step.adding) {
        CHECK((*own & sent) == 0 && sets->copies[step.to] == 0);
        *own |= sent;
        sets->after_adding[step.to][step.slice] = *own;
        sets->adds[step.to]++;
    } else {
        *own = sent;
        sets->copies[step.to]++;
    }
}

static void reduce(RkWorker *worker, void *argument)
{
    Sets *sets = argument;
    const int p = worker->index;

    sets->adds[p] = sets->copies[p] = 0;
    for (int slice = 0; slice < worker->pool->size; slice++)
        sets->held[p][slice] = sets->after_adding[p][slice] = (uint64_t)1 << p;
    rk_ring_reduce(worker, worker->pool->size, transfer, sets);
}

static void run_ring(int size, Sets *sets)
{
    TestHost test = test_host(size, 1 << 30);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkThreadPool *pool = rk_pool_create(arena, size);

    for (int pass = 0; pass < 5; pass++) {
        rk_ring_reset(pool);
        rk_pool_run(pool, reduce, sets);
        for (int p = 0; p < size; p++) {
            CHECK(sets->adds[p] == size - 1 && sets->copies[p] == size - 1);
            for (int slice = 0; slice < size; slice++)
                CHECK(sets->held[p][slice] == ((uint64_t)1 << size) - 1);
        }
    }
    finish(&test, arena);
}

void test_ring(void)
{
    /* Table 1: whose submatrices each processor has added up, by submatrix, after three steps. */
    static const char *const table[4][4] = {{"0", "0321", "032", "03"},
                                            {"10", "1", "1032", "103"},
                                            {"210", "21", "2", "2103"},
                                            {"3210", "321", "32", "3"}};
    static const int sizes[] = {1, 2, 3, 7, MOST_WORKERS, 4};
    static Sets sets;

    for (int i = 0; i < COUNT(sizes); i++)
        run_ring(sizes[i], &sets);
    for (int p = 0; p < 4; p++) {
        for (int slice = 0; slice < 4; slice++) {
            uint64_t expected = 0;

            for (const char *digit = table[p][slice]; *digit; digit++)
                expected |= (uint64_t)1 << (*digit - '0');
            CHECK(sets.after_adding[p][slice] == expected);
        }
    }
    CHECK(rk_slice_start(10, 4, 1) == 3 && rk_slice_start(10, 4, 3) == 8);
    CHECK(rk_slice_start(2, 4, 2) == 2 && rk_slice_start(2, 4, 4) == 2);
}
