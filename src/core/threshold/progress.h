/*
 * progress.h: what a threshold fit shows: its counts, and the significant clusters of its center
 * set.
 */
#ifndef RINGKM_PROGRESS_H
#define RINGKM_PROGRESS_H

#include "core/index/center_set.h"

typedef struct RkThresholdProgress {
    RkObserver *observer;
    RkCenterSet *center_set;
    const RkModel *start; /* that is being extended, or NULL */
    const double *deviations;
    int64_t rows_done;
    int significant;
    int rounds;
} RkThresholdProgress;

/* Gathering begins. Peeks read both structs, which must last until the next offer. */
void rk_progress_start(RkThresholdProgress *progress, RkCenterSet *center_set, const RkModel *start,
                       const double *deviations);

/* One more row has joined or founded this center. */
void rk_progress_row(RkThresholdProgress *progress, int center);

/* So many rounds are over, and so many rows are in a cluster. */
void rk_progress_round(RkThresholdProgress *progress, int rounds, int64_t rows_done);

#endif
