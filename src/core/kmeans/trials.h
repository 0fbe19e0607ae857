/*
 * trials.h: the record of each k that max_k tries, and how good a choice each one is.
 */
#ifndef RINGKM_TRIALS_H
#define RINGKM_TRIALS_H

#include "core/model/model.h"
#include "core/store/store.h"

/* A cluster of a finished run. Its weight is in the rows' own unit, so 1 for a plain row. */
typedef struct RkTrialCluster {
    int64_t size;
    double weight;
} RkTrialCluster;

typedef struct RkTrials {
    RkArena *arena;
    int64_t represented_rows; /* if the store is a sample, weighted by the rows that each is for */
    int count, capacity;
    RkTrial *trials;
    int size_count, size_capacity;
    int64_t *sizes;
} RkTrials;

void rk_trials_add(RkTrials *trials, RkTrial trial, const RkTrialCluster *clusters);

/* max_k chooses the trial of the highest merit: its silhouette, unless outliers inflate that. */
double rk_trial_merit(RkTrial trial, const RkTrialCluster *clusters);

#endif
