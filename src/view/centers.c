/*
 * centers.c: the centers of the largest clusters, a panel for each.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "view/spectrum.h"

#define MAX_PANELS 12
#define PANEL_TITLE_HEIGHT 20

/* Centers of no more elements than this are no spectra. They get a named bar for each. */
#define FEW_ELEMENTS 12
#define BAR_PITCH 16

typedef struct Sheet {
    const Scene *scene;
    int panels, columns, dims;
    const double *centers; /* [panel][dims] */
    double panel_height;
    int height;
} Sheet;

static Sheet plan_sheet(const Scene *scene)
{
    int panels = Min(scene->drawn.count, MAX_PANELS), dims = scene->model->core.dims;
    double *centers = palloc(sizeof(double) * panels * dims);
    Sheet sheet = {scene, panels, panels > 3 ? 2 : 1, dims, centers};
    int rows = Max((panels + sheet.columns - 1) / sheet.columns, 1);

    for (int i = 0; i < panels; i++)
        rk_model_center(&scene->model->core, scene->drawn.positions[scene->by_size[i]],
                        centers + (size_t)i * dims);
    sheet.panel_height = sheet.columns == 1 ? 200 : 132;
    if (dims <= FEW_ELEMENTS && panels > 0)
        sheet.panel_height = PANEL_TITLE_HEIGHT + dims * BAR_PITCH + 18;
    sheet.height = HEADING_HEIGHT + (int)(rows * sheet.panel_height) + 24;
    return sheet;
}

/* Spectra often end long before their last bin. All panels stop where nothing more would show. */
static int elements_worth_showing(const Sheet *sheet)
{
    int needed = 50;

    if (sheet->scene->model->core.options.split_at > 0)
        return sheet->dims;
    for (int panel = 0; panel < sheet->panels; panel++) {
        const double *center = sheet->centers + (size_t)panel * sheet->dims;
        double top = 0;

        for (int i = 0; i < sheet->dims; i++)
            top = fmax(top, fabs(center[i]));
        for (int i = needed; i < sheet->dims; i++)
            needed = fabs(center[i]) > 0.01 * top ? i + 1 : needed;
    }
    return Min(needed + needed / 20, sheet->dims);
}

/* Elements may have different units, so each has a scale of its own, which all panels share. */
static Scale bar_scale(const Sheet *sheet, int element, double left, double right)
{
    Scale scale = {0, 0, left, right};

    for (int panel = 0; panel < sheet->panels; panel++) {
        scale.low = fmin(scale.low, sheet->centers[panel * sheet->dims + element]);
        scale.high = fmax(scale.high, sheet->centers[panel * sheet->dims + element]);
    }
    if (scale.low == scale.high)
        scale.high = 1;
    return scale;
}

static void draw_bars(StringInfo svg, const Sheet *sheet, Box frame, const double *center)
{
    svg_frame(svg, frame);
    for (int i = 0; i < sheet->dims; i++) {
        Scale x = bar_scale(sheet, i, frame.left + 112, frame.right - 68);
        double y = frame.top + 4 + (i + 0.5) * BAR_PITCH;

        svg_text(svg, frame.left + 6, y + 4, "", scene_element_caption(sheet->scene, i, 17));
        appendStringInfo(svg,
                         "<path d='M%.1f %gH%.1f' stroke='" GRID "' stroke-width='10'/>"
                         "<path class='bar' d='M%.1f %gH%.1f' stroke='" STICK
                         "' stroke-width='10'/>",
                         x.from, y, x.to, scale_at(&x, 0), y, scale_at(&x, center[i]));
        svg_text(svg, frame.right - 6, y + 4, "class='value' text-anchor='end'",
                 label_of_number(center[i], fabs(center[i]) >= 1e4 && fabs(center[i]) < 1e6 ? 6 : 4)
                     .markup);
    }
}

static void draw_panel(StringInfo svg, const Sheet *sheet, int panel, int elements)
{
    const Scene *scene = sheet->scene;
    const RkCluster *cluster = rk_selected(&scene->drawn, scene->by_size[panel]);
    const double *center = sheet->centers + (size_t)panel * sheet->dims;
    bool bars = sheet->dims <= FEW_ELEMENTS;
    int row = panel / sheet->columns, column = panel % sheet->columns;
    double margin = bars ? 0 : 20, width = (SHEET_WIDTH - SHEET_MARGIN - margin) / sheet->columns;
    double left = margin + column * width, top = HEADING_HEIGHT + row * sheet->panel_height;
    Box frame = {left + (bars ? SHEET_MARGIN : 56), top + PANEL_TITLE_HEIGHT, left + width,
                 top + sheet->panel_height - (bars ? 10 : 26)};

    CHECK_FOR_INTERRUPTS();
    appendStringInfo(svg, "<g class='panel' data-n='%d' font-size='11'>\n", cluster->number);
    svg_text(svg, frame.left, frame.top - 6, "font-size='12'",
             psprintf("<tspan font-weight='bold'>Cluster %d</tspan>, %s", cluster->number,
                      counted(cluster->size, "row")));
    if (bars)
        draw_bars(svg, sheet, frame, center);
    else
        draw_spectrum(svg, scene, frame, center, elements);
    appendStringInfoString(svg, "</g>\n");
}

static void name_axes(StringInfo svg, const Sheet *sheet)
{
    const char *values = scene_value_name(sheet->scene);

    if (sheet->dims <= FEW_ELEMENTS) {
        svg_text(svg, SHEET_MARGIN, sheet->height - 14, "fill='" FAINT_INK "'",
                 psprintf("%s. Each element has its own scale, the same in every panel.", values));
        return;
    }
    svg_text(svg, SHEET_WIDTH / 2.0 + 30, sheet->height - 12, "text-anchor='middle'",
             element_title(sheet->scene));
    svg_y_axis(svg, (Box){.top = HEADING_HEIGHT, .bottom = sheet->height - 24}, &(Ticks){}, values);
}

void draw_centers(StringInfo svg, Scene *scene)
{
    Sheet sheet = plan_sheet(scene);
    int elements = elements_worth_showing(&sheet);

    svg_open(svg, "centers", SHEET_WIDTH, sheet.height, "Centers of clusters");
    svg_heading(svg, "Centers of clusters", scene_caption(scene, sheet.panels));
    for (int panel = 0; panel < sheet.panels; panel++)
        draw_panel(svg, &sheet, panel, elements);
    if (!scene_excuse(svg, scene, sheet.height / 2.0))
        name_axes(svg, &sheet);
    svg_close(svg);
}
