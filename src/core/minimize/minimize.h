/*
 * minimize.h: global minimization in a box, by clustering the best of a random sample (Rudolph,
 * section 5).
 *
 * A host calls the three steps in order. They are separate because only the second starts
 * threads, and only the others call the objective, which may therefore longjmp or run fits itself.
 */
#ifndef RINGKM_MINIMIZE_H
#define RINGKM_MINIMIZE_H

#include "core/base/arena.h"

/* A local search keeps square matrices of this order. */
#define RK_MINIMIZE_MAX_DIMS 200
#define RK_MINIMIZE_MAX_KEPT 1000000

typedef struct RkProblem {
    /* Sees only points of the box. One whose value is not finite is infeasible. */
    double (*objective)(const double *x, void *argument);
    void *argument;
    int dims;
    const double *lower, *upper; /* lower <= upper, both within RK_MAX_MAGNITUDE */
    int32_t samples;
    int32_t kept;     /* from 1 to samples */
    int32_t clusters; /* at least 1 */
    int64_t seed;
} RkProblem;

typedef struct RkMinimum {
    const double *x;
    double value;
} RkMinimum;

typedef struct RkMinimizer RkMinimizer;

/* The problem must outlast the result, which is NULL if no sample is feasible. */
RkMinimizer *rk_minimize_sample(RkArena *arena, const RkProblem *problem);

void rk_minimize_cluster(RkMinimizer *minimizer);

/* Gives the distinct minima, best first, and returns their number, which is at least 1. */
int rk_minimize_search(RkMinimizer *minimizer, const RkMinimum **minima);

#endif
