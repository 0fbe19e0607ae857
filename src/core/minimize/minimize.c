/*
 * minimize.c: from a sample of the box to starting points, and from their searches to minima.
 */
#include "core/base/hash.h"
#include "core/base/top.h"
#include "core/kmeans/kmeans.h"
#include "core/minimize/minimize_local.h"

/* The clusters need only outline the basins. */
#define CLUSTER_ITERATIONS 20

/* Searches that end this near, as a share for a small step, have found the same minimum. */
#define SAME_PLACE 1e-6

struct RkMinimizer {
    RkArena *arena;
    RkBox box;
    RkTop kept;           /* best first; a row is the number of a sample */
    const RkModel *model; /* NULL if every kept sample is a start */
    int32_t *leaders;     /* for each cluster, the rank of its best sample */
};

/* Sampling */

/* A sample's place in the unit cube. Drawing it again is cheaper than storing it. */
static void draw_sample(const RkBox *box, int32_t sample, double *shares)
{
    RkRandom random = {rk_hash_pair((uint64_t)box->problem->seed, (uint64_t)sample), 0};

    for (int i = 0; i < box->dims; i++)
        shares[i] = rk_random_fraction(&random);
}

static void stretch_to_box(const RkBox *box, double *at)
{
    for (int i = 0; i < box->dims; i++)
        at[i] = box->axes[i].lower + at[i] * (box->axes[i].upper - box->axes[i].lower);
}

static void evaluate_sample(RkBox *box, int32_t sample, RkBoxPoint *point)
{
    draw_sample(box, sample, point->at);
    stretch_to_box(box, point->at);
    rk_box_evaluate(box, point);
}

RkMinimizer *rk_minimize_sample(RkArena *arena, const RkProblem *problem)
{
    RkMinimizer *minimizer = RK_NEW(arena, RkMinimizer, 1);

    *minimizer = (RkMinimizer){.arena = arena,
                               .box = rk_box_create(arena, problem),
                               .kept = rk_top_create(arena, problem->kept)};

    RkBox *box = &minimizer->box;
    RkBoxPoint point = rk_point_create(arena, box);
    const int32_t samples = box->dims > 0 ? problem->samples : 1;

    for (int32_t sample = 0; sample < samples; sample++) {
        evaluate_sample(box, sample, &point);
        if (point.value < INFINITY)
            rk_top_offer(&minimizer->kept, (RkRanked){.score = -point.value,
                                                      .tie = ~(uint64_t)sample,
                                                      .value = point.value,
                                                      .row = sample});
    }
    rk_top_sort(&minimizer->kept, box->host);
    return minimizer->kept.count > 0 ? minimizer : NULL;
}

/* Clustering */

void rk_minimize_cluster(RkMinimizer *minimizer)
{
    const RkBox *box = &minimizer->box;
    const RkTop *kept = &minimizer->kept;
    RkArena *arena = minimizer->arena;

    if (box->problem->clusters >= kept->count)
        return;

    const RkOptions options = {.metric = RK_EUCLIDEAN,
                               .seed = box->problem->seed,
                               .init = RK_INIT_KMEANS_PLUS_PLUS,
                               .restarts = 1,
                               .max_iter = CLUSTER_ITERATIONS};
    RkStore *store = rk_store_create(arena, &options, box->dims, false);
    double *shares = RK_NEW(arena, double, box->dims);
    RkLabels *labels;

    for (int rank = 0; rank < kept->count; rank++) {
        rk_poll(box->host);
        draw_sample(box, kept->items[rank].row, shares);
        rk_store_add(store, (RkVector){shares, box->dims, true}, 1);
    }
    minimizer->model = rk_kmeans(
        arena, store, (RkKmeans){.k = box->problem->clusters, .options = &options}, &labels);
    minimizer->leaders = RK_NEW(arena, int32_t, minimizer->model->cluster_count);
    for (int c = 0; c < minimizer->model->cluster_count; c++)
        minimizer->leaders[c] = -1;
    for (int rank = 0; rank < kept->count; rank++) {
        int32_t *leader = &minimizer->leaders[rk_labels_get(labels, rank).cluster - 1];

        rk_poll(box->host);
        if (*leader < 0)
            *leader = rank;
    }
}

/* Searching */

static void recall_kept(const RkMinimizer *minimizer, int rank, RkBoxPoint *point)
{
    draw_sample(&minimizer->box, minimizer->kept.items[rank].row, point->at);
    stretch_to_box(&minimizer->box, point->at);
    point->value = minimizer->kept.items[rank].value;
}

/* A cluster's center, or its best sample where the center is infeasible. */
static void choose_start(RkMinimizer *minimizer, int start, RkBoxPoint *point)
{
    if (!minimizer->model) {
        recall_kept(minimizer, start, point);
        return;
    }
    rk_model_center(minimizer->model, start, point->at);
    stretch_to_box(&minimizer->box, point->at);
    rk_box_evaluate(&minimizer->box, point);
    if (point->value == INFINITY)
        recall_kept(minimizer, minimizer->leaders[start], point);
}

/* Fills ends, which has room for one more than starts, and returns their order. */
static RkTop search_from_starts(RkMinimizer *minimizer, int starts, RkBoxPoint *ends)
{
    RkTop order = rk_top_create(minimizer->arena, starts + 1);
    double lowest = INFINITY;

    /* If no center leads as low as the best sample, its basin was missed and gets a last search. */
    for (int s = 0; s < starts || lowest > minimizer->kept.items[0].value; s++) {
        ends[s] = rk_point_create(minimizer->arena, &minimizer->box);
        if (s < starts)
            choose_start(minimizer, s, &ends[s]);
        else
            recall_kept(minimizer, 0, &ends[s]);
        rk_search_locally(minimizer->arena, &minimizer->box, &ends[s]);
        rk_top_offer(&order, (RkRanked){.score = -ends[s].value, .tie = ~(uint64_t)s, .row = s});
        lowest = fmin(lowest, ends[s].value);
    }
    rk_top_sort(&order, minimizer->box.host);
    return order;
}

/* Telling minima apart */

static const RkBoxPoint *nearest_of(const RkBox *box, const RkBoxPoint *point,
                                    const RkBoxPoint *others, int count)
{
    const RkBoxPoint *nearest = others;
    double least = INFINITY;

    rk_poll(box->host);
    for (const RkBoxPoint *other = others; other < others + count; other++) {
        double squared = 0;

        for (int i = 0; i < box->dims; i++)
            squared += (point->at[i] - other->at[i]) * (point->at[i] - other->at[i]);
        if (squared < least) {
            least = squared;
            nearest = other;
        }
    }
    return nearest;
}

/*
 * No distance alone tells two minima from two points of one plateau, so look for higher ground on
 * the way to the better one. The probes begin close by, to catch the rim of a small basin.
 */
static bool is_separate(RkBox *box, const RkBoxPoint *point, const RkBoxPoint *better,
                        RkBoxPoint *probe)
{
    static const double shares[] = {0.001, 0.013, 0.11, 0.37, 0.61, 0.89};

    if (rk_box_near(box, point->at, better->at, SAME_PLACE))
        return false;
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++) {
        rk_box_evaluate_along(box, point->at, better->at, shares[i], probe);
        if (rk_clearly_below(point->value, probe->value))
            return true;
    }
    return false;
}

int rk_minimize_search(RkMinimizer *minimizer, const RkMinimum **minima)
{
    RkArena *arena = minimizer->arena;
    RkBox *box = &minimizer->box;
    const int starts = minimizer->model ? minimizer->model->cluster_count : minimizer->kept.count;
    RkBoxPoint *ends = RK_NEW(arena, RkBoxPoint, starts + 1), probe = rk_point_create(arena, box);
    const RkTop order = search_from_starts(minimizer, starts, ends);
    RkBoxPoint *distinct = RK_NEW(arena, RkBoxPoint, order.count);
    RkMinimum *found = RK_NEW(arena, RkMinimum, order.count);
    int count = 0;

    for (int rank = 0; rank < order.count; rank++) {
        const RkBoxPoint *end = &ends[order.items[rank].row];

        if (count > 0 && !is_separate(box, end, nearest_of(box, end, distinct, count), &probe))
            continue;

        double *x = RK_NEW(arena, double, box->problem->dims);

        rk_box_unscale(box, end->at, x);
        distinct[count] = *end;
        found[count++] = (RkMinimum){x, end->value};
    }
    *minima = found;
    return count;
}
