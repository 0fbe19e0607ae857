/*
 * keys.h: a random number for each row that depends on its contents, and never on its position.
 */
#ifndef RINGKM_KEYS_H
#define RINGKM_KEYS_H

#include "core/base/hash.h"
#include "core/pass/pass.h"

/* Equal for rows of equal values and weight. */
uint64_t rk_hash_row(RkTile *tile, int row);

/* A column with a 64-bit key for each row: its hash, and which copy of that row it is. */
RkColumn *rk_row_keys(RkArena *arena, RkPass *pass, const RkStore *store);

/* Keys for a shuffle drawn from the rows' contents and the seed. */
RkColumn *rk_shuffle_keys(RkArena *arena, RkPass *pass, const RkStore *store, int64_t seed);

#endif
