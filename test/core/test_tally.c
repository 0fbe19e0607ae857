/*
 * test_tally.c: tallies of whole numbers, whose plain sums are exact too, as rows change cluster.
 */
#include "core/pass/tally.h"
#include "support.h"

#define ROWS 1500
#define PASSES 4

typedef struct Moves {
    RkTally *tally;
    int from[ROWS], to[ROWS];
} Moves;

static void move_tile(RkTile *tile, void *argument)
{
    const Moves *moves = argument;
    const int *from = moves->from + tile->first_row, *to = moves->to + tile->first_row;

    for (int row = 0; row < tile->rows; row++) {
        if (from[row] == to[row])
            continue;
        rk_tally_move_row(moves->tally, tile, row, from[row], to[row]);
        rk_tally_note(moves->tally, tile, 1, 0.5);
    }
}

static void recount_tile(RkTile *tile, void *argument)
{
    const Moves *moves = argument;

    for (int row = 0; row < tile->rows; row++)
        rk_tally_move_row(moves->tally, tile, row, RK_NO_CLUSTER, moves->to[tile->first_row + row]);
}

/* Some rows are sparse. One is so large that the first guess at the limbs is too narrow. */
static Table whole_table(RkRandom *random, int dims, bool weighted)
{
    Table table = {ROWS, dims, calloc((size_t)ROWS * dims, sizeof(double)),
                   weighted ? calloc(ROWS, sizeof(double)) : NULL, .options = {}};

    for (int row = 0; row < ROWS; row++) {
        for (int j = 0; j < dims; j += row % 3 ? 1 : 7)
            table.values[row * dims + j] = (random_below(random, 19) - 9) * (row == 7 ? 0x1p40 : 1);
        if (weighted)
            table.weights[row] = 1 + random_below(random, 4);
    }
    return table;
}

static void check_cluster(const Table *table, const RkStore *store, const Moves *moves, int cluster)
{
    double *sums = calloc(2 * (size_t)store->space.stride, sizeof(double));
    double *mean = sums + store->space.stride, weight = 0;
    bool changed = false;
    int size = 0;

    for (int row = 0; row < ROWS; row++) {
        const double share = table->weights ? table->weights[row] : 1;

        changed |= (moves->from[row] == cluster) != (moves->to[row] == cluster);
        if (moves->to[row] != cluster)
            continue;
        size++;
        weight += share;
        for (int j = 0; j < table->dims; j++)
            sums[j] += share * table->values[row * table->dims + j];
    }
    CHECK(rk_tally_size(moves->tally, cluster) == size);
    CHECK(rk_tally_changed(moves->tally, cluster) == changed);
    CHECK(rk_tally_weight(moves->tally, cluster) == ldexp(weight, store->weight_exponent));
    if (size > 0)
        rk_tally_mean(moves->tally, cluster, mean);
    for (int j = 0; size > 0 && j < table->dims; j++)
        CHECK(mean[j] == sums[j] / weight);
    free(sums);
}

static void check_tally(const Table *table, RkRandom *random, int clusters, int threads,
                        size_t memory_limit)
{
    static Moves moves;
    TestHost test = test_host(threads, memory_limit);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    const RkStore *store = store_table(arena, table, rk_kernels(RK_SIMD_AUTO));

    moves.tally =
        rk_tally_create(arena, rk_pass_create(arena, &store->space, threads), store, clusters);
    memset(moves.to, RK_NO_CLUSTER, sizeof moves.to);
    for (int pass = 0; pass < PASSES; pass++) {
        int moved = 0;

        /* Ever fewer rows move, and half of them to one cluster, which all threads then want. */
        for (int row = 0; row < ROWS; row++) {
            moves.from[row] = moves.to[row];
            if (random_below(random, 1 << 2 * pass) == 0)
                moves.to[row] = random_below(random, 2) ? pass : random_below(random, clusters);
            moved += moves.from[row] != moves.to[row];
        }
        rk_tally_moves(moves.tally, move_tile, recount_tile, &moves);
        CHECK(rk_tally_moved(moves.tally) == moved && rk_tally_fall(moves.tally) == 0.5 * moved);
        for (int c = 0; c < clusters; c++)
            check_cluster(table, store, &moves, c);
    }
    finish(&test, arena);
}

void test_tally(void)
{
    /* All rows in memory; some of them; and none, with no room for lists. */
    static const size_t limits[] = {1 << 30, 4 << 20, 1 << 16};
    RkRandom random = {test_seed, 0};

    for (int trial = 0; trial < 24; trial++) {
        Table table = whole_table(&random, 300, trial % 2);
        const int clusters = trial / 2 % 2 ? 500 : 6, threads = trial / 4 % 2 ? 5 : 1;

        (void)snprintf(check_context, sizeof check_context, "trial %d", trial);
        CHECK((sizeof(double) * table.dims * clusters > RK_MOST_PRIVATE_SUMS) == (clusters > 6));
        check_tally(&table, &random, clusters, threads, limits[trial / 8]);
        free_table(&table);
    }
}
