/*
 * offload.h: a store's rows on the devices, and their answers for one search at a time.
 *
 * The rows are dealt out to the devices in equal shares, which stay there. What does not fit goes
 * through in tiles in each search. Once enough rows are no longer asked about, the others are
 * dealt afresh. A row that has no answer is simply swept on the CPU.
 */
#ifndef RINGKM_OFFLOAD_H
#define RINGKM_OFFLOAD_H

#include "core/search/search.h"

typedef struct RkAnswer {
    float low;            /* in the search's units, at most the distance to any center */
    int32_t shortlist[2]; /* as in device/layout.h, but never empty */
} RkAnswer;

/*
 * For searches that would cost the CPU this many cycles for each row, in all. The examples are
 * dense, prepared rows. NULL if the CPU is to do them.
 */
RkOffload *rk_offload_create(RkArena *arena, RkScreen *screen, const RkStore *store, RkUse use,
                             double cycles, const double *examples, int count);

/* Between passes: has the devices answer for the search's centers, unless they have. */
void rk_offload_search(RkSearch *search);

/* By row; NULL if the devices have not answered for this search and the tile's store. */
const RkAnswer *rk_offload_answers(const RkSearch *search, RkTile *tile);

/* Notes the rows of the finder's batch as still being of interest. */
void rk_offload_note_batch(const RkFinder *finder);

#endif
