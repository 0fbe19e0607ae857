/*
 * svg.h: what the pictures have in common: the sheet, text, and axes.
 *
 * Pictures use no style sheets and no ids, so that any editor opens them and several can share a
 * page. Classes and data attributes are for the report's script.
 */
#ifndef RINGKM_VIEW_SVG_H
#define RINGKM_VIEW_SVG_H

#include "lib/stringinfo.h"

#include "view/markup.h"

#pragma GCC visibility push(hidden)

#define SHEET_WIDTH 600
#define SHEET_MARGIN 16
#define HEADING_HEIGHT 58
#define FONT_SIZE 12

#define INK "#1f2933"
#define FAINT_INK "#56616d"
#define GRID "#e3e7eb"
#define STICK "#1a56a8"

/* Keeps text readable over lines and dots. */
#define HALO "stroke='#fff' stroke-width='3' stroke-linejoin='round' paint-order='stroke'"

typedef struct Box {
    double left, top, right, bottom;
} Box;

static inline bool box_holds(Box outer, Box inner)
{
    return outer.left <= inner.left && inner.right <= outer.right && outer.top <= inner.top &&
           inner.bottom <= outer.bottom;
}

/* From the values low to high onto the coordinates from to to. */
typedef struct Scale {
    double low, high;
    double from, to;
} Scale;

static inline double scale_at(const Scale *scale, double value)
{
    return scale->from +
           (value - scale->low) / (scale->high - scale->low) * (scale->to - scale->from);
}

static inline double value_at(const Scale *scale, double place)
{
    return scale_at(&(Scale){scale->from, scale->to, scale->low, scale->high}, place);
}

#define MAX_TICKS 64

typedef struct Ticks {
    int count;
    double at[MAX_TICKS];
    Label labels[MAX_TICKS];
} Ticks;

/* The least of 1, 2 or 5 times a power of ten that is at least this. */
double round_step(double least);

/* At round values that are at least spacing apart on the sheet. */
Ticks round_ticks(const Scale *scale, double spacing);

/* Of the widest label. */
double ticks_width(const Ticks *ticks);

/* Boxes that labels have taken. */
typedef struct Crowd {
    int count;
    Box boxes[256];
} Crowd;

/* Takes the box, unless it meets one that is taken. */
bool crowd_admit(Crowd *crowd, Box box);

/* Of a label whose baseline has its middle here. */
Box label_box(Label label, double x, double y);

/* Text arguments are markup. */
void svg_open(StringInfo svg, const char *kind, int width, int height, const char *title);
void svg_heading(StringInfo svg, const char *heading, const char *subheading);
void svg_close(StringInfo svg);

void svg_text(StringInfo svg, double x, double y, const char *attributes, const char *markup);
void svg_frame(StringInfo svg, Box box);

/* Along the bottom and the left of the box. Any title may be NULL. */
void svg_x_axis(StringInfo svg, Box box, const Ticks *ticks, const char *title);
void svg_y_axis(StringInfo svg, Box box, const Ticks *ticks, const char *title);

#pragma GCC visibility pop

#endif
