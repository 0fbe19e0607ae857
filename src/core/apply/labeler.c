/*
 * labeler.c: the search, for one row at a time.
 */
#include "core/apply/centers.h"
#include "core/top.h"

/* How rows of one form are searched. */
typedef struct Route {
    RkSearch *search;
    bool by_pairs;
} Route;

struct RkLabeler {
    RkArena *arena;
    RkSpace space;
    RkNaming naming;
    RkCenters centers;
    RkPass *pass;
    char *data;
    RkRecord record;
    Route routes[2]; /* for dense and for sparse records, each made when first needed */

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

RkVerdict rk_labeler_load(RkLabeler *labeler, RkVector vector)
{
    labeler->loaded =
        labeler->for_tiny_rows && rk_is_tiny(vector) ? labeler->for_tiny_rows : labeler;
    labeler = labeler->loaded;

    RkVerdict verdict = rk_record_encode(&labeler->space, vector, labeler->data, &labeler->record);

    if (verdict.status == RK_ROW_USABLE &&
        !rk_tile_open_record(labeler->pass->tiles, labeler->record))
        verdict.status = RK_ROW_NO_DIRECTION;
    return verdict;
}

/* A sweep takes a whole panel's time for one dense row, so pairs or the judge alone may beat it. */
static Route plan_route(RkLabeler *labeler, bool sparse)
{
    const RkSpace *space = &labeler->space;
    const RkScreenKind kind = sparse ? RK_SCREEN_SPARSE : rk_untried_kind(space);
    RkScreen *screen = rk_screen_create(labeler->arena, labeler->pass, kind, labeler->centers.dense,
                                        labeler->centers.count);
    const double by_sweep =
        rk_sweep_cycles(screen, labeler->centers.count) * 2 * space->kernels->lanes;
    const double by_pairs = rk_pair_cycles(screen) * labeler->centers.count;

    if (!sparse &&
        rk_judge_cycles(space) * labeler->centers.count < fmin(by_sweep, by_pairs) + space->dims)
        *screen = rk_screen_as(screen, RK_SCREEN_ORACLE);
    return (Route){
        rk_search_create(labeler->arena, screen, labeler->centers.dense, labeler->centers.count),
        screen->kind <= RK_SCREEN_INT8 && by_pairs < by_sweep};
}

static RkFinder *find(RkLabeler *labeler)
{
    RkTile *tile = labeler->pass->tiles;
    const bool sparse = tile->row.indices != NULL;
    Route *route = &labeler->routes[sparse];

    if (!route->search)
        *route = plan_route(labeler, sparse);

    RkFinder *finder = rk_finder_open(route->search, tile);

    rk_finder_load(finder, 1);
    if (route->by_pairs) {
        for (int c = 0; c < labeler->centers.count; c++)
            finder->pairs[c] = (RkPair){0, (uint32_t)c};
        rk_finder_bound_pairs(finder, 0, labeler->centers.count);
        finder->leaders.upper[0] = INFINITY;
        rk_finder_nearest_pair(finder, 1, labeler->centers.count);
    } else {
        rk_finder_nearest(finder);
    }
    return finder;
}

static double square_to(RkLabeler *labeler, int center)
{
    return rk_judge(&labeler->space, rk_tile_dense(labeler->pass->tiles, 0),
                    labeler->centers.dense + (size_t)center * labeler->space.stride);
}

static RkQuery look_up(RkLabeler *labeler, double reach)
{
    RkQuery query = rk_nearest_query(labeler->record, reach);

    labeler->centers.index->search_one(labeler->centers.index, &query, false);
    return query;
}

RkMatch rk_labeler_match(RkLabeler *labeler)
{
    RkQuery found;

    labeler = labeler->loaded;
    if (labeler->centers.index) {
        found = look_up(labeler, INFINITY);
    } else {
        found.nearest = find(labeler)->leaders.center[0];
        found.square = square_to(labeler, found.nearest);
    }
    rk_check_square(labeler->pass->host, found.square);
    return rk_name_match(&labeler->naming, found.nearest, found.square);
}

int32_t rk_labeler_cluster(RkLabeler *labeler)
{
    labeler = labeler->loaded;
    if (labeler->centers.index) {
        const RkQuery found =
            look_up(labeler, rk_threshold_reach(&labeler->space, labeler->naming.threshold));

        return rk_name_match(&labeler->naming, found.nearest, found.square).cluster;
    }
    /* Under standardize a distance can be out of range, which is an error. */
    if (labeler->space.scale || labeler->naming.threshold > 0)
        return rk_labeler_match(labeler).cluster;
    return labeler->naming.numbers[find(labeler)->leaders.center[0]];
}

static void visit_top(RkQuery *query, int center, double square)
{
    RkTop *top = query->state;

    rk_top_offer(top, (RkRanked){.score = -square, .tie = ~(uint64_t)center, .row = center});
    if (top->count == top->capacity)
        query->reach = rk_reach_beyond(-top->items[0].score);
}

void rk_labeler_nearest(RkLabeler *labeler, int count, RkMatch *matches)
{
    labeler = labeler->loaded;
    if (count == 0)
        return;

    RkArena *arena = rk_arena_child(labeler->arena);
    RkTop top = rk_top_create(arena, count);
    RkQuery query = {
        .record = labeler->record, .reach = INFINITY, .visit = visit_top, .state = &top};

    if (labeler->centers.index)
        labeler->centers.index->search_one(labeler->centers.index, &query, false);
    else
        for (int c = 0; c < labeler->centers.count; c++)
            visit_top(&query, c, square_to(labeler, c));
    rk_top_sort(&top, labeler->pass->host);
    for (int i = 0; i < count; i++) {
        rk_check_square(labeler->pass->host, -top.items[i].score);
        matches[i] = (RkMatch){labeler->naming.numbers[top.items[i].row],
                               rk_space_distance(&labeler->space, -top.items[i].score)};
    }
    rk_arena_destroy(arena);
}
