/*
 * scene.c: choosing the clusters to draw, and the words that describe them.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "core/store/metric.h"
#include "view/scene.h"

static int compare_sizes(const void *a, const void *b, void *selection)
{
    int first = *(const int *)a, second = *(const int *)b;
    int64 first_size = rk_selected(selection, first)->size;
    int64 second_size = rk_selected(selection, second)->size;

    return first_size != second_size ? (first_size > second_size ? -1 : 1) : first - second;
}

static int *items_by_size(RkSelection selection)
{
    int *items = palloc(sizeof(int) * selection.count);

    for (int i = 0; i < selection.count; i++)
        items[i] = i;
    qsort_interruptible(items, selection.count, sizeof(int), compare_sizes, &selection);
    return items;
}

static RkSelection largest_that_fit(const RkSelection *chosen)
{
    const int *by_size = items_by_size(*chosen);
    bool *kept = palloc0(sizeof(bool) * chosen->count);
    int32 *positions = palloc(sizeof(int32) * MAX_DRAWN_CLUSTERS);
    RkSelection drawn = {chosen->model, chosen->min_size, 0, positions};
    int most = Min(MAX_DRAWN_CLUSTERS, MAX_DRAWN_VALUES / chosen->model->dims);

    for (int i = 0; i < Min(chosen->count, most); i++)
        kept[by_size[i]] = true;
    for (int i = 0; i < chosen->count; i++) {
        if (kept[i])
            positions[drawn.count++] = chosen->positions[i];
    }
    return drawn;
}

/* So that its map is the one that its own report showed, and no larger. */
static const Model *trim_anchor(const Model *anchor)
{
    RkSelection all =
        rk_select(&anchor->core, 0, palloc(sizeof(int32) * anchor->core.cluster_count));
    RkSelection kept = largest_that_fit(&all);
    RkCluster *clusters = palloc(sizeof(RkCluster) * kept.count);
    Model *trimmed = palloc(sizeof(Model));

    for (int i = 0; i < kept.count; i++)
        clusters[i] = *rk_selected(&kept, i);
    *trimmed = *anchor;
    trimmed->core.clusters = clusters;
    trimmed->core.cluster_count = kept.count;
    return trimmed;
}

static const char **split_names(const DimNames *names)
{
    if (names->count == 0)
        return NULL;

    const char **each = palloc(sizeof(char *) * names->count);
    const char *next = names->text;

    for (int i = 0; i < names->count; i++) {
        each[i] = next;
        next += strlen(next) + 1;
    }
    return each;
}

Scene scene_open(const Model *model, const RkSelection *chosen, const Model *anchor)
{
    Scene scene = {.model = model,
                   .anchor = anchor ? trim_anchor(anchor) : NULL,
                   .chosen = chosen->count,
                   .drawn = largest_that_fit(chosen),
                   .dim_names = split_names(&model->options.dim_names)};
    int64 *sizes = palloc(sizeof(int64) * scene.drawn.count);

    /* An anchor that does not suit is refused, even where no map is laid out. */
    if (anchor != NULL)
        shape_layout(&(RkSelection){.model = &model->core}, scene.anchor);
    for (int i = 0; i < chosen->count; i++)
        scene.chosen_rows += rk_selected(chosen, i)->size;
    scene.by_size = items_by_size(scene.drawn);
    for (int i = 0; i < scene.drawn.count; i++)
        sizes[i] = rk_selected(&scene.drawn, scene.by_size[i])->size;
    scene.shades = shades_for(sizes, scene.drawn.count);
    return scene;
}

const RkMerge *scene_merges(Scene *scene)
{
    if (scene->merges == NULL && scene->drawn.count > 1)
        scene->merges = shape_tree(&scene->drawn, RK_LINK_CENTROID);
    return scene->merges;
}

const char *scene_statistics(const Scene *scene)
{
    const char *all = counted(scene->model->core.cluster_count, "cluster");
    const char *some = label_of_count(scene->chosen).markup;
    int64 min_size = scene->drawn.min_size;
    bool one = scene->chosen == 1 || scene->model->core.cluster_count == 1;

    /* A snapshot of a fit holds no others, so it cannot say how many there are. */
    if (min_size == RK_SIGNIFICANT_SIZE && scene->chosen == scene->model->core.cluster_count)
        return psprintf("%s (more than %d rows)", counted(scene->chosen, "significant cluster"),
                        RK_SIGNIFICANT_SIZE - 1);
    if (min_size == RK_SIGNIFICANT_SIZE)
        return psprintf("%s of %s %s significant (more than %d rows)", some, all,
                        one ? "is" : "are", RK_SIGNIFICANT_SIZE - 1);
    if (scene->chosen == scene->model->core.cluster_count)
        return all;
    return psprintf("%s of %s %s at least %s", some, all, one ? "has" : "have",
                    counted(min_size, "row"));
}

const char *scene_caption(const Scene *scene, int shown)
{
    if (shown == scene->chosen)
        return scene_statistics(scene);
    return psprintf("The %s largest of %s", label_of_count(shown).markup,
                    counted(scene->model->core.cluster_count, "cluster"));
}

const char *scene_distance_name(const Scene *scene)
{
    const RkOptions *options = &scene->model->core.options;

    switch (options->metric) {
    case RK_PEARSON:
        return "Pearson distance, 1 &#8722; r";
    case RK_COSINE:
        return "cosine distance, 1 &#8722; cos";
    case RK_EUCLIDEAN:
        return options->standardize ? "standardized Euclidean distance" : "Euclidean distance";
    }
    pg_unreachable();
}

const char *scene_value_name(const Scene *scene)
{
    const RkModel *model = &scene->model->core;
    RkTransform transform = model->options.transform;
    const char *name = transform == RK_SQRT    ? "Mean square root"
                       : transform == RK_LOG1P ? "Mean log(1 + value)"
                                               : "Mean value";

    if (model->options.unit_length ||
        (model->kind == RK_KMEANS_MODEL && rk_metric(model->options.metric)->is_angular))
        return psprintf("%s, normalized", name);
    return name;
}

Label scene_element(const Scene *scene, int element, int most)
{
    if (scene->dim_names == NULL)
        return label_of_number(element + 1, 5);
    return label_of_text(scene->dim_names[element], most);
}

const char *scene_element_caption(const Scene *scene, int element, int most)
{
    const char *name = scene_element(scene, element, most).markup;

    return scene->dim_names ? name : psprintf("Element %s", name);
}

bool scene_excuse(StringInfo svg, const Scene *scene, double y)
{
    if (scene->drawn.count > 0)
        return false;

    const RkModel *model = &scene->model->core;

    svg_text(svg, SHEET_WIDTH / 2.0, y, "text-anchor='middle' font-size='14'",
             psprintf("No cluster has %s or more%s.", counted(scene->drawn.min_size, "row"),
                      !model->converged && model->rows > 0 ? " yet" : ""));
    svg_text(svg, SHEET_WIDTH / 2.0, y + 20, "text-anchor='middle' fill='" FAINT_INK "'",
             "A lower min_size shows smaller clusters.");
    return true;
}

double scene_dot_radius(const Scene *scene)
{
    return fmin(7.5, 17 * pow(Max(scene->drawn.count, 1), -0.22));
}
