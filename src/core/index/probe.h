/*
 * probe.h: takes a query through the quantized columns, the summaries and the judge.
 */
#ifndef RINGKM_PROBE_H
#define RINGKM_PROBE_H

#include "core/index/index.h"
#include "core/index/quantized.h"

#define RK_MOST_PENDING 96

/* A query under way, and the centers that have passed the scan and wait for the next step. */
typedef struct RkProbe {
    RkQuery *query;
    const RkPeaks *peaks;
    RkPeakTest test;
    int hits; /* since the test was last adjusted */
    bool skips_pivots;
    int pending_count;
    int32_t pending[RK_MOST_PENDING];
} RkProbe;

/* What one thread needs to probe. */
typedef struct RkProber {
    alignas(RK_ALIGNMENT) const RkIndex *index;
    RkPeakSummary *const *summaries; /* where the index keeps them, by center */
    int thread;
    uint16_t *scratch;
    double *values;
    RkTile *tile;
    const RkQuery *opened; /* in the tile */
    int32_t pivot_center;  /* the nearest pivot that it has evaluated */
    double pivot_square;
} RkProber;

void rk_prober_init(RkProber *prober, RkArena *arena, const RkIndex *index, const RkSpace *space,
                    RkPeakSummary *const *summaries, int thread);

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

void rk_probe_evaluate(RkProber *prober, RkProbe *probe, int center);
void rk_probe_queue(RkProber *prober, RkProbe *probe, int center);
void rk_probe_evaluate_pending(RkProber *prober, RkProbe *probe);

/*
 * Scans the columns for some probes together, and evaluates the centers that pass, but for one
 * slot. centers is by slot; if it is NULL, the slots are centers themselves.
 */
void rk_probe_quantized(RkProber *prober, RkProbe *probes, int count,
                        const RkQuantizedColumns *quantized, const int32_t *centers, int skipped);

#endif
