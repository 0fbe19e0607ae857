/*
 * hash.c: xxHash, since worker threads may not call PostgreSQL's hash functions.
 */
#include "core/base/hash.h"

#include "core/base/xxh.h"

uint64_t rk_hash_pair(uint64_t a, uint64_t b)
{
    const uint64_t both[] = {a, b};

    return XXH3_64bits(both, sizeof both);
}
