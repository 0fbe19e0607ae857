/*
 * page.c: the report: fills the slots of page.html, which are written {{name}}.
 */
#include "postgres.h"

#include "core/model/unlabelled.h"
#include "view/spectrum.h"

#define MAX_TITLE_CHARACTERS 1000
#define MAX_NAME_CHARACTERS 60

/* These files are ASCII, and so valid in every encoding. */
static const char page_template[] = {
#embed "page.html" suffix(, )
    0};

static const char page_style[] = {
#embed "page.css" suffix(, )
    0};

static const char page_script[] = {
#embed "draw.js" suffix(, )
#embed "clusters.js" suffix(, )
#embed "zoom.js" suffix(, )
#embed "pictures.js" suffix(, )
#embed "spectrum.js" suffix(, )
#embed "page.js" suffix(, )
    0};

static void write_tile(StringInfo page, const char *number, const char *meaning)
{
    appendStringInfo(page, "<li><b>%s</b> %s</li>\n", number, meaning);
}

static void write_count_tile(StringInfo page, int64 count, const char *noun)
{
    write_tile(page, label_of_count(count).markup, psprintf("%s%s", noun, count == 1 ? "" : "s"));
}

static void write_summary(StringInfo page, Scene *scene)
{
    const RkModel *model = &scene->model->core;
    bool significant = scene->drawn.min_size == RK_SIGNIFICANT_SIZE;
    int64 unlabelled = rk_unlabelled_rows(model);

    write_count_tile(page, model->rows, "row");
    if (scene->chosen == model->cluster_count) {
        write_count_tile(page, scene->chosen, significant ? "significant cluster" : "cluster");
    } else {
        write_count_tile(page, model->cluster_count, "cluster");
        write_tile(page, label_of_count(scene->chosen).markup,
                   significant ? "significant"
                               : psprintf("of %s or more", counted(scene->drawn.min_size, "row")));
    }
    if (!model->converged && model->rows > 0)
        appendStringInfoString(page, "<li class='unfinished'>Not converged</li>\n");
    if (unlabelled > 0)
        appendStringInfo(page, "<li class='unfinished'>%s unlabelled</li>\n",
                         counted(unlabelled, "row"));
}

static void write_fact(StringInfo page, const char *name, const char *value)
{
    appendStringInfo(page, "<tr><th scope='row'>%s</th><td>%s</td></tr>\n", name, value);
}

static void write_facts(StringInfo page, Scene *scene)
{
    const RkModel *model = &scene->model->core;
    const RkOptions *options = &model->options;

    write_fact(
        page, "Method",
        model->kind == RK_THRESHOLD_MODEL
            ? psprintf("threshold clustering, %s", options_method_name(&scene->model->options))
            : "k-means");
    write_fact(page, "Metric", scene_distance_name(scene));
    if (model->kind == RK_THRESHOLD_MODEL)
        write_fact(page, "Threshold", label_of_number(model->threshold, 6).markup);
    write_fact(page, "Vectors", counted(model->dims, "element"));
    if (options->transform != RK_NO_TRANSFORM)
        write_fact(page, "Transform", options->transform == RK_SQRT ? "sqrt" : "log1p");
    if (options->split_at > 0)
        write_fact(page, "Unit length",
                   psprintf("elements 1 to %d, and the rest", options->split_at));
    else if (options->unit_length)
        write_fact(page, "Unit length", "each row");
    write_fact(page, "Rows left out", label_of_count(model->skipped).markup);
    if (model->cost > 0 || model->converged) /* a snapshot may have none yet */
        write_fact(page, "Cost", label_of_number(model->cost, 7).markup);
    if (model->kind == RK_KMEANS_MODEL)
        write_fact(page, "Iterations", label_of_count(model->iterations).markup);
    write_fact(page, "Seed", psprintf("%lld", (long long)options->seed));
}

static void write_names(StringInfo page, Scene *scene)
{
    for (int i = 0; scene->dim_names != NULL && i < scene->model->core.dims; i++) {
        Label name = scene_element(scene, i, MAX_NAME_CHARACTERS);

        appendStringInfo(page, "<li>%s</li>", name.markup);
        pfree((void *)name.markup);
    }
}

static void write_style(StringInfo page, Scene *scene)
{
    appendStringInfoString(page, page_style);
}

static void write_script(StringInfo page, Scene *scene)
{
    appendStringInfoString(page, page_script);
}

static const struct {
    const char *name;
    void (*write)(StringInfo page, Scene *scene);
} slots[] = {
    {"style", write_style},    {"summary", write_summary}, {"map", draw_map},
    {"tree", draw_tree},       {"sizes", draw_sizes},      {"facts", write_facts},
    {"centers", draw_centers}, {"names", write_names},     {"spectrum", draw_spectrum_frame},
    {"data", write_page_data}, {"script", write_script},
};

static void fill_slot(StringInfo page, Scene *scene, const char *name)
{
    for (size_t i = 0; i < lengthof(slots); i++) {
        if (strcmp(name, slots[i].name) == 0) {
            slots[i].write(page, scene);
            return;
        }
    }
    elog(ERROR, "the report has no part \"%s\"", name);
}

void write_page(StringInfo page, Scene *scene, const char *title)
{
    Label heading = label_of_text(title ? title : "ringkm report", MAX_TITLE_CHARACTERS);
    const char *rest = page_template, *slot;

    while ((slot = strstr(rest, "{{")) != NULL) {
        const char *name = pnstrdup(slot + 2, strcspn(slot + 2, "}"));

        appendBinaryStringInfo(page, rest, (int)(slot - rest));
        if (strcmp(name, "title") == 0)
            appendStringInfoString(page, heading.markup);
        else
            fill_slot(page, scene, name);
        rest = slot + strlen("{{}}") + strlen(name);
    }
    appendStringInfoString(page, rest);
}
