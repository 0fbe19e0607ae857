/*
 * shades.c: the scale from sizes to colours, and its legend.
 */
#include "postgres.h"

#include <math.h>

#include "view/shades.h"
#include "view/svg.h"

#define ONLY_SHADE 0.6

Shades shades_for(const int64 *sizes, int count)
{
    /* The largest get more of the range where there are enough clusters to tell them apart. */
    static const double few[MAX_KNOTS] = {1, 0.75, 0.5, 0.25, 0};
    static const double many[MAX_KNOTS] = {1, 0.5, 0.15, 0.02, 0};
    const double *share_above = count < 100 ? few : many;
    Shades shades = {};

    for (int i = 0; i < MAX_KNOTS && count > 0; i++) {
        int64 size = sizes[lround(share_above[i] * (count - 1))];

        if (shades.count == 0 || size > shades.knots[shades.count - 1])
            shades.knots[shades.count++] = size;
    }
    return shades;
}

double shade_of(const Shades *shades, int64 size)
{
    if (shades->count < 2)
        return ONLY_SHADE;
    if (size <= shades->knots[0])
        return 0;
    for (int i = 1; i < shades->count; i++) {
        int64 low = shades->knots[i - 1], high = shades->knots[i];

        if (size < high) {
            double unit = (double)low + 1;
            double part = log1p((double)(size - low) / unit) / log1p((double)(high - low) / unit);

            return (i - 1 + part) / (shades->count - 1);
        }
    }
    return 1;
}

unsigned shade_color(double shade)
{
    static const int stops[][3] = {
        {255, 255, 255}, {196, 219, 244}, {112, 168, 226}, {38, 108, 196}, {10, 42, 120}};
    int pieces = lengthof(stops) - 1;
    int piece = Min((int)(shade * pieces), pieces - 1);
    double part = shade * pieces - piece;
    unsigned color = 0;

    for (int i = 0; i < 3; i++)
        color = color << 8 | lround((1 - part) * stops[piece][i] + part * stops[piece + 1][i]);
    return color;
}

void shades_legend(StringInfo svg, const Shades *shades, double top)
{
    const int slices = 50, height = 10;
    double width = shades->count > 1 ? 300 : 50;
    double left = (SHEET_WIDTH - width) / 2 + 45;

    if (shades->count == 0)
        return;
    appendStringInfoString(svg, "<g class='legend'>\n");
    svg_text(svg, left - 12, top + 9, "text-anchor='end'", "Rows in cluster");

    /* Each slice runs on under the next, so that no seam shows. */
    for (int i = 0; i < slices; i++)
        appendStringInfo(svg, "<rect x='%g' y='%g' width='%g' height='%d' fill='#%06x'/>",
                         left + width * i / slices, top, width * Min(2, slices - i) / slices,
                         height, shade_color(shades->count > 1 ? (i + 0.5) / slices : ONLY_SHADE));
    appendStringInfo(svg,
                     "\n<path d='M%g %gh%gv%dh-%gz' fill='none' stroke='" DOT_OUTLINE
                     "' stroke-width='.8'/>\n",
                     left, top, width, height, width);
    for (int i = 0; i < shades->count; i++) {
        double x = left + width * (shades->count > 1 ? i / (shades->count - 1.0) : 0.5);

        appendStringInfo(svg, "<path d='M%g %gv3' stroke='" DOT_OUTLINE "'/>", x, top + height);
        svg_text(svg, x, top + height + 15, "text-anchor='middle'",
                 label_of_count(shades->knots[i]).markup);
    }
    appendStringInfoString(svg, "</g>\n");
}
