/*
 * search.h: finds nearest centers: a screen, then the judge for whatever the screen leaves open.
 */
#ifndef RINGKM_SEARCH_H
#define RINGKM_SEARCH_H

#include <math.h>

#include "core/screen.h"

typedef struct RkSearch RkSearch;

/* A center, and the lanes of the batch in which it is still in the running. */
typedef struct RkCandidate {
    uint32_t center;
    uint32_t lanes;
} RkCandidate;

/* One thread's search of one tile, a batch of rows at a time. */
typedef struct RkFinder {
    _Alignas(RK_ALIGNMENT) RkLeaders leaders;
    RkBatch batch;
    uint16_t rows[RK_BATCH]; /* of the tile, by lane */
    const RkSearch *search;
    RkTile *tile;

    float *lows;     /* [center][lane] */
    uint32_t *lanes; /* by center */
    RkCandidate *candidates;
    int candidate_count;
    RkPair *pairs; /* room for the search's most_pairs */
    float *pair_lows, *pair_highs;

    const RkRowHead *heads; /* of the tile's packed rows, if the screen keeps them */
    const uint32_t *values;
    RkRowHead fresh_heads[RK_BATCH]; /* otherwise those of the batch */
    uint32_t *fresh_values;
    RkSparseRow sparse[RK_BATCH];
    uint32_t *scratch;
} RkFinder;

struct RkSearch {
    const RkScreen *screen;
    const RkSpace *space;
    int count;
    const double *centers; /* [count][stride], prepared */
    const int32_t *ranks;  /* a tie goes to the lower rank; NULL ranks centers in order */
    RkPackedCenters packed;
    float *relative_errors;
    uint16_t *all_columns;
    int most_pairs; /* more would cost more than a sweep of the batch */
    RkFinder *finders;
};

/* The centers stay the caller's. */
RkSearch *rk_search_create(RkArena *arena, const RkScreen *screen, const double *centers,
                           int count);

/* After a center changes; any thread may call this. Then, between passes, rk_search_ready. */
void rk_search_repack(RkSearch *search, int center, int thread);
void rk_search_ready(RkSearch *search);

static inline const double *rk_search_center(const RkSearch *search, int center)
{
    return search->centers + (size_t)center * search->space->stride;
}

/* In the screen's units, a float that is at least the distance whose square the judge gave. */
static inline float rk_search_at_least(const RkSearch *search, double square)
{
    return (float)(sqrt(square) * search->screen->scale) * (1 + 0x1p-20F) + 0x1p-30F;
}

static inline uint32_t rk_first_lanes(int count)
{
    return count >= RK_BATCH ? UINT32_MAX : (1U << count) - 1;
}

#define RK_EACH_LANE(lane, lanes)                                                                  \
    for (uint32_t lane##_left = (lanes), lane = 0;                                                 \
         lane##_left && (lane = (uint32_t)__builtin_ctz(lane##_left), true);                       \
         lane##_left &= lane##_left - 1)

RkFinder *rk_finder_open(RkSearch *search, RkTile *tile);

/* Makes a batch of the rows that finder->rows names in the wanted lanes. */
void rk_finder_load(RkFinder *finder, uint32_t wanted);
/* The same for the wanted ones of the rows from first on. Lanes past the tile's end are dropped. */
void rk_finder_load_run(RkFinder *finder, int first, uint32_t wanted);

/* Fills leaders and lows. A leader is the nearest center only where its upper is below its lower.
 */
void rk_finder_sweep(RkFinder *finder);

/* After a sweep: lists each center that may be within a lane's reach, a distance on the screen. */
void rk_finder_shortlist(RkFinder *finder, uint32_t lanes, const float *reach);

/* The judge's choice among a lane's candidates other than except; -1 if there are none. */
int rk_finder_judge(RkFinder *finder, int lane, int except, double *square);

/* A sweep, after which every leader is the nearest center. */
void rk_finder_nearest(RkFinder *finder);

/* Bounds the pairs from first to before end. */
void rk_finder_bound_pairs(RkFinder *finder, int first, int end);
/* Makes each lane's leader the nearest center among its bounded pairs. Sets no lower. */
void rk_finder_nearest_pair(RkFinder *finder, int count);

typedef struct RkMove {
    int32_t row;
    int32_t from;
} RkMove;

/* What is known of each of a tile's rows, and the changes of label so far. */
typedef struct RkStanding {
    int32_t *labels;
    float *uppers; /* on the distance to its own center */
    float *lowers; /* to every other */
    RkMove *moves;
    int moved;
} RkStanding;

static inline void rk_standing_set(RkStanding *standing, int row, int label, float upper)
{
    standing->moves[standing->moved] = (RkMove){row, standing->labels[row]};
    standing->moved += standing->labels[row] != label;
    standing->labels[row] = label;
    standing->uppers[row] = upper;
}

/* Brings the standing of the listed rows up to date. Overwrites the list, which has RK_BLOCK_ROWS.
 */
void rk_finder_place(RkFinder *finder, uint16_t *rows, int count, RkStanding *standing);

#endif
