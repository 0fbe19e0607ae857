/*
 * copies.c: each level of the sketch takes other bits of a row's hash.
 */
#include "core/shard/copies.h"

#include <stdckdint.h>

/* A count stands out if it lies this many deviations above the median, and a few rows more. */
#define DEVIATIONS 5
#define FEW_ROWS 12

static int column_of(uint64_t hash, int level)
{
    return (int)((hash >> (16 * level + 16)) % RK_SKETCH_WIDTH);
}

static void add_up_to_limit(uint32_t *count, uint32_t more)
{
    if (ckd_add(count, *count, more))
        *count = UINT32_MAX;
}

void rk_copies_add(RkCopies *sketch, uint64_t hash)
{
    for (int level = 0; level < RK_SKETCH_DEPTH; level++)
        add_up_to_limit(&sketch->counts[level][column_of(hash, level)], 1);
}

void rk_copies_merge(RkCopies *sketch, const RkCopies *other)
{
    for (int level = 0; level < RK_SKETCH_DEPTH; level++)
        for (int i = 0; i < RK_SKETCH_WIDTH; i++)
            add_up_to_limit(&sketch->counts[level][i], other->counts[level][i]);
}

/* The count that has this many others before it in order, found a bit at a time. */
static uint32_t count_of_rank(const uint32_t *counts, int rank)
{
    uint32_t found = 0, used = 1;

    for (int i = 0; i < RK_SKETCH_WIDTH; i++)
        used |= counts[i];
    for (uint32_t bit = 1U << (31 - __builtin_clz(used)); bit; bit >>= 1) {
        int below = 0;

        for (int i = 0; i < RK_SKETCH_WIDTH; i++)
            below += counts[i] < (found | bit);
        found |= below <= rank ? bit : 0;
    }
    return found;
}

bool rk_copies_sharpen(RkCopies *sketch)
{
    bool on_every_level = true;

    for (int level = 0; level < RK_SKETCH_DEPTH; level++) {
        uint32_t *counts = sketch->counts[level];
        /* Common rows only raise counts, so the spread is measured below the median. */
        const uint32_t median = count_of_rank(counts, RK_SKETCH_WIDTH / 2);
        const uint64_t deviation = median - count_of_rank(counts, RK_SKETCH_WIDTH / 6);
        bool found = false;

        for (int i = 0; i < RK_SKETCH_WIDTH; i++) {
            counts[i] =
                counts[i] > median + DEVIATIONS * deviation + FEW_ROWS ? counts[i] - median : 0;
            found |= counts[i] > 0;
        }
        on_every_level &= found;
    }
    return on_every_level;
}

uint32_t rk_copies_estimate(const RkCopies *sketch, uint64_t hash)
{
    uint32_t least = UINT32_MAX;

    for (int level = 0; level < RK_SKETCH_DEPTH; level++) {
        const uint32_t count = sketch->counts[level][column_of(hash, level)];

        least = count < least ? count : least;
    }
    return least;
}
