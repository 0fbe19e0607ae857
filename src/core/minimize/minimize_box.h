/*
 * minimize_box.h: the objective as a search sees it, over the coordinates that are free to vary.
 *
 * Each is divided by a power of two that brings its width between 1 and 2. Unlike a shift to the
 * unit cube, that rounds nothing, so a minimum near 0 in a huge box keeps its precision.
 */
#ifndef RINGKM_MINIMIZE_BOX_H
#define RINGKM_MINIMIZE_BOX_H

#include <math.h>

#include "core/minimize/minimize.h"

typedef struct RkAxis {
    int position; /* among the problem's coordinates */
    double scale;
    double lower, upper;
} RkAxis;

typedef struct RkBox {
    const RkProblem *problem;
    RkHost *host;
    int dims; /* may be 0 */
    RkAxis *axes;
    double *x;
    int64_t evaluations;
} RkBox;

typedef struct RkBoxPoint {
    double *at;
    double value; /* INFINITY if it is infeasible */
} RkBoxPoint;

RkBox rk_box_create(RkArena *arena, const RkProblem *problem);

RkBoxPoint rk_point_create(RkArena *arena, const RkBox *box);
void rk_point_copy(const RkBox *box, RkBoxPoint *to, const RkBoxPoint *from);

/* Moves the point into the box, and sets its value. */
void rk_box_evaluate(RkBox *box, RkBoxPoint *point);

/* The same, for the point that lies this share of the way from one place to another. */
void rk_box_evaluate_along(RkBox *box, const double *from, const double *to, double share,
                           RkBoxPoint *point);

/* Writes all the problem's coordinates, in its own units. */
void rk_box_unscale(const RkBox *box, const double *at, double *x);

/*
 * A small length along an axis: this share of the coordinate's size, taken as at least 1 in the
 * problem's units and at most the box's scale. Never so small that adding it changes nothing.
 */
double rk_box_small_step(const RkBox *box, int axis, double coordinate, double share);

/* Whether two places differ by no more than such a step along any axis. */
bool rk_box_near(const RkBox *box, const double *a, const double *b, double share);

/* Whether value is below a finite or infeasible other by more than rounding would explain. */
static inline bool rk_clearly_below(double value, double other)
{
    return other - value > 1e-14 * fabs(value);
}

#endif
