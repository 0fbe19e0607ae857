/*
 * search.h: finds nearest centers: a screen, then the judge for whatever the screen leaves open.
 */
#ifndef RINGKM_SEARCH_H
#define RINGKM_SEARCH_H

#include "core/search/query.h"
#include "core/search/screen.h"

typedef struct RkSearch RkSearch;

/* A center that is still in the running for a lane. */
typedef struct RkCandidate {
    int32_t center;
    int32_t next; /* of the lane's, or -1 */
    float low;
} RkCandidate;

/* One thread's search of one tile, a batch of rows at a time. */
typedef struct RkFinder {
    alignas(RK_ALIGNMENT) RkLeaders leaders;
    RkBatch batch;
    uint16_t rows[RK_BATCH]; /* of the tile, by lane */
    const RkSearch *search;
    RkTile *tile;

    float *lower_bounds; /* [center][lane]; NULL for the oracle */
    uint32_t *lanes;     /* by center */
    RkCandidate *candidates;
    int32_t first_candidates[RK_BATCH];
    RkPair *pairs; /* room for the search's most_pairs */
    float *pair_lower_bounds, *pair_upper_bounds;

    const uint32_t *piece;           /* the tile's packed rows, if the screen keeps them */
    RkRowHead fresh_heads[RK_BATCH]; /* otherwise those of the batch */
    uint32_t *fresh_values;
    RkSparseRow sparse[RK_BATCH];
    uint32_t *scratch;

    const struct RkAnswer *answers; /* the devices', by row of the tile; or NULL */
    bool has_lower_bounds;          /* despite those */
} RkFinder;

struct RkSearch {
    const RkScreen *screen;
    const RkSpace *space;
    int count;
    const double *centers; /* [count][stride], prepared */
    const int32_t *ranks;  /* a tie goes to the lower rank; NULL ranks centers in order */
    RkPackedCenters packed;
    float *relative_errors;
    int most_pairs; /* in a batch: at least one for each center, and as many as a sweep costs */
    RkFinder *finders;
    bool moved; /* the centers have, since any devices answered */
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
    return rk_screen_at_least(search->screen, sqrt(square));
}

static inline uint32_t rk_first_lanes(int count)
{
    return count >= RK_BATCH ? UINT32_MAX : (1U << count) - 1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lane is a name to declare */
#define RK_EACH_LANE(lane, lanes)                                                                  \
    for (uint32_t lane##_left = (lanes), lane = 0;                                                 \
         lane##_left && (lane = (uint32_t)__builtin_ctz(lane##_left), true);                       \
         lane##_left &= lane##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

RkFinder *rk_finder_open(RkSearch *search, RkTile *tile);

/* A hint, after a load, that the next batch has some count of the rows from first to last. */
void rk_finder_expect(RkFinder *finder, int first, int last, int count);

/* Makes a batch of the rows that finder->rows names in the wanted lanes. */
void rk_finder_load(RkFinder *finder, uint32_t wanted);
/* The same for the wanted ones of the rows from first on. Lanes past the tile's end are dropped. */
void rk_finder_load_run(RkFinder *finder, int first, uint32_t wanted);

/*
 * Fills leaders, and lower_bounds unless devices have answered. A close call's leader is a guess.
 */
void rk_finder_sweep(RkFinder *finder);

/* After a sweep: the lanes whose leader may not be the nearest center. */
static inline uint32_t rk_finder_close_calls(const RkFinder *finder)
{
    return finder->leaders.close & finder->batch.wanted;
}

/*
 * After a sweep: leaves in finder->lanes, for each center, those of these lanes within whose radius
 * it may be. Radii are distances on the screen.
 */
void rk_finder_mark_within(RkFinder *finder, uint32_t lanes, const float *radii);

/* After a sweep: the squared distance from a lane to its nearest center but this one. */
double rk_finder_runner_up(RkFinder *finder, int lane, int except);

/* After a sweep: makes the leader of each of these lanes the nearest center. */
void rk_finder_resolve(RkFinder *finder, uint32_t lanes);

/* A sweep, after which every leader is the nearest center. */
void rk_finder_nearest(RkFinder *finder);

/* Bounds the pairs from first to before end. */
void rk_finder_bound_pairs(RkFinder *finder, int first, int end);
/*
 * Makes each of these lanes' leader the nearest center among its bounded pairs. The leaders come in
 * with an upper bound on that distance. Sets no lower.
 */
void rk_finder_nearest_pair(RkFinder *finder, uint32_t lanes, int count);

typedef struct RkMove {
    int32_t row;
    int32_t from;
} RkMove;

/* What is known of each of a tile's rows, and the changes of label so far. */
typedef struct RkRowStates {
    int32_t *labels;
    float *bounds; /* the tracker's; rk_finder_assign sets the lead over other centers */
    RkMove *moves;
    int moved;
} RkRowStates;

/* Gives the rows in these lanes their leader as label, and a bound. */
void rk_finder_record(const RkFinder *finder, uint32_t lanes, const float *bounds,
                      RkRowStates *states);

/* Updates the states of the listed rows. Overwrites the list, which has RK_BLOCK_ROWS. */
void rk_finder_assign(RkFinder *finder, uint16_t *rows, int count, RkRowStates *states);

#endif
