/*
 * keys.c: hashes the rows, and numbers the copies of each.
 *
 * Two different rows with one 64-bit hash count as copies, and then their order could matter. The
 * chance that this touches a sample is about rows * size / 2^64.
 */
#include "core/pass/keys.h"

#include "core/base/xxh.h"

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

uint64_t rk_hash_row(RkTile *tile, int row)
{
    /* Without the store's power of two, so that weights of 1 are the same as none. */
    const double weight =
        rk_tile_weight(tile, row) / tile->store->weight_factors[0] / tile->store->weight_factors[1];
    const RkRecord record = rk_tile_record(tile, row);
    uint64_t bits;

    memcpy(&bits, &weight, sizeof bits);
    /* Not XXH3, in which a word that equals one of its constants cancels the word beside it. */
    return rk_hash_pair(XXH64(record.data, record.bytes, (uint64_t)record.form), bits);
}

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

typedef struct Shuffling {
    RkColumn *keys;
    uint64_t seed;
} Shuffling;

static void shuffle_tile(RkTile *tile, void *argument)
{
    const Shuffling *job = argument;
    uint64_t *keys = rk_column_open(job->keys, tile, RK_READ);

    /* One bit less leaves a key that is above them all. */
    for (int row = 0; row < tile->rows; row++)
        keys[row] = rk_hash_pair(keys[row], job->seed) >> 1;
    rk_column_save(job->keys, tile);
}

RkColumn *rk_shuffle_keys(RkArena *arena, RkPass *pass, const RkStore *store, int64_t seed)
{
    Shuffling job = {rk_row_keys(arena, pass, store), (uint64_t)seed};

    rk_pass_run(pass, store, shuffle_tile, &job);
    return job.keys;
}
