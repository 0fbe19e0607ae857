/*
 * probe.h: takes a query through shelves, then through sketches, and what is left to the judge.
 */
#ifndef RINGKM_PROBE_H
#define RINGKM_PROBE_H

#include "core/index/index.h"
#include "core/index/shelf.h"

#define RK_MOST_PENDING 96

/* A query under way, and the centers that have passed a shelf but are yet to be heard. */
typedef struct RkProbe {
    RkQuery *query;
    const RkPeaks *peaks;
    RkPeakTest test;
    int hits; /* since the test was last adjusted */
    bool skips_hubs;
    int pending_count;
    int32_t pending[RK_MOST_PENDING];
} RkProbe;

/* What one thread needs to probe. */
typedef struct RkProber {
    _Alignas(RK_ALIGNMENT) const RkIndex *index;
    RkSketch *const *sketches; /* where the index keeps them, by center */
    int thread;
    uint16_t *scratch;
    double *values;
    RkTile *tile;
    const RkQuery *opened; /* in the tile */
    int32_t hub_center;    /* the nearest hub that it has heard */
    double hub_square;
} RkProber;

void rk_prober_init(RkProber *prober, RkArena *arena, const RkIndex *index, const RkSpace *space,
                    RkSketch *const *sketches, int thread);

/* Finds the query's peaks, and makes them its notes. */
void rk_prober_take_notes(RkProber *prober, RkQuery *query, RkPeaks *peaks);

/* Finds a center's peaks. Returns the center, dense and prepared, until the next call. */
const double *rk_prober_open_center(RkProber *prober, int center, RkPeaks *peaks);

/* Comes first wherever other queries may have been opened, or lie where the last one did. */
static inline void rk_prober_forget(RkProber *prober)
{
    prober->opened = NULL;
}

/* The query has notes. */
void rk_probe_start(RkProber *prober, RkProbe *probe, RkQuery *query);

/* The query's row, dense and prepared. */
const double *rk_probe_row(RkProber *prober, const RkProbe *probe);

void rk_probe_hear(RkProber *prober, RkProbe *probe, int center);
void rk_probe_queue(RkProber *prober, RkProbe *probe, int center);
void rk_probe_hear_pending(RkProber *prober, RkProbe *probe);

/*
 * Hears the shelf's centers for some probes together, but for one slot. centers is by slot; if it
 * is NULL, the slots are centers themselves.
 */
void rk_probe_shelf(RkProber *prober, RkProbe *probes, int count, const RkShelf *shelf,
                    const int32_t *centers, int skipped);

#endif
