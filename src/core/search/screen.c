/*
 * screen.c: a screen's frame, and what it costs.
 */
#include "core/search/screen.h"

#include <math.h>
#include <stdlib.h>

#define MOST_EXAMPLES 64

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the squares that are not zero, or 0. */
static double typical_square(const double *squares, int count)
{
    double sorted[MOST_EXAMPLES];
    int kept = 0;

    for (int i = 0; i < count; i++)
        if (squares[i] > 0)
            sorted[kept++] = squares[i];
    qsort(sorted, kept, sizeof *sorted, by_value);
    return kept > 0 ? sorted[(kept - 1) / 2] : 0;
}

/*
 * Errors grow with the lengths of row and center, so the origin goes to the examples' mean. Those
 * far from the rest are left out of it: one 1e30 would otherwise make every row long. origin comes
 * in as zeros, and stays so for sparse rows. Returns a typical squared length.
 */
static double fit_origin(const RkSpace *space, const double *examples, int count, bool sparse,
                         double *origin)
{
    const size_t step = (size_t)space->stride * (count > MOST_EXAMPLES ? count / MOST_EXAMPLES : 1);
    const double *middle = examples;
    double squares[MOST_EXAMPLES] = {};
    int kept = 0;

    count = count > MOST_EXAMPLES ? MOST_EXAMPLES : count;
    for (int i = 0; i < count; i++)
        squares[i] = rk_judge(space, examples + i * step, origin);

    double typical = typical_square(squares, count);

    if (sparse)
        return typical;
    for (int i = 0; i < count; i++)
        if (squares[i] == typical)
            middle = examples + i * step;
    for (int i = 0; i < count; i++)
        squares[i] = rk_judge(space, examples + i * step, middle);
    typical = typical_square(squares, count);
    for (int i = 0; i < count; i++) {
        if (squares[i] > 64 * typical)
            continue;
        for (int j = 0; j < space->stride; j++)
            origin[j] += examples[i * step + j] - middle[j];
        kept++;
    }
    for (int j = 0; j < space->stride; j++)
        origin[j] = middle[j] + origin[j] / kept;
    return typical;
}

static void fit_frame(RkScreen *screen, RkArena *arena, const double *examples, int count)
{
    const RkSpace *space = screen->space;
    double *origin = RK_NEW_ZERO(arena, double, 2 * space->stride), *scale = origin + space->stride;
    double typical = fit_origin(space, examples, count, screen->kind == RK_SCREEN_SPARSE, origin);
    int exponent = typical > 0 ? -ilogb(fmin(typical, RK_MAX_SQUARE)) / 2 : 0;

    /* Capped, so that the screen's absolute margin stays above the judge's underflow. */
    screen->scale = ldexp(1, exponent > 400 ? 400 : exponent);
    if (space->scale &&
        !isfinite(screen->scale * space->kernels->largest(space->scale, space->stride)))
        screen->scale = 1;
    for (int j = 0; j < space->dims; j++)
        scale[j] = space->scale ? screen->scale * space->scale[j] : screen->scale;
    screen->frame = (RkFrame){origin, scale, space->stride};
}

RkScreenKind rk_untried_kind(const RkSpace *space)
{
    const float *costs = space->kernels->word_cost;

    return space->dims >= 8 && costs[RK_INT16] < 2 * costs[RK_FLOAT32] ? RK_SCREEN_INT16
                                                                       : RK_SCREEN_FLOAT32;
}

RkScreen rk_screen_as(const RkScreen *screen, RkScreenKind kind)
{
    RkScreen copy = *screen;
    const int lanes = screen->space->kernels->lanes;

    copy.kind = kind;
    copy.precision = kind <= RK_SCREEN_INT8 ? (RkPrecision)kind : RK_INT16;
    copy.words = ((screen->space->dims - 1) >> copy.precision) + 1;
    /* Pairs read whole vectors; short rows do without them, and stay short. */
    copy.stride = rk_round_up(copy.words, copy.words > 12 ? lanes : 4);
    return copy;
}

RkScreen *rk_screen_create(RkArena *arena, RkPass *pass, RkScreenKind kind, const double *examples,
                           int count)
{
    RkScreen *screen = RK_NEW(arena, RkScreen, 1);

    *screen = rk_screen_as(
        &(RkScreen){.pass = pass, .space = pass->space, .scale = 1, .nonzeros = pass->space->dims},
        kind);
    if (kind != RK_SCREEN_ORACLE)
        fit_frame(screen, arena, examples, count);
    if (kind == RK_SCREEN_SPARSE) {
        screen->all_columns = RK_NEW(arena, uint16_t, pass->space->dims);
        for (int j = 0; j < pass->space->dims; j++)
            screen->all_columns[j] = (uint16_t)j;
    }
    return screen;
}

double rk_judge_cycles(const RkSpace *space)
{
    return 10 + space->stride / 3.0;
}

double rk_sweep_cycles(const RkScreen *screen, int centers)
{
    const RkKernels *kernels = screen->space->kernels;
    const double vectors = (double)rk_round_up(centers, 4) / kernels->lanes;

    if (screen->kind == RK_SCREEN_ORACLE)
        return centers * rk_judge_cycles(screen->space);
    if (screen->kind == RK_SCREEN_SPARSE)
        return 40 + 3 * vectors +
               screen->nonzeros *
                   (0.5 + kernels->word_cost[RK_INT16] * 0.9 *
                              rk_column_stride(centers, kernels->lanes) / kernels->lanes);
    return 12 + 0.4 * screen->words +
           vectors * (2 + screen->words * kernels->word_cost[screen->precision]);
}

double rk_pair_cycles(const RkScreen *screen)
{
    const int lanes = screen->space->kernels->lanes;

    if (screen->kind == RK_SCREEN_SPARSE)
        return 25 + 1.5 * screen->nonzeros;
    if (screen->kind == RK_SCREEN_ORACLE || screen->stride % lanes != 0)
        return INFINITY;
    return 22 + (double)screen->stride / lanes *
                    fmax(0.17 * lanes, screen->space->kernels->word_cost[screen->precision]);
}
