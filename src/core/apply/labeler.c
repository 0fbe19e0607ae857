/*
 * labeler.c: the search, for one row at a time.
 */
#include "core/apply/centers.h"

#include <assert.h>

/* Centers between two looks for a cancel. Their squares lie on the stack. */
#define JUDGED_AT_ONCE 64

/* Packing the centers for a screen costs about as much as judging this many rows without one. */
#define ROWS_BEFORE_SCREEN 8

/*
 * For the n nearest of k centers in no order, a screen leaves the judge about n (1 + ln(k / n)).
 * That is under two fifths of them from this k / n on.
 */
#define CENTERS_PER_WANTED 8

/* How rows of one form are searched. */
typedef struct Route {
    enum { UNPLANNED, BY_JUDGE, BY_PAIRS, BY_SWEEP } way;
    RkSearch *search; /* unless the judge evaluates every center */
    int unplanned_rows;
} Route;

struct RkLabeler {
    RkArena *arena;
    RkSpace space;
    RkNaming naming;
    RkCenters centers;
    RkPass *pass;
    char *data;
    RkRecord record;
    Route routes[2]; /* for dense and for sparse records */

    /* A model of tiny centers has a second labeler, in a magnified space, for tiny rows. */
    RkLabeler *for_tiny_rows;
    RkLabeler *loaded; /* whichever has the row */
};

static RkLabeler *create(RkArena *arena, const RkModel *model, bool tiny_rows)
{
    RkLabeler *labeler = RK_NEW_ZERO(arena, RkLabeler, 1);

    labeler->loaded = labeler;
    labeler->arena = arena;
    labeler->space = rk_space(rk_kernels(rk_arena_host(arena)->simd), &model->options, model->dims);
    labeler->naming = rk_adopt_model(arena, model, &labeler->space, tiny_rows);
    labeler->pass = rk_pass_create(arena, &labeler->space, 1);
    labeler->centers = rk_open_centers(arena, labeler->pass, model);
    labeler->data = rk_alloc(arena, sizeof(double) * model->dims);
    return labeler;
}

RkLabeler *rk_labeler_create(RkArena *arena, const RkModel *model)
{
    RkLabeler *labeler = create(arena, model, false);

    if (rk_model_is_tiny(model))
        labeler->for_tiny_rows = create(arena, model, true);
    return labeler;
}

size_t rk_labeler_bytes(const RkModel *model)
{
    const RkCluster *last = &model->clusters[model->cluster_count - 1];
    const size_t centers = model->cluster_count, values = (size_t)last->first_value + last->stored;
    /* An index takes about dims + 300 bytes a center, and a value from 4 to 10. */
    const size_t indexed =
        model->kind == RK_THRESHOLD_MODEL ? centers * (model->dims + 300) + values * 10 : 0;

    if (indexed > 0 && rk_are_many_centers(model->cluster_count, model->dims))
        return indexed;
    /* Dense centers come in several precisions. */
    return indexed + centers * model->dims * 24;
}

RkVerdict rk_labeler_load(RkLabeler *labeler, RkVector vector)
{
    labeler->loaded = labeler->for_tiny_rows && rk_row_is_tiny(&labeler->space, vector)
                          ? labeler->for_tiny_rows
                          : labeler;
    labeler = labeler->loaded;

    RkVerdict verdict = rk_record_view(&labeler->space, vector, labeler->data, &labeler->record);

    if (verdict.status == RK_ROW_USABLE &&
        !rk_tile_open_record(labeler->pass->tiles, labeler->record))
        verdict.status = RK_ROW_NO_DIRECTION;
    return verdict;
}

/* A sweep takes a whole panel's time for one dense row, so pairs or the judge alone may beat it. */
static Route plan_route(RkLabeler *labeler, bool sparse)
{
    const RkSpace *space = &labeler->space;
    const int count = labeler->centers.count;
    const RkScreenKind kind = sparse ? RK_SCREEN_SPARSE : rk_untried_kind(space);
    const RkScreen plain = rk_screen_as(&(RkScreen){.space = space}, kind);
    const double by_sweep = rk_sweep_cycles(&plain, count) * 2 * space->kernels->lanes;
    const double by_pairs = rk_pair_cycles(&plain) * count;

    if (!sparse && rk_judge_cycles(space) * count < fmin(by_sweep, by_pairs) + space->dims)
        return (Route){.way = BY_JUDGE};

    const RkScreen *screen =
        rk_screen_create(labeler->arena, labeler->pass, kind, labeler->centers.dense, count);

    return (Route){.way = !sparse && by_pairs < by_sweep ? BY_PAIRS : BY_SWEEP,
                   .search =
                       rk_search_create(labeler->arena, screen, labeler->centers.dense, count)};
}

/* Writes the squares of the next few centers, from first on. Returns how many. */
static inline int judge_run(RkLabeler *labeler, int first, double *squares)
{
    const RkSpace *space = &labeler->space;
    const int left = labeler->centers.count - first;
    const int count = left < JUDGED_AT_ONCE ? left : JUDGED_AT_ONCE;

    if (first > 0)
        rk_poll(labeler->pass->host);
    space->kernels->judge_all(rk_tile_dense(labeler->pass->tiles, 0),
                              labeler->centers.dense + (size_t)first * space->stride, count,
                              space->scale, space->stride, squares);
    return count;
}

static inline RkAssignment judge_all(RkLabeler *labeler)
{
    double squares[JUDGED_AT_ONCE], least = INFINITY;
    int nearest = 0;

    for (int first = 0; first < labeler->centers.count; first += JUDGED_AT_ONCE) {
        for (int i = 0, count = judge_run(labeler, first, squares); i < count; i++) {
            nearest += rk_is_nearer(squares[i], first + i, least, nearest) * (first + i - nearest);
            least = squares[i] < least ? squares[i] : least;
        }
    }
    return (RkAssignment){least, nearest};
}

/* The loaded row's route, or NULL if the judge is to evaluate every center. */
static inline const Route *screened_route(RkLabeler *labeler)
{
    const bool sparse = labeler->pass->tiles->row.indices != NULL;
    Route *route = &labeler->routes[sparse];

    if (route->way == UNPLANNED && route->unplanned_rows++ == ROWS_BEFORE_SCREEN)
        *route = plan_route(labeler, sparse);
    return route->search ? route : NULL;
}

/* Bounds the distance to every center: as pairs, or in lane 0 of a sweep. */
static inline RkFinder *screen_all(RkLabeler *labeler, const Route *route)
{
    RkFinder *finder = rk_finder_open(route->search, labeler->pass->tiles);

    rk_finder_load(finder, 1);
    if (route->way == BY_SWEEP) {
        rk_finder_sweep(finder);
        return finder;
    }
    for (int c = 0; c < labeler->centers.count; c++)
        finder->pairs[c] = (RkPair){0, (uint32_t)c};
    rk_finder_bound_pairs(finder, 0, labeler->centers.count);
    return finder;
}

static double judge_center(const RkLabeler *labeler, int center)
{
    return rk_judge(&labeler->space, rk_tile_dense(labeler->pass->tiles, 0),
                    labeler->centers.dense + (size_t)center * labeler->space.stride);
}

/* The nearest of the dense centers. Unless measuring, its square may be left at 0. */
static RkAssignment find(RkLabeler *labeler, bool measuring)
{
    const Route *route = screened_route(labeler);

    if (!route)
        return judge_all(labeler);

    RkFinder *finder = screen_all(labeler, route);

    if (route->way == BY_SWEEP) {
        rk_finder_resolve(finder, 1);
    } else {
        finder->leaders.upper[0] = INFINITY;
        rk_finder_nearest_pair(finder, 1, labeler->centers.count);
    }

    const int nearest = finder->leaders.center[0];

    return (RkAssignment){measuring ? judge_center(labeler, nearest) : 0, nearest};
}

static RkAssignment look_up(RkLabeler *labeler, double radius)
{
    RkQuery query = rk_nearest_query(labeler->record, radius);

    labeler->centers.index->search_one(labeler->centers.index, &query, false);
    return (RkAssignment){query.square, query.nearest};
}

RkMatch rk_labeler_match(RkLabeler *labeler)
{
    labeler = labeler->loaded;

    const RkAssignment found =
        labeler->centers.index ? look_up(labeler, INFINITY) : find(labeler, true);

    rk_check_square(labeler->pass->host, found.square);
    return rk_name_match(&labeler->naming, (int)found.center, found.square);
}

int32_t rk_labeler_cluster(RkLabeler *labeler)
{
    labeler = labeler->loaded;
    if (labeler->centers.index) {
        const RkAssignment found =
            look_up(labeler, rk_threshold_radius(&labeler->space, labeler->naming.threshold));

        return rk_name_match(&labeler->naming, (int)found.center, found.square).cluster;
    }
    /* Under standardize a distance can be out of range, which is an error. */
    if (labeler->space.scale || labeler->naming.threshold > 0)
        return rk_labeler_match(labeler).cluster;
    return labeler->naming.numbers[find(labeler, false).center];
}

static void visit_all(RkLabeler *labeler, RkQuery *query)
{
    double squares[JUDGED_AT_ONCE];

    for (int first = 0; first < labeler->centers.count; first += JUDGED_AT_ONCE)
        for (int i = 0, count = judge_run(labeler, first, squares); i < count; i++)
            query->visit(query, first + i, squares[i]);
}

static void visit_within_radius(RkLabeler *labeler, const Route *route, RkQuery *query)
{
    const RkFinder *finder = screen_all(labeler, route);
    const float *lower_bounds =
        route->way == BY_SWEEP ? finder->lower_bounds : finder->pair_lower_bounds;
    const size_t pitch = route->way == BY_SWEEP ? RK_BATCH : 1;
    float cutoff = INFINITY;

    for (int c = 0; c < labeler->centers.count; c++) {
        if (lower_bounds[c * pitch] > cutoff)
            continue;
        rk_poll(labeler->pass->host);
        query->visit(query, c, judge_center(labeler, c));
        cutoff = rk_screen_at_least(route->search->screen, query->radius);
        cutoff *= cutoff;
    }
}

void rk_labeler_nearest(RkLabeler *labeler, int count, RkMatch *matches)
{
    labeler = labeler->loaded;
    assert(count >= 0 && count <= labeler->centers.count);
    if (count == 0)
        return;

    RkArena *arena = rk_arena_child(labeler->arena);
    RkTop top = rk_top_create(arena, count);
    RkQuery query = rk_top_query(labeler->record, &top);
    const Route *route =
        labeler->centers.index || count > labeler->centers.count / CENTERS_PER_WANTED
            ? NULL
            : screened_route(labeler);

    if (labeler->centers.index)
        labeler->centers.index->search_one(labeler->centers.index, &query, false);
    else if (route)
        visit_within_radius(labeler, route, &query);
    else
        visit_all(labeler, &query);
    rk_top_sort(&top, labeler->pass->host);
    for (int i = 0; i < count; i++) {
        rk_check_square(labeler->pass->host, -top.items[i].score);
        matches[i] = (RkMatch){labeler->naming.numbers[top.items[i].row],
                               rk_space_distance(&labeler->space, -top.items[i].score)};
    }
    rk_arena_destroy(arena);
}
