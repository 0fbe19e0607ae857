/*
 * map.c: the map of clusters, on which distances approximate those between their centers.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "view/scene.h"

#define MAP_HEIGHT 600
#define FRAME_BOTTOM 512
#define TICK_SPACING 55

/* With no more clusters than this, each has its number if there is room. */
#define FEW_DOTS 100

typedef struct Map {
    const Scene *scene;
    const RkPoint *points;
    Box frame;
    Scale x, y;
} Map;

/* Centers that lie in a plane are their own map, and its axes keep their meaning. */
static bool is_planar(const Scene *scene)
{
    return scene->model->core.dims == 2 && scene->model->core.options.metric == RK_EUCLIDEAN;
}

static const RkPoint *find_points(const Scene *scene)
{
    if (!is_planar(scene))
        return shape_layout(&scene->drawn, scene->anchor);

    RkPoint *points = palloc(sizeof(RkPoint) * scene->drawn.count);

    for (int i = 0; i < scene->drawn.count; i++) {
        double center[2];

        rk_model_center(&scene->model->core, scene->drawn.positions[i], center);
        points[i] = (RkPoint){center[0], center[1]};
    }
    return points;
}

/* Of a sheet's unit, in an axis's values: no finer than doubles can label. */
static double unit_for(double low, double high, double length)
{
    double span = fmax(1.12 * (high - low), 1e-11 * fmax(fabs(low), fabs(high)));

    return span > 1e-290 ? span / length : 0;
}

static Scale centered_scale(double middle, double unit, double from, double to)
{
    double reach = unit > 0 ? unit * fabs(to - from) / 2 : 1;

    return (Scale){middle - reach, middle + reach, from, to};
}

/* Both axes have the same unit, unless each is a column with a deviation of its own. */
static void fit_scales(Map *map)
{
    const Box *frame = &map->frame;
    RkPoint low = map->points[0], high = low;

    for (int i = 1; i < map->scene->drawn.count; i++) {
        low = (RkPoint){fmin(low.x, map->points[i].x), fmin(low.y, map->points[i].y)};
        high = (RkPoint){fmax(high.x, map->points[i].x), fmax(high.y, map->points[i].y)};
    }

    RkPoint unit = {unit_for(low.x, high.x, frame->right - frame->left),
                    unit_for(low.y, high.y, frame->bottom - frame->top)};

    if (low.x == high.x && low.y == high.y)
        unit = (RkPoint){unit_for(0, fabs(low.x), 400), unit_for(0, fabs(low.y), 400)};
    if (!is_planar(map->scene) || !map->scene->model->core.options.standardize)
        unit.x = unit.y = fmax(unit.x, unit.y);
    map->x = centered_scale((low.x + high.x) / 2, unit.x, frame->left, frame->right);
    map->y = centered_scale((low.y + high.y) / 2, unit.y, frame->bottom, frame->top);
}

static const char *axis_title(const Scene *scene, int axis)
{
    if (!is_planar(scene))
        return psprintf("MDS %d (%s)", axis + 1, scene_distance_name(scene));

    const RkOptions *options = &scene->model->core.options;
    const char *name = scene_element_caption(scene, axis, 36);

    if (options->transform == RK_NO_TRANSFORM && !options->unit_length)
        return name;
    return psprintf("%s: %s", name, scene_value_name(scene));
}

static void draw_axes(StringInfo svg, Map *map)
{
    fit_scales(map);

    Ticks y = round_ticks(&map->y, TICK_SPACING);

    map->frame.left = fmax(map->frame.left, ceil(ticks_width(&y)) + 42);
    fit_scales(map);
    y = round_ticks(&map->y, TICK_SPACING);

    Ticks x = round_ticks(&map->x, TICK_SPACING);

    x = round_ticks(&map->x, fmax(TICK_SPACING, ticks_width(&x) + 12));
    svg_frame(svg, map->frame);
    svg_x_axis(svg, map->frame, &x, axis_title(map->scene, 0));
    svg_y_axis(svg, map->frame, &y, axis_title(map->scene, 1));
}

static double radius_at(const Scene *scene, double shade)
{
    return scene_dot_radius(scene) * (0.7 + 1.2 * shade * shade);
}

/* The largest come last, and so lie on top. */
static void draw_dots(StringInfo svg, const Map *map)
{
    const Scene *scene = map->scene;

    appendStringInfo(svg,
                     "<g class='dots' stroke='" DOT_OUTLINE "' stroke-width='%g' "
                     "data-x='%.17g %.17g' data-y='%.17g %.17g'>\n",
                     scene->drawn.count > 500 ? 0.4 : 0.8, map->x.low, map->x.high, map->y.low,
                     map->y.high);
    for (int rank = scene->drawn.count - 1; rank >= 0; rank--) {
        int item = scene->by_size[rank];
        const RkCluster *cluster = rk_selected(&scene->drawn, item);
        double shade = shade_of(&scene->shades, cluster->size);

        CHECK_FOR_INTERRUPTS();
        appendStringInfo(svg, "<circle cx='%.2f' cy='%.2f' r='%.1f' fill='#%06x' data-n='%d'/>\n",
                         scale_at(&map->x, map->points[item].x),
                         scale_at(&map->y, map->points[item].y), radius_at(scene, shade),
                         shade_color(shade), cluster->number);
    }
    appendStringInfoString(svg, "</g>\n");
}

static Box dot_box(const Map *map, int rank)
{
    const Scene *scene = map->scene;
    int item = scene->by_size[rank];
    double radius =
        radius_at(scene, shade_of(&scene->shades, rk_selected(&scene->drawn, item)->size));
    double x = scale_at(&map->x, map->points[item].x), y = scale_at(&map->y, map->points[item].y);

    return (Box){x - radius, y - radius, x + radius, y + radius};
}

/* On the first side of the dot that is free. */
static void label_dot(StringInfo svg, const Map *map, Crowd *crowd, int rank)
{
    int32 number = rk_selected(&map->scene->drawn, map->scene->by_size[rank])->number;
    Label label = label_of_number(number, 10);
    Box dot = dot_box(map, rank);
    double x = (dot.left + dot.right) / 2, y = (dot.top + dot.bottom) / 2;
    double aside = label.ems * FONT_SIZE / 2 + 4;
    const RkPoint sides[] = {{x, dot.top - 5},
                             {x, dot.bottom + FONT_SIZE + 1},
                             {dot.right + aside, y + 4},
                             {dot.left - aside, y + 4}};

    for (size_t i = 0; i < lengthof(sides); i++) {
        Box box = label_box(label, sides[i].x, sides[i].y);

        if (box_holds(map->frame, box) && crowd_admit(crowd, box)) {
            svg_text(svg, sides[i].x, sides[i].y, psprintf("data-n='%d'", number), label.markup);
            return;
        }
    }
}

/* Labels keep off each other, and off the larger dots. */
static void label_largest(StringInfo svg, const Map *map)
{
    int count = map->scene->drawn.count;
    Crowd crowd = {};

    for (; crowd.count < Min(count, FEW_DOTS); crowd.count++)
        crowd.boxes[crowd.count] = dot_box(map, crowd.count);
    appendStringInfoString(svg, "<g class='labels' text-anchor='middle' " HALO ">\n");
    for (int rank = 0; rank < (count <= FEW_DOTS ? count : 12); rank++)
        label_dot(svg, map, &crowd, rank);
    appendStringInfoString(svg, "</g>\n");
}

void draw_map(StringInfo svg, Scene *scene)
{
    svg_open(svg, "map", SHEET_WIDTH, MAP_HEIGHT, "Map of clusters");
    svg_heading(svg, "Map of clusters", scene_caption(scene, scene->drawn.count));
    if (!scene_excuse(svg, scene, MAP_HEIGHT / 2.0)) {
        Map map = {.scene = scene,
                   .points = find_points(scene),
                   .frame = {70, HEADING_HEIGHT, SHEET_WIDTH - 24, FRAME_BOTTOM}};

        draw_axes(svg, &map);
        draw_dots(svg, &map);
        label_largest(svg, &map);
        shades_legend(svg, &scene->shades, MAP_HEIGHT - 36);
    }
    svg_close(svg);
}
