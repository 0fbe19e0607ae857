/*
 * test_merging.c: merging against Ward's measure, worked out for every pair.
 */
#include "core/kmeans/merging.h"
#include "support.h"

#define MOST_CENTERS 30
#define DIMS RK_DOUBLE_LANES

typedef struct Centers {
    int count;
    double values[MOST_CENTERS][DIMS], weights[MOST_CENTERS];
    int32_t families[MOST_CENTERS];
} Centers;

/* Merging keeps the weighted sum of the centers, so this falls by what it adds to the cost. */
static double moment(const Centers *centers)
{
    double total = 0;

    for (int c = 0; c < centers->count; c++)
        for (int j = 0; j < DIMS; j++)
            total += centers->weights[c] * centers->values[c][j] * centers->values[c][j];
    return total;
}

static double cheapest_pair(const Centers *centers)
{
    double least = INFINITY;

    for (int a = 0; a < centers->count; a++) {
        for (int b = 0; b < a; b++) {
            double cost = 0;

            for (int j = 0; j < DIMS; j++)
                cost += pow(centers->values[a][j] - centers->values[b][j], 2) /
                        (1 / centers->weights[a] + 1 / centers->weights[b]);
            least = fmin(least, cost);
        }
    }
    return least;
}

static void check_merge(RkArena *arena, RkPass *pass, Centers *centers)
{
    RkMerging merging = {pass, centers->count, centers->values[0], centers->weights,
                         centers->families};
    const double cost = cheapest_pair(centers), before = moment(centers);

    rk_merge_pairs(arena, &merging, 1);
    CHECK(merging.count == --centers->count);
    CHECK(fabs(before - moment(centers) - cost) < 1e-12 * before);
    for (int c = 1; c < centers->count; c++)
        CHECK(centers->families[c] > centers->families[c - 1]);
}

void test_merging(void)
{
    TestHost test = test_host(2, (size_t)1 << 30);
    RkArena *arena = rk_arena_create(&test.host, NULL);
    const RkSpace space = rk_space(rk_kernels(RK_SIMD_AUTO), &(RkOptions){}, DIMS);
    RkPass *pass = rk_pass_create(arena, &space, 2);
    RkRandom random = {test_seed, 0};

    for (int number = 0; number < 50; number++) {
        Centers centers = {.count = 2 + random_below(&random, MOST_CENTERS - 1)};

        for (int c = 0; c < centers.count; c++) {
            centers.weights[c] = exp(random_normal(&random));
            centers.families[c] = c;
            for (int j = 0; j < DIMS; j++)
                centers.values[c][j] = random_normal(&random);
        }
        while (centers.count > 1)
            check_merge(arena, pass, &centers);
    }
    finish(&test, arena);
}
