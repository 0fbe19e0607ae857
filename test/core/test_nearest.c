/*
 * test_nearest.c: a row's n nearest centers by a screen are the first n of all, as judged.
 */
#include "core/pass/pass.h"
#include "support.h"

#define CENTERS 120

/* Its centers are rows, some of them twice, so that there are ties. */
static RkModel model_of_rows(RkArena *arena, const Table *table, RkRandom *random)
{
    RkStore *store = store_table(arena, table, rk_kernels(RK_SIMD_AUTO));
    RkPass *pass = rk_pass_create(arena, &store->space, 1);
    RkCluster *clusters = RK_NEW(arena, RkCluster, CENTERS);
    double *values = RK_NEW(arena, double, (size_t)CENTERS * table->dims);

    for (int c = 0, row; c < CENTERS && store->rows > 0; c++) {
        RkTile *tile = rk_pass_seek(pass, store, random_below(random, (int)store->rows), &row);

        clusters[c] = (RkCluster){.number = c + 1,
                                  .stored = (uint32_t)table->dims,
                                  .first_value = (uint32_t)(c * table->dims)};
        memcpy(values + clusters[c].first_value, rk_tile_dense(tile, row),
               sizeof(double) * table->dims);
    }
    return (RkModel){.options = table->options,
                     .dims = table->dims,
                     .cluster_count = store->rows > 0 ? CENTERS : 0,
                     .clusters = clusters,
                     .values = values};
}

static void check_row(RkLabeler *labeler, int count)
{
    RkMatch all[CENTERS], some[CENTERS];

    rk_labeler_nearest(labeler, CENTERS, all);
    rk_labeler_nearest(labeler, count, some);
    for (int i = 1; i < CENTERS; i++)
        CHECK(all[i - 1].distance <= all[i].distance);
    for (int i = 0; i < count; i++)
        CHECK(some[i].cluster == all[i].cluster && some[i].distance == all[i].distance);
}

void test_several_nearest(void)
{
    for (int trial = 0; trial < 100; trial++) {
        RkRandom random = {rk_hash_pair(test_seed, (uint64_t)trial), 0};
        Table table = random_table(&random, 200, 300);
        TestHost test = test_host(1, (size_t)1 << 30);
        RkArena *arena = rk_arena_create(&test.host, NULL);

        (void)snprintf(check_context, sizeof check_context, "trial %d", trial);
        table.options.standardize = false;

        const RkModel model = model_of_rows(arena, &table, &random);
        RkLabeler *labeler = model.cluster_count > 0 ? rk_labeler_create(arena, &model) : NULL;

        for (int row = 0; labeler && row < table.rows; row++)
            if (rk_labeler_load(labeler, table_row(&table, row)).status == RK_ROW_USABLE)
                check_row(labeler, 1 + row % 15);
        finish(&test, arena);
        free_table(&table);
    }
}
