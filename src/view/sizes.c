/*
 * sizes.c: the histogram of the sizes of all clusters, drawn or not.
 */
#include "postgres.h"

#include <math.h>

#include "view/scene.h"

#define SIZES_HEIGHT 370
#define LEFT_OUT "#c9ced4"

/* Bin i holds the sizes from lows[i] to lows[i + 1] - 1. Three a decade span any bigint. */
typedef struct Histogram {
    int count;
    int64 lows[MAX_TICKS];
    int64 clusters[MAX_TICKS];
} Histogram;

/* Bins end at 0, 1, 2, 5, 10, 20 and so on, or at multiples of width unless that is 0. */
static int64 end_of_bin(int64 size, int64 width)
{
    if (width > 0)
        return (size + width - 1) / width * width;

    int64 end = size == 0 ? 0 : (int64)fmin(round_step((double)size), 0x1p62);

    return Max(end, size);
}

static Histogram choose_bins(int64 least, int64 most, int64 min_size, int clusters)
{
    bool narrow = least >= most / 20;
    double even_bins = fmin(14, 3 * sqrt(clusters));
    int64 width = narrow ? (int64)round_step(fmax(1, (double)(most - least) / even_bins)) : 0;
    Histogram histogram = {.lows = {least}};

    while (histogram.lows[histogram.count] <= most) {
        int64 low = histogram.lows[histogram.count];
        int64 next = Min(end_of_bin(low, width), most) + 1;

        histogram.lows[++histogram.count] = low < min_size && min_size < next ? min_size : next;
    }
    return histogram;
}

static Histogram count_sizes(const RkModel *model, int64 min_size)
{
    int64 least = PG_INT64_MAX, most = 0;

    for (int i = 0; i < model->cluster_count; i++) {
        least = Min(least, model->clusters[i].size);
        most = Max(most, model->clusters[i].size);
    }

    Histogram histogram = choose_bins(least, most, min_size, model->cluster_count);

    for (int i = 0; i < model->cluster_count; i++) {
        int bin = 0;

        while (model->clusters[i].size >= histogram.lows[bin + 1])
            bin++;
        histogram.clusters[bin]++;
    }
    return histogram;
}

static Label bin_label(const Histogram *histogram, int bin)
{
    Label low = label_of_count(histogram->lows[bin]);
    Label high = label_of_count(histogram->lows[bin + 1] - 1);

    if (histogram->lows[bin] + 1 == histogram->lows[bin + 1])
        return low;
    return (Label){psprintf("%s&#8211;%s", low.markup, high.markup), low.ems + 0.56 + high.ems};
}

typedef struct Chart {
    Histogram histogram;
    Box frame;
    Scale x, y; /* x runs over the bins */
    bool logarithmic;
    bool slanted; /* the labels of the bins */
} Chart;

static Chart plan_chart(const Scene *scene)
{
    Chart chart = {.histogram = count_sizes(&scene->model->core, scene->drawn.min_size),
                   .frame = {88, HEADING_HEIGHT + 14, SHEET_WIDTH - 24, SIZES_HEIGHT - 50}};
    int count = chart.histogram.count;
    double spare = fmax(0, 5 - count) / 2, tallest = 0, widest = 0;

    for (int i = 0; i < count; i++) {
        tallest = fmax(tallest, (double)chart.histogram.clusters[i]);
        widest = fmax(widest, bin_label(&chart.histogram, i).ems * FONT_SIZE);
    }
    chart.x = (Scale){-spare - 0.1, count + spare + 0.1, chart.frame.left, chart.frame.right};
    chart.slanted = widest + 8 > scale_at(&chart.x, 1) - scale_at(&chart.x, 0);
    if (chart.slanted)
        chart.frame.bottom -= fmin(0.64 * widest - 6, 140);
    chart.logarithmic = tallest > 100;
    chart.y = (Scale){0, 1.15 * tallest, chart.frame.bottom, chart.frame.top};
    if (chart.logarithmic) {
        chart.y.low = -0.3;
        chart.y.high = 1.12 * log10(tallest) + 0.04;
    }
    return chart;
}

static Ticks count_ticks(const Chart *chart)
{
    const Scale *y = &chart->y;
    Ticks ticks = {};

    if (!chart->logarithmic)
        return round_ticks(y, fmax(32, 0.9 * (y->from - y->to) / y->high)); /* whole numbers */
    for (int64 power = 1; ticks.count <= y->high; power *= 10) {
        ticks.at[ticks.count] = scale_at(y, ticks.count);
        ticks.labels[ticks.count++] = label_of_count(power);
    }
    return ticks;
}

static void label_bin(StringInfo svg, const Chart *chart, int bin)
{
    double x = scale_at(&chart->x, bin + 0.5), y = chart->frame.bottom + 15;

    svg_text(
        svg, x, y,
        chart->slanted
            ? psprintf("class='bin' text-anchor='end' dx='4' transform='rotate(-40 %.1f %.1f)'", x,
                       y)
            : "class='bin' text-anchor='middle'",
        bin_label(&chart->histogram, bin).markup);
}

static void draw_bar(StringInfo svg, const Scene *scene, const Chart *chart, int bin)
{
    int64 clusters = chart->histogram.clusters[bin];
    int64 low = chart->histogram.lows[bin], high = chart->histogram.lows[bin + 1] - 1;
    double left = scale_at(&chart->x, bin + 0.08), right = scale_at(&chart->x, bin + 0.92);
    double top = chart->frame.bottom;
    const char *fill = LEFT_OUT;

    if (clusters > 0)
        top = scale_at(&chart->y, chart->logarithmic ? log10((double)clusters) : (double)clusters);
    if (low >= scene->drawn.min_size)
        fill = psprintf("#%06x", shade_color(shade_of(&scene->shades, low + (high - low) / 2)));
    appendStringInfo(svg,
                     "<rect class='bar' x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s' "
                     "stroke='" DOT_OUTLINE "' stroke-width='.8'/>\n",
                     left, top, right - left, chart->frame.bottom - top, fill);
    svg_text(svg, (left + right) / 2, top - 4,
             "class='count' text-anchor='middle' font-size='10' " HALO,
             label_of_count(clusters).markup);
}

static void draw_key(StringInfo svg, const Scene *scene, Box frame)
{
    const char *text = psprintf("Fewer than %s", counted(scene->drawn.min_size, "row"));

    appendStringInfo(svg,
                     "<rect x='%g' y='%g' width='11' height='11' fill='" LEFT_OUT
                     "' stroke='" DOT_OUTLINE "' stroke-width='.8'/>\n",
                     frame.right - 11, frame.top - 16);
    svg_text(svg, frame.right - 17, frame.top - 6, "text-anchor='end'", text);
}

static const char *subheading(const Scene *scene)
{
    const RkModel *model = &scene->model->core;

    if (scene->chosen_rows == 0 || scene->chosen_rows == model->rows)
        return scene_statistics(scene);
    return psprintf("%s, with %.1f%% of the rows", scene_statistics(scene),
                    floor(1000 * (double)scene->chosen_rows / (double)model->rows) / 10);
}

void draw_sizes(StringInfo svg, Scene *scene)
{
    Chart chart = plan_chart(scene);
    Ticks ticks = count_ticks(&chart);

    svg_open(svg, "sizes", SHEET_WIDTH, SIZES_HEIGHT, "Sizes of clusters");
    svg_heading(svg, "Sizes of clusters", subheading(scene));
    for (int i = 0; i < ticks.count; i++)
        appendStringInfo(svg, "<path d='M%g %.1fH%g' stroke='" GRID "'/>\n", chart.frame.left,
                         ticks.at[i], chart.frame.right);
    for (int bin = 0; bin < chart.histogram.count; bin++) {
        draw_bar(svg, scene, &chart, bin);
        label_bin(svg, &chart, bin);
    }
    svg_frame(svg, chart.frame);
    svg_y_axis(svg, chart.frame, &ticks, chart.logarithmic ? "Clusters (log scale)" : "Clusters");
    svg_text(svg, (chart.frame.left + chart.frame.right) / 2, SIZES_HEIGHT - 13,
             "text-anchor='middle'", "Rows in cluster");
    if (scene->chosen < scene->model->core.cluster_count)
        draw_key(svg, scene, chart.frame);
    svg_close(svg);
}
