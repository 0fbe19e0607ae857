/*
 * center_set.h: the centers of threshold clustering, of which there may be millions.
 *
 * Each is the plain mean of its rows, kept as a record, so a center of one sparse row is as small
 * as that row. Preparing it applies the metric alone: the rows were transformed before the mean.
 */
#ifndef RINGKM_CENTER_SET_H
#define RINGKM_CENTER_SET_H

#include "core/pass/pass.h"

typedef struct RkEntry {
    RkRecord record;
    uint32_t capacity; /* of a record in memory of its own, or 0 */
    int64_t size;
    double *prepared; /* dense, or NULL: it is kept only for some */
} RkEntry;

typedef struct RkCenterSet {
    RkArena *arena;
    RkPass *pass;
    RkSpace center_space;  /* the metric without the transforms */
    RkSpace plain_space;   /* the transforms without the metric */
    RkSpace bare_space;    /* neither */
    RkTile *readers;       /* by thread, in center_space */
    RkTile *query_readers; /* by thread, for an index */
    RkTile plain_reader, bare_reader;
    double *scratch;

    RkEntry *entries;
    int count, capacity;
    struct RkBlockOfRecords *first_block, *last_block; /* of new centers, in founding order */
    char *spare;                                       /* in the last */
    size_t spare_bytes, next_spare_bytes;
} RkCenterSet;

RkCenterSet *rk_center_set_create(RkArena *arena, RkPass *pass);
RkCenterSet *rk_center_set_of_model(RkArena *arena, RkPass *pass, const RkModel *model);

/* A row's values as they count toward a mean. They last until the next such call. */
const double *rk_center_set_plain_row(RkCenterSet *center_set, RkRecord row);

/* Appends a center, and returns its position. */
int rk_center_set_add(RkCenterSet *center_set, const double *mean, int64_t size);
/* The same for a center of another center set, which must outlast this one's use and not change. */
int rk_center_set_borrow(RkCenterSet *center_set, const RkEntry *entry);

/*
 * Frees a center's own memory, and that of the blocks before its record. Centers are released in
 * order, and none can be read afterwards.
 */
void rk_center_set_release(RkCenterSet *center_set, int center);

/* Adds a row to a center's mean. Returns how far the prepared center moved, squared. */
double rk_center_set_join(RkCenterSet *center_set, int center, RkRecord row);

/* Gives a center another mean, unless that has no direction. Returns how far it moved, squared. */
double rk_center_set_set(RkCenterSet *center_set, int center, const double *mean);

/* Dense and prepared. It lasts until the thread asks for another. */
const double *rk_center_set_center(const RkCenterSet *center_set, int center, int thread);

/* A hint that the center will be read soon. The CPU follows a longer one by itself. */
static inline void rk_center_set_fetch(const RkEntry *entry)
{
    const char *start = entry->prepared ? (const char *)entry->prepared : entry->record.data;

    for (int at = 0; at < 512; at += RK_ALIGNMENT)
        __builtin_prefetch(start + at);
}

/* A hint that it will soon be both judged and joined. */
void rk_center_set_fetch_whole(const RkCenterSet *center_set, int center);

/* The mean as it is stored, until the next such call. */
const RkRow *rk_center_set_mean(RkCenterSet *center_set, int center);
const double *rk_center_set_dense_mean(RkCenterSet *center_set, int center);

#endif
