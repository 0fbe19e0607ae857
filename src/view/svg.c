/*
 * svg.c: the sheet, text and axes of every picture.
 */
#include "postgres.h"

#include <math.h>

#include "view/svg.h"

#define TICK_LENGTH 4

double round_step(double least)
{
    double power = pow(10, floor(log10(least)));

    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

Ticks round_ticks(const Scale *scale, double spacing)
{
    double step = round_step((scale->high - scale->low) * spacing / fabs(scale->to - scale->from));
    double largest = fmax(fmax(fabs(scale->low), fabs(scale->high)), step);
    int digits = (int)fmin(fmax(log10(largest / step) + 2, 6), 15);
    double first = ceil(scale->low / step);
    Ticks ticks = {};

    while (ticks.count < MAX_TICKS && (first + ticks.count) * step <= scale->high) {
        double value = (first + ticks.count) * step;

        ticks.at[ticks.count] = scale_at(scale, value);
        ticks.labels[ticks.count++] = label_of_number(value, digits);
    }
    return ticks;
}

double ticks_width(const Ticks *ticks)
{
    double ems = 0;

    for (int i = 0; i < ticks->count; i++)
        ems = fmax(ems, ticks->labels[i].ems);
    return ems * FONT_SIZE;
}

bool crowd_admit(Crowd *crowd, Box box)
{
    if (crowd->count == lengthof(crowd->boxes))
        return false;
    for (int i = 0; i < crowd->count; i++) {
        const Box *taken = &crowd->boxes[i];

        if (box.left < taken->right && taken->left < box.right && box.top < taken->bottom &&
            taken->top < box.bottom)
            return false;
    }
    crowd->boxes[crowd->count++] = box;
    return true;
}

Box label_box(Label label, double x, double y)
{
    double reach = label.ems * FONT_SIZE / 2 + 2;

    return (Box){x - reach, y - FONT_SIZE + 1, x + reach, y + 1};
}

void svg_open(StringInfo svg, const char *kind, int width, int height, const char *title)
{
    appendStringInfo(svg,
                     "<svg xmlns='http://www.w3.org/2000/svg' class='ringkm-%s' width='%d' "
                     "height='%d' viewBox='0 0 %d %d' role='img' aria-label='%s' "
                     "font-family='Helvetica, Arial, sans-serif' font-size='%d' fill='" INK "'>\n"
                     "<rect width='%d' height='%d' fill='#fff'/>\n",
                     kind, width, height, width, height, title, FONT_SIZE, width, height);
}

void svg_heading(StringInfo svg, const char *heading, const char *subheading)
{
    svg_text(svg, SHEET_MARGIN, 25, "font-size='15' font-weight='bold'", heading);
    svg_text(svg, SHEET_MARGIN, 43, "class='subheading' fill='" FAINT_INK "'", subheading);
}

void svg_close(StringInfo svg)
{
    appendStringInfoString(svg, "</svg>\n");
}

void svg_text(StringInfo svg, double x, double y, const char *attributes, const char *markup)
{
    appendStringInfo(svg, "<text x='%.1f' y='%.1f' %s>%s</text>\n", x, y, attributes, markup);
}

void svg_frame(StringInfo svg, Box box)
{
    appendStringInfo(svg,
                     "<rect class='frame' x='%g' y='%g' width='%g' height='%g' fill='none' "
                     "stroke='" FAINT_INK "' stroke-width='.8'/>\n",
                     box.left, box.top, box.right - box.left, box.bottom - box.top);
}

void svg_x_axis(StringInfo svg, Box box, const Ticks *ticks, const char *title)
{
    appendStringInfoString(svg, "<g class='x-ticks'>\n");
    for (int i = 0; i < ticks->count; i++) {
        appendStringInfo(svg, "<path d='M%.1f %gv%d' stroke='" FAINT_INK "'/>", ticks->at[i],
                         box.bottom, TICK_LENGTH);
        svg_text(svg, ticks->at[i], box.bottom + 17, "text-anchor='middle'",
                 ticks->labels[i].markup);
    }
    appendStringInfoString(svg, "</g>\n");
    if (title != NULL)
        svg_text(svg, (box.left + box.right) / 2, box.bottom + 35, "text-anchor='middle'", title);
}

void svg_y_axis(StringInfo svg, Box box, const Ticks *ticks, const char *title)
{
    appendStringInfoString(svg, "<g class='y-ticks'>\n");
    for (int i = 0; i < ticks->count; i++) {
        appendStringInfo(svg, "<path d='M%g %.1fh-%d' stroke='" FAINT_INK "'/>", box.left,
                         ticks->at[i], TICK_LENGTH);
        svg_text(svg, box.left - 7, ticks->at[i] + 4, "text-anchor='end'", ticks->labels[i].markup);
    }
    appendStringInfoString(svg, "</g>\n");
    if (title != NULL)
        svg_text(svg, -(box.top + box.bottom) / 2, SHEET_MARGIN + 9,
                 "text-anchor='middle' transform='rotate(-90)'", title);
}
