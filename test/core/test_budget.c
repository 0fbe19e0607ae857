/*
 * test_budget.c: how far a fit gets when its centers cannot fit the memory limit.
 */
#include "core/observe/observer.h"
#include "support.h"

/* Leaves the gauges as they were when the fit failed. how is NULL for k-means. */
static void check_refused(const Table *table, const RkThresholdOptions *how, RkGauges *gauges)
{
    static TestHost test;
    RkObserver observer = {.gauges = gauges};
    jmp_buf escape;

    test = test_host(2, 1 << 20);
    test.escape = &escape;
    test.host.observer = &observer;
    rk_gauges_clear(gauges);

    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkStore *store = store_table(arena, table, rk_kernels(RK_SIMD_AUTO));

    if (setjmp(escape) == 0) {
        CHECK(!(how ? rk_incremental(arena, store, NULL, &table->options, how, NULL)
                    : rk_cluster(arena, store, table->rows / 2, &table->options, NULL)));
    }
    CHECK(test.failure == RK_FAIL_MEMORY_LIMIT);
    finish(&test, arena);
}

void test_budget(void)
{
    Table table = {1850, 4000, malloc(sizeof(double) * 1850 * 4000), NULL, {.restarts = 1}};
    RkThresholdOptions how = {.threshold = 1, .method = RK_SEQUENTIAL, .absorb_below = 2};
    RkRandom random = {test_seed, 0};
    RkGauges gauges = {};

    /* The center set keeps these in two bytes each, and the model in eight. */
    for (int i = 0; i < table.rows * table.dims; i++)
        table.values[i] = 1 + random_below(&random, 99);
    check_refused(&table, NULL, &gauges);
    CHECK(RK_GAUGE(&gauges, phase) == RK_PHASE_PREPARING);

    /* A cluster of one row may be absorbed until the end of gathering, unless that is turned off.
     */
    check_refused(&table, &how, &gauges);
    CHECK(RK_GAUGE(&gauges, phase) == RK_PHASE_ABSORBING);
    how.absorb_below = 1;
    check_refused(&table, &how, &gauges);
    CHECK(RK_GAUGE(&gauges, phase) == RK_PHASE_GATHERING);
    CHECK(RK_GAUGE(&gauges, rows_done) < table.rows);
    free_table(&table);
}
