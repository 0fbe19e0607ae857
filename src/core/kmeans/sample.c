/*
 * sample.c: row keys, and priority sampling (Duffield, Lund and Thorup) on them.
 *
 * Two different rows with one 64-bit hash count as copies, and then their order could matter. The
 * chance that this touches a sample is about rows * size / 2^64.
 */
#include "core/kmeans/sample.h"

#include "core/pass/exact.h"
#include "core/top.h"

/* Copies keep these top bits of their hash, so that they can be numbered one part at a time. */
#define PART_BITS 16
#define PREFETCH_AHEAD 32

typedef struct Copies {
    uint64_t hash;
    uint64_t count;
} Copies;

typedef struct Numbering {
    RkColumn *keys;
    Copies *table;
    uint64_t mask;
    uint32_t parts, part;
} Numbering;

static void hash_tile(RkTile *tile, void *column)
{
    uint64_t *keys = rk_column_open(column, tile, RK_OVERWRITE);

    for (int row = 0; row < tile->rows; row++)
        keys[row] = rk_hash_row(tile, row);
    rk_column_save(column, tile);
}

static bool in_part(const Numbering *job, uint64_t key)
{
    return (key >> (64 - PART_BITS)) * job->parts >> PART_BITS == job->part;
}

static void number_tile(RkTile *tile, void *argument)
{
    const Numbering *job = argument;
    uint64_t *keys = rk_column_open(job->keys, tile, RK_READ);
    uint16_t rows[RK_BLOCK_ROWS];
    int count = 0;
    bool changed = false;

    /* Listed first, since a branch on the part would be mispredicted. */
    for (int row = 0; row < tile->rows; row++) {
        rows[count] = (uint16_t)row;
        count += in_part(job, keys[row]);
    }
    for (int i = -PREFETCH_AHEAD; i < count; i++) {
        if (i + PREFETCH_AHEAD < count)
            __builtin_prefetch(&job->table[keys[rows[i + PREFETCH_AHEAD]] & job->mask]);
        if (i < 0)
            continue;

        const int row = rows[i];
        const uint64_t hash = keys[row];
        uint64_t at = hash & job->mask;

        while (job->table[at].count > 0 && job->table[at].hash != hash)
            at = (at + 1) & job->mask;
        job->table[at].hash = hash;
        if (job->table[at].count++ > 0) {
            keys[row] ^= rk_hash_pair(hash, job->table[at].count) >> PART_BITS;
            changed = true;
        }
    }
    if (changed)
        rk_column_save(job->keys, tile);
}

RkColumn *rk_row_keys(RkArena *arena, RkPass *pass, const RkStore *store)
{
    /* The table takes 1/32 of the memory limit, from 16 to 64 MB, and is at most half full. */
    const double room = fmin(fmax((double)pass->host->memory_limit / 32, 0x1p24), 0x1p26);
    Numbering job = {.keys = rk_column_create(arena, store, sizeof(uint64_t), pass->threads)};
    uint64_t slots = 2;

    while (slots < 2 * (uint64_t)store->rows && (double)(2 * slots * sizeof(Copies)) <= room)
        slots *= 2;
    job.mask = slots - 1;
    job.parts = (uint32_t)((2 * (uint64_t)store->rows + slots - 1) / slots);
    rk_pass_run(pass, store, hash_tile, job.keys);
    for (; job.part < job.parts; job.part++) {
        job.table = RK_NEW_ZERO(arena, Copies, slots);
        rk_pass_scan(pass, store, number_tile, &job);
        rk_free(job.table);
    }
    return job.keys;
}

typedef struct Drawing {
    RkColumn *keys, *placings;
    uint64_t salt;
    RkExact cost, weight;
    double mean_square;
    RkTop top;
} Drawing;

static void add_up_tile(RkTile *tile, void *argument)
{
    Drawing *job = argument;
    const RkPlacing *placings = rk_column_open(job->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row);

        rk_exact_add(&job->cost, weight * placings[row].square);
        if (tile->store->weighted)
            rk_exact_add(&job->weight, weight);
    }
}

static void draw_tile(RkTile *tile, void *argument)
{
    Drawing *job = argument;
    const uint64_t *keys = rk_column_open(job->keys, tile, RK_READ);
    const RkPlacing *placings =
        job->mean_square > 0 ? rk_column_open(job->placings, tile, RK_READ) : NULL;

    for (int row = 0; row < tile->rows; row++) {
        const double weight = rk_tile_weight(tile, row);
        const double boost =
            placings ? fmin(1 + placings[row].square / job->mean_square, 0x1p300) : 1;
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
                   RkColumn *placings, int size, RkRandom *random, double *whole)
{
    const RkKernels *kernels = pass->space->kernels;
    RkArena *work = rk_arena_child(arena);
    Drawing job = {.keys = keys, .placings = placings, .salt = rk_random_bits(random)};

    size = size > store->rows ? (int)store->rows : size;
    if (placings) {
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
