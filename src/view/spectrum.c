/*
 * spectrum.c: one center as a spectrum, with a stick for each element and its top peaks labelled.
 */
#include "postgres.h"

#include <math.h>

#include "view/spectrum.h"

#define PEAK_LABELS 5

#define SPECTRUM_WIDTH 960
#define SPECTRUM_HEIGHT 210

/* Of the elements up to split_at, and of the rest. */
static const char *const part_colors[] = {STICK, "#b3402a"};

static Scale element_scale(int elements, Box frame)
{
    double spare = 0.5 + elements * 0.01;

    return (Scale){-spare, elements - 1 + spare, frame.left, frame.right};
}

static double stick_width(const Scale *x)
{
    return fmin(fmax(0.7 * (scale_at(x, 1) - scale_at(x, 0)), 1), 40);
}

/* Where a part's names count up from a whole number, as m/z does, ticks fall on round ones. */
static long tick_number(const Scene *scene, int element)
{
    int split_at = scene->model->core.options.split_at;
    int first = element >= split_at ? split_at : 0;

    if (scene->dim_names == NULL)
        return element + 1;
    return strtol(scene->dim_names[first], NULL, 10) % 1000000 + element - first;
}

static Ticks ticks_every(const Scene *scene, const Scale *x, long step, bool *crowded)
{
    double room = (scale_at(x, (double)step) - scale_at(x, 0)) / (0.6 * FONT_SIZE);
    Ticks ticks = {};
    Crowd crowd = {};

    *crowded = false;
    for (int i = 0; i < scene->model->core.dims && i < x->high; i++) {
        if (tick_number(scene, i) % step != 0)
            continue;

        Label label = scene_element(scene, i, (int)fmin(fmax(room, 7), 20));

        if (ticks.count == MAX_TICKS || !crowd_admit(&crowd, label_box(label, scale_at(x, i), 0))) {
            *crowded = true;
            continue;
        }
        ticks.at[ticks.count] = scale_at(x, i);
        ticks.labels[ticks.count++] = label;
    }
    return ticks;
}

/* Every element is named if the names fit. */
static Ticks element_ticks(const Scene *scene, const Scale *x)
{
    bool crowded = true;
    Ticks ticks = {};

    if (scene->model->core.dims <= MAX_TICKS)
        ticks = ticks_every(scene, x, 1, &crowded);
    if (crowded) {
        double step = round_step(fmax(2, 42 / (scale_at(x, 1) - scale_at(x, 0))));

        ticks = ticks_every(scene, x, (long)step, &crowded);
    }
    return ticks;
}

static void draw_guides(StringInfo svg, const Scene *scene, Box frame, const Scale *x)
{
    int split_at = scene->model->core.options.split_at;

    svg_frame(svg, frame);
    if (split_at > 0)
        appendStringInfo(svg,
                         "<path class='split' d='M%.1f %gV%g' stroke='" FAINT_INK
                         "' stroke-width='.8' stroke-dasharray='3 3'/>\n",
                         scale_at(x, split_at - 0.5), frame.top, frame.bottom);
}

const char *element_title(const Scene *scene)
{
    int split_at = scene->model->core.options.split_at;

    if (split_at == 0)
        return "Element";
    return psprintf("Element: <tspan fill='%s'>first part</tspan> and <tspan fill='%s'>second "
                    "part</tspan>, scaled separately",
                    part_colors[0], part_colors[1]);
}

/* Elements that share a third of a unit of the sheet share a stick, which bounds the file. */
static void draw_sticks(StringInfo svg, const double *center, int from, int to, const Scale *x,
                        const Scale *y, const char *color)
{
    int bundle = (int)ceil(1 / (3 * (scale_at(x, 1) - scale_at(x, 0))));

    appendStringInfo(svg, "<path class='sticks' stroke='%s' stroke-width='%.1f' d='", color,
                     stick_width(x));
    for (int first = from; first < to; first += bundle) {
        double low = 0, high = 0;

        for (int i = first; i < Min(first + bundle, to); i++) {
            low = fmin(low, center[i]);
            high = fmax(high, center[i]);
        }
        if (scale_at(y, low) - scale_at(y, high) >= 0.1)
            appendStringInfo(svg, "M%.1f %.1fV%.1f", scale_at(x, first), scale_at(y, low),
                             scale_at(y, high));
    }
    appendStringInfoString(svg, "'/>\n");
}

/* Among the elements that are not used; -1 if all are. */
static int tallest_peak(const double *center, const bool *used, int elements)
{
    int tallest = -1;

    for (int i = 0; i < elements; i++) {
        if (!used[i] && (tallest < 0 || fabs(center[i]) > fabs(center[tallest])))
            tallest = i;
    }
    return tallest;
}

typedef struct Panel {
    const double *center;
    int elements; /* that are shown */
    Scale x, y;
    Crowd crowd;
} Panel;

/* Whether the box lies in the panel, and no stick runs through it. */
static bool is_clear(const Panel *panel, Box box)
{
    int first = (int)fmax(ceil(value_at(&panel->x, box.left + 2)), 0);
    int last = (int)fmin(value_at(&panel->x, box.right - 2), panel->elements - 1);
    double base = scale_at(&panel->y, 0);

    if (!box_holds((Box){panel->x.from - 2, panel->y.to - 2, panel->x.to + 2, panel->y.from}, box))
        return false;
    for (int i = first; i <= last; i++) {
        double tip = scale_at(&panel->y, panel->center[i]);

        if (fmin(tip, base) < box.bottom - 1 && fmax(tip, base) > box.top + 1)
            return false;
    }
    return true;
}

/* Over the peak's tip, or else to one side of it, or else not at all. */
static void label_peak(StringInfo svg, Panel *panel, int peak, Label label)
{
    double tip = scale_at(&panel->y, panel->center[peak]);
    double y = panel->center[peak] > 0 ? tip - 3 : tip + 12;
    double aside = label.ems * FONT_SIZE / 2 - 2;
    const double shifts[] = {0, aside, -aside};

    for (size_t i = 0; i < lengthof(shifts); i++) {
        double x = scale_at(&panel->x, peak) + shifts[i];
        Box box = label_box(label, x, y);

        if (is_clear(panel, box) && crowd_admit(&panel->crowd, box)) {
            svg_text(svg, x, y, "", label.markup);
            return;
        }
    }
}

static void label_peaks(StringInfo svg, const Scene *scene, Panel *panel)
{
    bool *used = palloc0(sizeof(bool) * panel->elements);

    appendStringInfoString(svg, "<g class='peaks' text-anchor='middle'>\n");
    for (int tries = 0; tries < 3 * PEAK_LABELS && panel->crowd.count < PEAK_LABELS; tries++) {
        int peak = tallest_peak(panel->center, used, panel->elements);

        if (peak < 0 || fabs(scale_at(&panel->y, panel->center[peak]) - scale_at(&panel->y, 0)) < 3)
            break;
        label_peak(svg, panel, peak, scene_element(scene, peak, 12));
        used[peak] = true;
    }
    appendStringInfoString(svg, "</g>\n");
}

/* Leaves room for labels beyond the tallest peaks. */
static Scale value_scale(const double *center, int dims, Box frame)
{
    double low = 0, high = 0;

    for (int i = 0; i < dims; i++) {
        low = fmin(low, center[i]);
        high = fmax(high, center[i]);
    }

    double span = high - low > 1e-290 ? high - low : 1;

    return (Scale){low < -0.15 * span ? low - 0.3 * span : low, fmax(high, low + span) + 0.3 * span,
                   frame.bottom, frame.top};
}

void draw_spectrum(StringInfo svg, const Scene *scene, Box frame, const double *center,
                   int elements)
{
    int split_at = scene->model->core.options.split_at;
    Panel panel = {.center = center,
                   .elements = elements,
                   .x = element_scale(elements, frame),
                   .y = value_scale(center, elements, frame)};
    Ticks x_ticks = element_ticks(scene, &panel.x), y_ticks = round_ticks(&panel.y, 17);

    draw_guides(svg, scene, frame, &panel.x);
    draw_sticks(svg, center, 0, split_at > 0 ? split_at : elements, &panel.x, &panel.y,
                part_colors[0]);
    if (split_at > 0)
        draw_sticks(svg, center, split_at, elements, &panel.x, &panel.y, part_colors[1]);
    svg_x_axis(svg, frame, &x_ticks, NULL);
    svg_y_axis(svg, frame, &y_ticks, NULL);
    label_peaks(svg, scene, &panel);
}

void draw_spectrum_frame(StringInfo svg, Scene *scene)
{
    Box frame = {84, 10, SPECTRUM_WIDTH - 20, SPECTRUM_HEIGHT - 42};
    Scale x = element_scale(scene->model->core.dims, frame);
    Ticks ticks = element_ticks(scene, &x);

    svg_open(svg, "spectrum", SPECTRUM_WIDTH, SPECTRUM_HEIGHT, "Center of the selection");
    draw_guides(svg, scene, frame, &x);
    for (int part = 0; part < 2; part++)
        appendStringInfo(svg, "<path class='sticks' stroke='%s'/>\n", part_colors[part]);
    svg_x_axis(svg, frame, &ticks, element_title(scene));
    svg_y_axis(svg, frame, &(Ticks){}, scene_value_name(scene));
    appendStringInfo(svg, "<g class='peaks' data-x='%.9g %.9g' text-anchor='middle'></g>\n", x.low,
                     x.high);
    svg_close(svg);
}
