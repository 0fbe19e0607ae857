/*
 * sample.c: priority sampling on the rows' keys (Duffield, Lund and Thorup, "Priority Sampling for
 * Estimation of Arbitrary Subset Sums", 2007).
 */
#include "core/kmeans/sample.h"

#include "core/base/top.h"
#include "core/pass/exact.h"

typedef struct Drawing {
    RkColumn *keys, *assignments;
    uint64_t salt;
    RkExact cost, weight;
    double mean_square;
    RkTop top;
} Drawing;

static void add_up_tile(RkTile *tile, void *argument)
{
    Drawing *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row);

        rk_exact_add(&job->cost, weight * assignments[row].square);
        if (tile->store->weighted)
            rk_exact_add(&job->weight, weight);
    }
}

static void draw_tile(RkTile *tile, void *argument)
{
    Drawing *job = argument;
    const uint64_t *keys = rk_column_open(job->keys, tile, RK_READ);
    const RkAssignment *assignments =
        job->mean_square > 0 ? rk_column_open(job->assignments, tile, RK_READ) : NULL;

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row);
        const double boost =
            assignments ? fmin(1 + assignments[row].square / job->mean_square, 0x1p300) : 1;
        const double priority =
            weight * boost / rk_hash_fraction(rk_hash_pair(keys[row], job->salt));

        if (weight > 0 && rk_top_may_take(&job->top, priority))
            rk_top_offer(&job->top,
                         (RkRanked){priority, keys[row], boost, (int32_t)(tile->first_row + row)});
    }
}

/* Few significant bits make a weight's products with rows exact, and so cheaper to add up. */
static double coarse(double weight)
{
    uint64_t bits;

    memcpy(&bits, &weight, sizeof bits);
    bits &= ~(uint64_t)0 << 40;
    memcpy(&weight, &bits, sizeof bits);
    return weight;
}

RkStore *rk_sample(RkArena *arena, RkPass *pass, const RkStore *store, RkColumn *keys,
                   RkColumn *assignments, int size, RkRandom *random, double *whole)
{
    const RkKernels *kernels = pass->space->kernels;
    RkArena *work = rk_arena_child(arena);
    Drawing job = {.keys = keys, .assignments = assignments, .salt = rk_random_bits(random)};

    size = size > store->rows ? (int)store->rows : size;
    if (assignments) {
        rk_pass_scan(pass, store, add_up_tile, &job);
        if (!store->weighted)
            rk_exact_add(&job.weight, (double)store->rows);
        job.mean_square =
            rk_exact_value(kernels, &job.cost).high / rk_exact_value(kernels, &job.weight).high;
    }
    job.top = rk_top_create(work, size + 1);
    rk_pass_scan(pass, store, draw_tile, &job);
    rk_top_sort(&job.top, pass->host);

    /* A row that needed luck to beat the best one left out stands for that many more. */
    const double cutoff = job.top.count > size ? job.top.items[size].score : 0;
    const int count = job.top.count > size ? size : job.top.count;
    int32_t *rows = RK_NEW(work, int32_t, count);
    double *weights = RK_NEW(work, double, count);
    double sum = 0;
    bool weighted = false;

    for (int i = 0; i < count; i++) {
        int row;

        rows[i] = job.top.items[i].row;
        weights[i] = 1;
        if (store->weighted) {
            RkTile *tile = rk_pass_seek(pass, store, rows[i], &row);

            weights[i] = rk_tile_weight(tile, row);
        }
        weights[i] = fmax(weights[i], coarse(cutoff / job.top.items[i].value));
        weighted |= weights[i] != weights[0];
        sum += weights[i];
    }
    if (whole)
        *whole = sum;

    RkStore *sample = rk_store_in_space(arena, &store->space, weighted);

    rk_pass_copy_rows(pass, store, rows, weights, count, sample);
    rk_arena_destroy(work);
    return sample;
}
