/*
 * screen.h: the quick, inexact measures that rule out most centers before the judge sees them.
 *
 * Which screen is used changes no result. Its distances are the judge's times scale.
 */
#ifndef RINGKM_SCREEN_H
#define RINGKM_SCREEN_H

#include "core/pass/pass.h"

typedef enum RkScreenKind {
    RK_SCREEN_FLOAT32 = RK_FLOAT32,
    RK_SCREEN_INT16 = RK_INT16,
    RK_SCREEN_INT8 = RK_INT8,
    RK_SCREEN_SPARSE, /* int16, on the nonzero values alone */
    RK_SCREEN_ORACLE, /* keeps every center */
} RkScreenKind;

typedef struct RkOffload RkOffload;

typedef struct RkScreen {
    RkPass *pass;
    const RkSpace *space;
    RkScreenKind kind;
    RkPrecision precision;
    int words, stride;
    double scale;
    RkFrame frame;
    uint16_t *all_columns; /* 0, 1, 2 and so on, for a dense row on a sparse screen */
    double nonzeros;       /* in a typical row */

    /* The rows in packed form; if this is NULL, they are packed each time they are searched. */
    RkColumn *packed;
    bool *is_packed; /* by block */
    /* If not 0, iterations keep a bound for each row and center, in this unit of distance. */
    float byte_unit;

    /* The rows on devices, or NULL. The screen itself then sweeps only what those leave open. */
    RkOffload *offload;
    bool offloads_all; /* every search goes to them, and not only a tracker's */
} RkScreen;

/* The frame is fitted to the examples, which are dense, prepared rows or centers. */
RkScreen *rk_screen_create(RkArena *arena, RkPass *pass, RkScreenKind kind, const double *examples,
                           int count);

/* The dense kind to use where there are no rows to try it on. */
RkScreenKind rk_untried_kind(const RkSpace *space);

/* A copy of another dense kind, in the same frame. */
RkScreen rk_screen_as(const RkScreen *screen, RkScreenKind kind);

/* From now on a tile of the store is packed once, by its first search, which finds it in cache. */
void rk_screen_keep_packed(RkScreen *screen, RkArena *arena, const RkStore *store);
/* The tile's part of that column. Scratch as for pack. */
const uint32_t *rk_screen_packed_tile(const RkScreen *screen, RkTile *tile, float *scratch);

/*
 * A float that is at least this distance, in the screen's units, and whose square is at least the
 * distance's. A float rounds by at most 2^-24. Three roundings here and a caller's in squaring come
 * to a quarter of the 2^-20. The square of 2^-30 is the screens' absolute margin, for underflow.
 */
static inline float rk_screen_at_least(const RkScreen *screen, double distance)
{
    return (float)(distance * screen->scale) * (1 + 0x1p-20F) + 0x1p-30F;
}

/* Room for this many centers. None is packed yet, and until it is, a sweep passes it over. */
RkPackedCenters rk_packed_centers(RkArena *arena, const RkScreen *screen, int count);

/* Returns the center's relative error; the packed centers need the largest. Scratch as for pack. */
float rk_pack_center(const RkScreen *screen, const double *values, float *scratch,
                     RkPackedCenters *packed, int center);

/* In the packed column, a dense row's values are followed by its head. This is both, in words. */
static inline size_t rk_packed_row_words(const RkScreen *screen)
{
    return rk_round_up(screen->stride + 4, screen->stride > 12 ? screen->space->kernels->lanes : 4);
}

/* A tile of sparse rows starts with one of these for each. */
typedef struct RkPackedSpan {
    RkRowHead head;
    uint32_t start; /* in words, from the first span */
    uint16_t count;
    bool indexed; /* positions follow the values; otherwise the row has every column */
} RkPackedSpan;

/* Scratch holds the space's stride plus RK_MAX_LANES floats, and is where the values are left. */
RkSparseRow rk_screen_pack_sparse(const RkScreen *screen, const RkRow *row, float *scratch,
                                  RkRowHead *head);

/* Estimates in cycles, for choosing between ways that give the same result. */
double rk_judge_cycles(const RkSpace *space);
double rk_sweep_cycles(const RkScreen *screen, int centers); /* for one row of a full batch */
double rk_pair_cycles(const RkScreen *screen);               /* infinite if it has no pairs */

typedef enum RkUse {
    RK_USE_ONCE,      /* one search, which may ask about any center */
    RK_USE_ASSIGNING, /* one search, for the nearest alone */
    RK_USE_ITERATING
} RkUse;

/*
 * The screen that promises to be fastest for these centers, or for as many like the store's rows
 * if centers is NULL. For iterating, it keeps the rows packed.
 */
RkScreen *rk_choose_screen(RkArena *arena, RkPass *pass, const RkStore *store,
                           const double *centers, int count, RkUse use);

#endif
