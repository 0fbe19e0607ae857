/*
 * lloyd.h: Lloyd's iterations on a store. Between calls, every row is at its nearest center.
 */
#ifndef RINGKM_LLOYD_H
#define RINGKM_LLOYD_H

#include "core/kmeans/numbering.h"
#include "core/kmeans/preview.h"
#include "core/pass/costs.h"
#include "core/search/assignment.h"
#include "core/search/tracker.h"

typedef struct RkLloyd {
    RkArena *arena;
    RkPass *pass;
    const RkSpace *space;
    const RkStore *store;
    int count;
    double *centers; /* [count][stride] */
    RkSearch *search;
    RkTracker *tracker;
    RkTally *tally;
    RkCosts *costs; /* as last measured; NULL before that */

    bool *stale;   /* the center is not the mean of its rows */
    double *falls; /* in cost, from each center's last move */
    double *means; /* scratch, by thread */
    bool notes_falls;
    double rough_cost; /* if not 0, a tolerance is a share of this, which spares measuring */

    int iterations;
    bool converged;
    RkPreview *preview;     /* or NULL */
    RkNumbering *numbering; /* or NULL */
} RkLloyd;

/* Copies the centers, and assigns every row. */
RkLloyd *rk_lloyd_start(RkArena *parent, const RkScreen *screen, const RkStore *store,
                        const double *centers, int count);
void rk_lloyd_end(RkLloyd *lloyd);

/* Keeps the preview, which may be NULL, up to date from now on. */
void rk_lloyd_show(RkLloyd *lloyd, RkPreview *preview);

/* Stops early if the fit is to finish. */
void rk_lloyd_iterate(RkLloyd *lloyd, int max_iter, double tolerance);

/* Moves only the centers of empty clusters, onto rows as an iteration would. */
void rk_lloyd_reseed(RkLloyd *lloyd);

/* Takes these centers, leaves its own in their place, and assigns the rows. */
void rk_lloyd_swap_centers(RkLloyd *lloyd, double *centers);

/* Keeps the numbering up to date from now on. A tie goes to the lower number. */
void rk_lloyd_number(RkLloyd *lloyd, RkNumbering *numbering);

/* From now on a tie goes to the lower rank. */
void rk_lloyd_rank(RkLloyd *lloyd, const int32_t *ranks);

/* Returns the cost, and leaves each cluster's in costs. assignments may be NULL. */
double rk_lloyd_measure(RkLloyd *lloyd, RkColumn *assignments);

/* In repair.c: gives far rows to the clusters without weight. Returns how many got one. */
int rk_lloyd_repair(RkLloyd *lloyd, bool *repaired);

#endif
