/*
 * standardize.h: each column's weighted population standard deviation.
 */
#ifndef RINGKM_STANDARDIZE_H
#define RINGKM_STANDARDIZE_H

#include "core/pass/pass.h"

/* Padded, in the arena. A constant column gets 1. */
double *rk_column_deviations(RkArena *arena, RkPass *pass, const RkStore *store);

/* Its arithmetic, for rows that lie on shards too. All arrays are padded. */

static inline void rk_widen_extremes(int stride, const double *row, double *lowest, double *highest)
{
    for (int j = 0; j < stride; j++) {
        lowest[j] = row[j] < lowest[j] ? row[j] : lowest[j];
        highest[j] = row[j] > highest[j] ? row[j] : highest[j];
    }
}

/* Differences from the mean are measured in these, so that no square underflows. */
void rk_column_units(const RkSpace *space, const double *means, const double *lowest,
                     const double *highest, double *units);

static inline void rk_square_differences(int stride, const double *row, const double *means,
                                         const double *units, double *squares)
{
    for (int j = 0; j < stride; j++) {
        const double share = (row[j] - means[j]) / units[j];

        /* Only a row that came after the extremes were found can reach the limit. */
        squares[j] = share * share < RK_MAX_SQUARE ? share * share : RK_MAX_SQUARE;
    }
}

/* deviations comes in with the means of those squares. */
void rk_finish_deviations(int stride, const double *units, double *deviations);

#endif
