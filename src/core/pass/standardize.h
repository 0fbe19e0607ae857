/*
 * standardize.h: each column's weighted population standard deviation.
 */
#ifndef RINGKM_STANDARDIZE_H
#define RINGKM_STANDARDIZE_H

#include "core/pass/pass.h"

/* Padded, in the arena. Also sets the rounding of the store's space. */
double *rk_column_deviations(RkArena *arena, RkPass *pass, RkStore *store);

/* Its arithmetic, for rows that lie on shards too. All arrays are padded. */

/*
 * Extremes are this many arrays: each column's lowest value, the lowest bit that any of its values
 * has, and its highest value. They are of rows as given or, under unit_length, as prepared.
 */
#define RK_EXTREMES 3

/* Those of no rows. */
double *rk_extremes_create(RkArena *arena, int stride);

/* Takes in the rows of a tile that have some weight. */
void rk_widen_extremes(RkTile *tile, void *extremes);

/* For merging two sets of extremes, at a position in them. */
static inline double rk_wider_extreme(int stride, int position, double one, double other)
{
    return position < 2 * stride ? fmin(one, other) : fmax(one, other);
}

/*
 * Differences from the mean are measured in these, so that no square underflows. A column that
 * varies only by rounding gets minus its deviation: 1, or its magnitude if the rounding would show.
 * Returns the space's rounding.
 */
double rk_column_units(const RkSpace *space, const double *extremes, double *units);

static inline void rk_square_differences(int stride, const double *row, const double *means,
                                         const double *units, double *squares)
{
    for (int j = 0; j < stride; j++) {
        const double share = units[j] > 0 ? (row[j] - means[j]) / units[j] : 0;

        /* Only a row that came after the extremes were found can reach the limit. */
        squares[j] = share * share < RK_MAX_SQUARE ? share * share : RK_MAX_SQUARE;
    }
}

/* deviations comes in with the means of those squares. */
void rk_finish_deviations(int stride, const double *units, double *deviations);

#endif
