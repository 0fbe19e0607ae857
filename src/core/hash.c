/*
 * hash.c: xxHash, since worker threads may not call PostgreSQL's hash functions.
 */
#include "core/hash.h"

#include "core/xxh.h"

uint64_t rk_hash_pair(uint64_t a, uint64_t b)
{
    const uint64_t both[] = {a, b};

    return XXH3_64bits(both, sizeof both);
}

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
