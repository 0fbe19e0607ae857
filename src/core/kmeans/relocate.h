/*
 * relocate.h: gives centers to small, far groups of rows, where merging two clusters frees one.
 *
 * A sample for seeding can miss such a group, and Lloyd's iterations never bring it a center. But
 * its rows are costly, so a sample that is drawn by cost against the fitted centers does hold them.
 */
#ifndef RINGKM_RELOCATE_H
#define RINGKM_RELOCATE_H

#include "core/kmeans/merging.h"

/*
 * A row is far if it costs more than this many times the mean. So is every row of a compact group
 * whose share of the cost is over twice its share of the weight. Seeding sees the other groups.
 */
#define RK_FAR_COST 2

typedef struct RkFarRow {
    double weight;
    double estimated_weight; /* of the rows that it stands for: its own, over its chance */
    double square;           /* to its center */
    int32_t center;
} RkFarRow;

/* A sample of the far rows, drawn by their cost, in an order that only their contents decide. */
typedef struct RkFarRows {
    int count;
    RkFarRow *rows;
    double *values; /* [count][stride], prepared */
} RkFarRows;

/* How many far rows to draw. Each is compared with every other. */
int rk_far_rows_wanted(int64_t all_rows, int clusters, int stride);

/*
 * Moves centers of these clusters, of which there are at least two, where that should lower their
 * cost, a weighted sum of squares. Returns whether it moved any. This is an estimate, which the
 * caller must check on all rows. Uses up the far rows and the weights.
 */
bool rk_relocate(RkArena *parent, RkMerging *clusters, double cost, RkFarRows *far);

#endif
