/*
 * hash.h: all of a fit's randomness. It comes from the seed and the rows' contents alone.
 */
#ifndef RINGKM_HASH_H
#define RINGKM_HASH_H

#include <stdint.h>

uint64_t rk_hash_pair(uint64_t a, uint64_t b);

/* From a hash to a number above 0 and below 1. */
static inline double rk_hash_fraction(uint64_t hash)
{
    return ((double)(int64_t)(hash >> 12) + 0.5) * 0x1p-52;
}

typedef struct RkRandom {
    uint64_t seed, drawn;
} RkRandom;

static inline uint64_t rk_random_bits(RkRandom *random)
{
    return rk_hash_pair(random->seed, random->drawn++);
}

static inline double rk_random_fraction(RkRandom *random)
{
    return rk_hash_fraction(rk_random_bits(random));
}

#endif
