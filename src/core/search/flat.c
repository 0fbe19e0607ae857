/*
 * flat.c: takes a single row to the centers by a sweep, by pairs or by the judge alone.
 */
#include "core/search/flat.h"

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

struct RkFlat {
    RkArena *arena;
    RkPass *pass;
    const RkSpace *space;
    const double *centers;
    int count;
    Route routes[2]; /* for dense and for sparse records */
};

RkFlat *rk_flat_create(RkArena *arena, RkPass *pass, const double *centers, int count)
{
    RkFlat *flat = RK_NEW(arena, RkFlat, 1);

    *flat = (RkFlat){arena, pass, pass->space, centers, count, .routes = {}};
    return flat;
}

/* A sweep takes a whole panel's time for one dense row, so pairs or the judge alone may beat it. */
static Route plan_route(RkFlat *flat, bool sparse)
{
    const RkSpace *space = flat->space;
    const int count = flat->count;
    const RkScreenKind kind = sparse ? RK_SCREEN_SPARSE : rk_untried_kind(space);
    const RkScreen plain = rk_screen_as(&(RkScreen){.space = space}, kind);
    const double by_sweep = rk_sweep_cycles(&plain, count) * 2 * space->kernels->lanes;
    const double by_pairs = rk_pair_cycles(&plain) * count;

    if (!sparse && rk_judge_cycles(space) * count < fmin(by_sweep, by_pairs) + space->dims)
        return (Route){.way = BY_JUDGE};

    const RkScreen *screen = rk_screen_create(flat->arena, flat->pass, kind, flat->centers, count);

    return (Route){.way = !sparse && by_pairs < by_sweep ? BY_PAIRS : BY_SWEEP,
                   .search = rk_search_create(flat->arena, screen, flat->centers, count)};
}

/* Writes the squares of the next few centers, from first on. Returns how many. */
static inline int judge_run(RkFlat *flat, int first, double *squares)
{
    const RkSpace *space = flat->space;
    const int left = flat->count - first;
    const int count = left < JUDGED_AT_ONCE ? left : JUDGED_AT_ONCE;

    if (first > 0)
        rk_poll(flat->pass->host);
    space->kernels->judge_all(rk_tile_dense(flat->pass->tiles, 0),
                              flat->centers + (size_t)first * space->stride, count, space->scale,
                              space->stride, squares);
    return count;
}

static inline RkAssignment judge_all(RkFlat *flat)
{
    double squares[JUDGED_AT_ONCE], least = INFINITY;
    int nearest = 0;

    for (int first = 0; first < flat->count; first += JUDGED_AT_ONCE) {
        for (int i = 0, count = judge_run(flat, first, squares); i < count; i++) {
            nearest += rk_is_nearer(squares[i], first + i, least, nearest) * (first + i - nearest);
            least = squares[i] < least ? squares[i] : least;
        }
    }
    return (RkAssignment){least, nearest};
}

/* The open row's route, or NULL if the judge is to evaluate every center. */
static inline const Route *screened_route(RkFlat *flat)
{
    const bool sparse = flat->pass->tiles->row.indices != NULL;
    Route *route = &flat->routes[sparse];

    if (route->way == UNPLANNED && route->unplanned_rows++ == ROWS_BEFORE_SCREEN)
        *route = plan_route(flat, sparse);
    return route->search ? route : NULL;
}

/* Bounds the distance to every center: as pairs, or in lane 0 of a sweep. */
static inline RkFinder *screen_all(RkFlat *flat, const Route *route)
{
    RkFinder *finder = rk_finder_open(route->search, flat->pass->tiles);

    rk_finder_load(finder, 1);
    if (route->way == BY_SWEEP) {
        rk_finder_sweep(finder);
        return finder;
    }
    for (int c = 0; c < flat->count; c++)
        finder->pairs[c] = (RkPair){0, (uint32_t)c};
    rk_finder_bound_pairs(finder, 0, flat->count);
    return finder;
}

static double judge_center(const RkFlat *flat, int center)
{
    return rk_judge(flat->space, rk_tile_dense(flat->pass->tiles, 0),
                    flat->centers + (size_t)center * flat->space->stride);
}

RkAssignment rk_flat_nearest(RkFlat *flat, bool measuring)
{
    const Route *route = screened_route(flat);

    if (!route)
        return judge_all(flat);

    RkFinder *finder = screen_all(flat, route);

    if (route->way == BY_SWEEP) {
        rk_finder_resolve(finder, 1);
    } else {
        finder->leaders.upper[0] = INFINITY;
        rk_finder_nearest_pair(finder, 1, flat->count);
    }

    const int nearest = finder->leaders.center[0];

    return (RkAssignment){measuring ? judge_center(flat, nearest) : 0, nearest};
}

static void visit_all(RkFlat *flat, RkQuery *query)
{
    double squares[JUDGED_AT_ONCE];

    for (int first = 0; first < flat->count; first += JUDGED_AT_ONCE)
        for (int i = 0, count = judge_run(flat, first, squares); i < count; i++)
            query->visit(query, first + i, squares[i]);
}

static void visit_within_radius(RkFlat *flat, const Route *route, RkQuery *query)
{
    const RkFinder *finder = screen_all(flat, route);
    const float *lower_bounds =
        route->way == BY_SWEEP ? finder->lower_bounds : finder->pair_lower_bounds;
    const size_t pitch = route->way == BY_SWEEP ? RK_BATCH : 1;
    float cutoff = INFINITY;

    for (int c = 0; c < flat->count; c++) {
        if (lower_bounds[c * pitch] > cutoff)
            continue;
        rk_poll(flat->pass->host);
        query->visit(query, c, judge_center(flat, c));
        cutoff = rk_screen_at_least(route->search->screen, query->radius);
        cutoff *= cutoff;
    }
}

void rk_flat_visit(RkFlat *flat, RkQuery *query, int wanted)
{
    const Route *route = wanted <= flat->count / CENTERS_PER_WANTED ? screened_route(flat) : NULL;

    if (route)
        visit_within_radius(flat, route, query);
    else
        visit_all(flat, query);
}
