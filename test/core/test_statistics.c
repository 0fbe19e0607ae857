/*
 * test_statistics.c: cluster statistics against a plain count, on whole numbers, whose sums are
 * exact.
 */
#include "core/apply/statistics.h"
#include "support.h"

#define ROWS 50000

typedef struct Writing {
    RkColumn *column;
    const RkAssignment *assignments;
} Writing;

static void write_assignments(RkTile *tile, void *argument)
{
    const Writing *job = argument;

    memcpy(rk_column_open(job->column, tile, RK_OVERWRITE), job->assignments + tile->first_row,
           sizeof(RkAssignment) * tile->rows);
    rk_column_save(job->column, tile);
}

static double plain_statistics(const Table *table, const RkAssignment *assignments,
                               double threshold, RkCluster *clusters)
{
    double total = 0;

    for (int row = 0; row < table->rows; row++) {
        const double weight = table->weights ? table->weights[row] : 1;
        const double square = assignments[row].square;

        if (assignments[row].center < 0 || (threshold > 0 && sqrt(square) >= threshold))
            continue;

        RkCluster *cluster = &clusters[assignments[row].center];

        cluster->size++;
        cluster->weight += weight;
        cluster->cost += weight * square;
        cluster->radius = fmax(cluster->radius, sqrt(square));
        total += weight * square;
    }
    return total;
}

static void check_statistics(const Table *table, int count, double threshold, TestHost test,
                             RkRandom *random)
{
    RkArena *arena = rk_arena_create(&test.host, NULL);
    RkStore *store = store_table(arena, table, rk_kernels(RK_SIMD_AUTO));
    RkPass *pass = rk_pass_create(arena, &store->space, test.host.threads);
    RkColumn *column = rk_assignments_create(arena, pass, store);
    RkAssignment *assignments = RK_NEW(arena, RkAssignment, table->rows);
    RkCluster *found = RK_NEW_ZERO(arena, RkCluster, count);
    RkCluster *expected = RK_NEW_ZERO(arena, RkCluster, count);

    /* Some rows have no center. */
    for (int row = 0; row < table->rows; row++) {
        const int center = random_below(random, count + 1) - 1;

        assignments[row] =
            (RkAssignment){center < 0 ? INFINITY : (double)random_below(random, 200), center};
    }
    rk_pass_scan(pass, store, write_assignments, &(Writing){column, assignments});
    CHECK(rk_cluster_statistics(arena, pass, store, column, threshold, found, count) ==
          plain_statistics(table, assignments, threshold, expected));
    for (int c = 0; c < count; c++)
        CHECK(found[c].size == expected[c].size && found[c].weight == expected[c].weight &&
              found[c].cost == expected[c].cost && found[c].radius == expected[c].radius);
    finish(&test, arena);
}

void test_statistics(void)
{
    /* Fewer than the threads; too many for all threads to take part; and too many for one pass. */
    static const int counts[] = {0, 1, 3, 100, 5000, 9000, 16384, 16385, 40000};
    static double values[ROWS], weights[ROWS];
    RkRandom random = {test_seed, 0};

    for (int row = 0; row < ROWS; row++)
        weights[row] = random_below(&random, 1000);
    for (int number = 0; number < 4 * COUNT(counts); number++) {
        (void)snprintf(check_context, sizeof check_context, "case %d", number);
        check_statistics(&(Table){ROWS, 1, values, number & 1 ? weights : NULL, {}},
                         counts[number / 4], number & 2 ? 10 : 0,
                         test_host(number % 5 ? 7 : 1, number % 3 ? (size_t)1 << 30 : 65536),
                         &random);
    }
}
