/*
 * linkage.c: merges the two closest nodes until one is left.
 *
 * The judge measures each pair of leaves once. After that, a merged node's gaps follow from those
 * of its parts, in the manner of Lance and Williams, and it takes the slot of the lower part. Each
 * slot remembers the nearest of the later ones, and looks again only when that could matter.
 */
#include <float.h>

#include "core/picture/selection.h"
#include "core/search/screen.h"

/* So many bytes of centers stay in the first cache while the later ones pass by. */
#define BAND_BYTES 24576
#define LEAST_BAND 4
#define MOST_BAND 32
#define CENTERS_BETWEEN_POLLS 64

/* A slot's gaps to the earlier ones lie far apart, so they are fetched so many slots ahead. */
#define FETCH_AHEAD 24

#define UNKNOWN (-1)

typedef struct Node {
    int32_t id;
    int64_t size;
    double weight;
    double length; /* of its mean, for centroids under cosine and Pearson */
} Node;

typedef struct Forest {
    RkPass *pass;
    RkLinkage linkage;
    int leaves;
    double *centers;
    int band;

    /* For each pair of slots: a distance under average linkage, otherwise a squared one. */
    double *gaps;
    Node *nodes;
    int32_t *nearest;
    double *least; /* the gap to the nearest; a lower bound where that is UNKNOWN */
    int32_t *live; /* the slots in use, ascending */
    int live_count;
} Forest;

/* A merged node's gap to another is left * its left part's + right * its right part's - less. */
typedef struct Blend {
    double left, right, less;
} Blend;

static double *gap_at(const Forest *forest, size_t low, size_t high)
{
    return &forest->gaps[low * (2 * (size_t)forest->leaves - low - 3) / 2 + high - 1];
}

static double leaf_gap(const Forest *forest, int low, int high)
{
    const RkSpace *space = forest->pass->space;
    const double a = forest->nodes[low].weight, b = forest->nodes[high].weight;
    const double square = rk_judge(space, forest->centers + (size_t)low * space->stride,
                                   forest->centers + (size_t)high * space->stride);

    if (forest->linkage == RK_LINK_WARD)
        return 2 * a * b / (a + b) * square;
    return forest->linkage == RK_LINK_AVERAGE ? rk_space_distance(space, square) : square;
}

static double height_of(const Forest *forest, double gap)
{
    const RkSpace *space = forest->pass->space;

    if (forest->linkage == RK_LINK_AVERAGE)
        return gap;
    /* Ward's grows with the sizes, past the 2 at which these metrics end. */
    if (forest->linkage == RK_LINK_WARD && space->metric->is_angular)
        return rk_space_cost(space, gap);
    return rk_space_distance(space, gap);
}

static void consider(Forest *forest, int slot, int later, double gap)
{
    if (gap < forest->least[slot] ||
        (gap == forest->least[slot] && later < forest->nearest[slot])) {
        forest->least[slot] = gap;
        forest->nearest[slot] = later;
    }
}

static void measure_band(int band, int thread, void *argument)
{
    Forest *forest = argument;
    const int first = band * forest->band;

    for (int high = first + 1; high < forest->leaves; high++) {
        if (high % CENTERS_BETWEEN_POLLS == 0)
            rk_worker_poll(&forest->pass->pool->workers[thread]);
        for (int low = first; low < first + forest->band && low < high; low++)
            consider(forest, low, high, *gap_at(forest, low, high) = leaf_gap(forest, low, high));
    }
}

/* The length that a center lost in becoming a direction: its product with that. */
static double stored_length(const RkSelection *selection, int item, const double *direction,
                            double *scratch)
{
    const RkModel *model = selection->model;
    double length = 0;

    rk_model_center(model, selection->positions[item], scratch);

    const double offset = rk_metric(model->options.metric)->is_centered ? scratch[0] : 0;

    for (int j = 0; j < model->dims; j++)
        length += (scratch[j] - offset) * direction[j];
    return fmax(length, DBL_TRUE_MIN);
}

static void plant_leaves(RkArena *arena, Forest *forest, const RkSelection *selection)
{
    const RkSpace *space = forest->pass->space;
    const int band = BAND_BYTES / (int)rk_center_bytes(selection->model);
    double *scratch = RK_NEW(arena, double, space->stride);

    for (int item = 0; item < forest->leaves; item++) {
        double *center = forest->centers + (size_t)item * space->stride;

        rk_poll(forest->pass->host);
        rk_selection_center(selection, item, center);
        forest->nodes[item] =
            (Node){item, rk_selected(selection, item)->size, rk_selected_weight(selection, item),
                   space->metric->is_angular ? stored_length(selection, item, center, scratch) : 1};
        forest->nearest[item] = UNKNOWN;
        forest->least[item] = INFINITY;
        forest->live[item] = item;
    }
    forest->band = band < LEAST_BAND ? LEAST_BAND : band > MOST_BAND ? MOST_BAND : band;
    rk_pass_each(forest->pass, (forest->leaves + forest->band - 1) / forest->band,
                 rk_judge_cycles(space) * forest->band * forest->leaves / 2, measure_band, forest);
}

static void find_nearest(Forest *forest, int at)
{
    const int slot = forest->live[at];
    double least = INFINITY;

    rk_poll(forest->pass->host);
    for (int i = at + 1; i < forest->live_count; i++) {
        const double gap = *gap_at(forest, slot, forest->live[i]);

        if (gap < least) {
            least = gap;
            forest->nearest[slot] = forest->live[i];
        }
    }
    forest->least[slot] = least;
}

/* The lower slot of the closest pair; among equals, the lowest. */
static int find_closest(Forest *forest)
{
    double least = INFINITY;
    int closest = 0;

    for (int i = 0; i < forest->live_count - 1; i++) {
        const int slot = forest->live[i];

        if (forest->least[slot] < least && forest->nearest[slot] != UNKNOWN) {
            least = forest->least[slot];
            closest = slot;
        }
    }
    for (int i = 0; i < forest->live_count - 1; i++) {
        const int slot = forest->live[i];

        if (forest->least[slot] > least || (forest->least[slot] == least && slot >= closest))
            continue;
        find_nearest(forest, i);
        if (forest->least[slot] < least || (forest->least[slot] == least && slot < closest)) {
            least = forest->least[slot];
            closest = slot;
        }
    }
    return closest;
}

/*
 * The mean of two means points between their directions, and nearer to the longer one. It cannot
 * vanish while a third node is left, since the closest of three directions are within 120 degrees.
 */
static Blend blend_directions(Blend shares, const Node *left, const Node *right, double gap,
                              double *merged_length)
{
    const double longer = fmax(left->length, right->length);
    const double a = shares.left * (left->length / longer),
                 b = shares.right * (right->length / longer);
    const double length = sqrt(fmax((a + b) * (a + b) - a * b * gap, DBL_MIN));

    *merged_length = fmax(length * longer, DBL_TRUE_MIN);
    return (Blend){a / length, b / length, 2 * a * b * gap / (a + b + length) / length};
}

static Blend blend_nodes(const Forest *forest, const Node *left, const Node *right, double gap,
                         Node *merged)
{
    Blend blend = {left->weight / merged->weight, right->weight / merged->weight, 0};

    if (forest->linkage != RK_LINK_CENTROID)
        return blend;
    if (forest->pass->space->metric->is_angular)
        return blend_directions(blend, left, right, gap, &merged->length);
    blend.less = blend.left * blend.right * gap;
    return blend;
}

static Blend blend_for_ward(double left, double right, double other, double gap)
{
    const double total = left + right + other;

    return (Blend){(left + other) / total, (right + other) / total, other / total * gap};
}

/* GCC drops a call that does nothing but prefetch, unless it is inlined first. */
static inline __attribute__((always_inline)) void fetch_gaps(const Forest *forest, int at, int left,
                                                             int right)
{
    const int other = at < forest->live_count ? forest->live[at] : right;

    if (other < left)
        __builtin_prefetch(gap_at(forest, other, left));
    if (other < right)
        __builtin_prefetch(gap_at(forest, other, right));
}

/* Gives the left slot the gaps of the two together, and frees the right one. */
static void merge_slots(Forest *forest, int left, int right, int id)
{
    const Node a = forest->nodes[left], b = forest->nodes[right];
    const double gap = forest->least[left];
    /* Only centroids can come closer than their parts were; elsewhere that would be rounding. */
    const double lowest = forest->linkage == RK_LINK_CENTROID ? 0 : gap;
    Node merged = {id, a.size + b.size, a.weight + b.weight, 1};
    Blend blend = blend_nodes(forest, &a, &b, gap, &merged);
    int kept = 0;

    forest->nodes[left] = merged;
    forest->least[left] = INFINITY;
    for (int i = 0; i < forest->live_count; i++) {
        const int other = forest->live[i];

        fetch_gaps(forest, i + FETCH_AHEAD, left, right);
        if (other != right)
            forest->live[kept++] = other;
        if (other == left || other == right)
            continue;
        if (forest->linkage == RK_LINK_WARD)
            blend = blend_for_ward(a.weight, b.weight, forest->nodes[other].weight, gap);

        const int low = other < left ? other : left, high = other < left ? left : other;
        double *to_left = gap_at(forest, low, high);
        const double to_right =
            other < right ? *gap_at(forest, other, right) : *gap_at(forest, right, other);
        const double blended = blend.left * *to_left + blend.right * to_right - blend.less;

        *to_left = blended > lowest ? blended : lowest;
        if (forest->nearest[other] == left || forest->nearest[other] == right)
            forest->nearest[other] = UNKNOWN;
        consider(forest, low, high, *to_left);
    }
    forest->live_count = kept;
}

void rk_tree(RkArena *parent, const RkSelection *selection, RkLinkage linkage, RkMerge *merges)
{
    const int count = selection->count;

    if (count < 2)
        return;

    const size_t gap_bytes = sizeof(double) * count * (count - 1) / 2;
    const size_t center_bytes = count * rk_center_bytes(selection->model);

    rk_selection_check(rk_arena_host(parent), selection, "tree", RK_MAX_TREE_LEAVES,
                       gap_bytes + center_bytes);

    RkArena *arena = rk_arena_child(parent);
    Forest forest = {.linkage = linkage, .leaves = count, .live_count = count};

    forest.centers = rk_alloc(arena, center_bytes);
    forest.gaps = rk_alloc(arena, gap_bytes);
    forest.nodes = RK_NEW(arena, Node, count);
    forest.nearest = RK_NEW(arena, int32_t, count);
    forest.least = RK_NEW(arena, double, count);
    forest.live = RK_NEW(arena, int32_t, count);
    forest.pass = rk_selection_pass(arena, rk_selection_space(arena, selection), selection, count);
    plant_leaves(arena, &forest, selection);
    for (int step = 0; step < count - 1; step++) {
        const int left = find_closest(&forest), right = forest.nearest[left];
        const Node *a = &forest.nodes[left], *b = &forest.nodes[right];

        rk_poll(forest.pass->host);
        merges[step] =
            (RkMerge){a->id, b->id, height_of(&forest, forest.least[left]), a->size + b->size};
        merge_slots(&forest, left, right, count + step);
    }
    rk_arena_destroy(arena);
}
