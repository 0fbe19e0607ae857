/*
 * picks.h: the distinct rows of the highest scores, each with the number of its copies.
 *
 * A score depends on the row alone. So a row that is once turned away never gets in, the counts of
 * those that stay are exact, and neither the order of rows nor their division into shards matters.
 */
#ifndef RINGKM_PICKS_H
#define RINGKM_PICKS_H

#include "core/base/top.h"
#include "core/shard/wire.h"
#include "core/store/record.h"

typedef struct RkPicked {
    double score;
    uint64_t hash;
    double value; /* the caller's */
    int64_t copies;
    RkRecord record;
} RkPicked;

typedef struct RkPicks {
    RkArena *arena;
    int capacity; /* may be lowered at any time */
    RkPicked *items;
    int count, room;
    int32_t *slots; /* by hash: 1 + a position in items. There are twice as many as room */
    RkRanked bar;   /* no row below this can be among the highest */
} RkPicks;

RkPicks rk_picks(RkArena *arena, int capacity);

static inline bool rk_picks_may_take(const RkPicks *picks, double score)
{
    return score >= picks->bar.score;
}

/* Copies the record, which must not lie in a store: this allocates. */
void rk_picks_offer(RkPicks *picks, RkPicked pick);

/* Leaves at most capacity items, highest first. */
void rk_picks_trim(RkPicks *picks);

void rk_picks_write(RkWriter *writer, RkPicks *picks);

/* Offers the picks that were written. False if they are no valid rows of the space. */
bool rk_picks_read(RkReader *reader, RkPicks *picks, const RkSpace *space);

/* The row as it arrived, in the record or in scratch, which has room for two padded rows. */
RkVector rk_record_vector(const RkSpace *space, RkRecord record, double *scratch);

#endif
