/*
 * minimize_box.c: scaling, and the one place that calls the objective.
 */
#include "core/minimize/minimize_box.h"

#include <float.h>
#include <string.h>

/* Coordinates nearer to 0 become 0, since their powers would underflow: an error in SQL. */
#define NEGLIGIBLE 1e-18

RkBox rk_box_create(RkArena *arena, const RkProblem *problem)
{
    RkBox box = {.problem = problem,
                 .host = rk_arena_host(arena),
                 .axes = RK_NEW(arena, RkAxis, problem->dims),
                 .x = RK_NEW(arena, double, problem->dims)};

    for (int i = 0; i < problem->dims; i++) {
        const double lower = problem->lower[i], upper = problem->upper[i];

        if (lower < upper) {
            const double scale = ldexp(1, ilogb(upper - lower));

            box.axes[box.dims++] = (RkAxis){i, scale, lower / scale, upper / scale};
        }
    }
    return box;
}

RkBoxPoint rk_point_create(RkArena *arena, const RkBox *box)
{
    return (RkBoxPoint){RK_NEW(arena, double, box->dims), INFINITY};
}

void rk_point_copy(const RkBox *box, RkBoxPoint *to, const RkBoxPoint *from)
{
    memcpy(to->at, from->at, sizeof(double) * box->dims);
    to->value = from->value;
}

static double clamp(double value, double lower, double upper)
{
    return value > upper ? upper : value > lower ? value : lower;
}

void rk_box_unscale(const RkBox *box, const double *at, double *x)
{
    const RkProblem *problem = box->problem;

    memcpy(x, problem->lower, sizeof(double) * problem->dims);
    for (int i = 0; i < box->dims; i++) {
        const int position = box->axes[i].position;

        /* A tiny bound of a huge box may have underflowed when it was scaled. */
        x[position] =
            clamp(at[i] * box->axes[i].scale, problem->lower[position], problem->upper[position]);
    }
}

void rk_box_evaluate(RkBox *box, RkBoxPoint *point)
{
    rk_poll(box->host);
    for (int i = 0; i < box->dims; i++) {
        const bool negligible = fabs(point->at[i]) < rk_box_small_step(box, i, 0, NEGLIGIBLE);

        point->at[i] = clamp(negligible ? 0 : point->at[i], box->axes[i].lower, box->axes[i].upper);
    }
    rk_box_unscale(box, point->at, box->x);

    const double value = box->problem->objective(box->x, box->problem->argument);

    point->value = isfinite(value) ? value : INFINITY;
    box->evaluations++;
}

void rk_box_evaluate_along(RkBox *box, const double *from, const double *to, double share,
                           RkBoxPoint *point)
{
    for (int i = 0; i < box->dims; i++)
        point->at[i] = from[i] + share * (to[i] - from[i]);
    rk_box_evaluate(box, point);
}

double rk_box_small_step(const RkBox *box, int axis, double coordinate, double share)
{
    const double size = fabs(coordinate), scale = box->axes[axis].scale;
    const double step = share * clamp(size, scale > 1 ? 1 / scale : 1, 1);

    return clamp(step, DBL_EPSILON * size, INFINITY);
}

bool rk_box_near(const RkBox *box, const double *a, const double *b, double share)
{
    for (int i = 0; i < box->dims; i++)
        if (fabs(a[i] - b[i]) > rk_box_small_step(box, i, a[i], share))
            return false;
    return true;
}
