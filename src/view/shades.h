/*
 * shades.h: the colour of a cluster, from white to blue by its size.
 *
 * Sizes span many powers of ten and crowd at the low end. So the scale is piecewise: its knots are
 * quantiles of the sizes, evenly spaced in colour, and between them it is logarithmic.
 */
#ifndef RINGKM_VIEW_SHADES_H
#define RINGKM_VIEW_SHADES_H

#include "lib/stringinfo.h"

#pragma GCC visibility push(hidden)

#define MAX_KNOTS 5
#define DOT_OUTLINE "#5f7d9e"

typedef struct Shades {
    int count;
    int64 knots[MAX_KNOTS]; /* ascending */
} Shades;

/* sizes are descending. */
Shades shades_for(const int64 *sizes, int count);

/* From 0, white, to 1. */
double shade_of(const Shades *shades, int64 size);

/* As 0xRRGGBB. */
unsigned shade_color(double shade);

/* In the middle of the sheet, from this height down. */
void shades_legend(StringInfo svg, const Shades *shades, double top);

#pragma GCC visibility pop

#endif
