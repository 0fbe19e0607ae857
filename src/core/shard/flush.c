/*
 * flush.c: takes a batch of rows through the search and the ring, into a partial result.
 */
#include "core/apply/naming.h"
#include "core/kmeans/budget.h"
#include "core/kmeans/relocate.h"
#include "core/pass/keys.h"
#include "core/pass/standardize.h"
#include "core/pass/tally.h"
#include "core/shard/partial.h"

/* A row far beyond the mean cost is sure to be drawn anyway. */
#define MOST_BOOST 0x1p300

typedef struct Batch {
    RkPartial *partial;
    const RkShardRequest *request;
    RkStore *store;
    RkPass *pass;
    RkColumn *assignments; /* if the request has a model */
    RkTally *tally;
    double *squares; /* [thread][stride] */

    /* Rows that may be picked. A scan cannot allocate, so they are copied after it. */
    RkRanked *candidates;
    int candidate_count;
} Batch;

static void add_candidate(Batch *batch, const RkTile *tile, int row, RkRanked candidate)
{
    candidate.row = (int32_t)(tile->first_row + row);
    if (rk_picks_may_take(&batch->partial->picks, candidate.score))
        batch->candidates[batch->candidate_count++] = candidate;
}

static void pick_rows(Batch *batch, RkTileTask *listing)
{
    RkArena *arena = batch->store->arena;
    RkPicks *picks = &batch->partial->picks;
    char *data = rk_alloc(arena, sizeof(double) * batch->store->space.dims);

    batch->candidates = RK_NEW(arena, RkRanked, batch->store->rows);
    rk_pass_scan(batch->pass, batch->store, listing, batch);
    for (int i = 0; i < batch->candidate_count; i++) {
        const RkRanked *candidate = &batch->candidates[i];
        int row;

        if (!rk_picks_may_take(picks, candidate->score))
            continue;

        RkTile *tile = rk_pass_seek(batch->pass, batch->store, candidate->row, &row);
        RkRecord record = rk_tile_record(tile, row);

        record.data = memcpy(data, record.data, record.bytes);
        rk_picks_offer(picks,
                       (RkPicked){candidate->score, candidate->tie, candidate->value, 1, record});
        rk_poll(batch->store->host);
    }
}

/* Priority sampling, as in kmeans/sample.c, but of distinct rows. Each request has its own luck. */
static RkRanked by_priority(const RkShardRequest *request, uint64_t hash, double weight)
{
    const uint64_t luck = rk_hash_pair(hash + request->kind, (uint64_t)request->options->seed);

    return (RkRanked){.score = weight / rk_hash_fraction(luck), .tie = hash, .value = weight};
}

static void survey_tile(RkTile *tile, void *argument)
{
    Batch *batch = argument;

    for (int row = 0; row < tile->rows; row++) {
        const uint64_t hash = rk_hash_row(tile, row);

        rk_copies_add(batch->partial->sketch, hash);
        add_candidate(batch, tile, row, by_priority(batch->request, hash, 1));
    }
}

static void draw_tile(RkTile *tile, void *argument)
{
    Batch *batch = argument;
    const RkShardRequest *request = batch->request;
    const RkDraw *draw = &request->draw;
    const RkAssignment *assignments = rk_column_open(batch->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const double cost = rk_space_cost(tile->space, assignments[row].square);
        const double boost = draw->mean_cost > 0 ? fmin(1 + cost / draw->mean_cost, MOST_BOOST) : 1;

        if (request->kind == RK_FAR && cost <= RK_FAR_COST * draw->mean_cost)
            continue;

        const uint64_t hash = rk_hash_row(tile, row);
        const double copies = request->sketch ? rk_copies_estimate(request->sketch, hash) : 0;
        const RkRanked candidate =
            by_priority(request, hash, fmax(copies, draw->usual_copies) * boost);

        if (candidate.score > draw->least_score)
            add_candidate(batch, tile, row, candidate);
    }
}

static void find_far_rows(RkTile *tile, void *argument)
{
    Batch *batch = argument;
    const RkAssignment *assignments = rk_column_open(batch->assignments, tile, RK_READ);
    const double resolution = rk_space_resolution(tile->space);

    for (int row = 0; row < tile->rows; row++) {
        const double square = assignments[row].square;
        /* Tiny rows keep their order, below all others. */
        const double score = tile->space->magnified ? -1 / square : square;

        if (square > resolution && rk_picks_may_take(&batch->partial->picks, score))
            add_candidate(
                batch, tile, row,
                (RkRanked){score, rk_hash_row(tile, row), (double)assignments[row].center, 0});
    }
}

static void count_tile(RkTile *tile, void *argument)
{
    const Batch *batch = argument;
    const RkAssignment *assignments = rk_column_open(batch->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const double square = assignments[row].square;

        if (!rk_is_within(tile->space, square, batch->request->model->threshold))
            continue;

        RkGroup *group = &batch->partial->groups[assignments[row].center];
        const double distance = rk_space_distance(tile->space, square);

        group->size++;
        group->radius = distance > group->radius ? distance : group->radius;
        rk_exact_add(&group->cost, rk_space_cost(tile->space, square));
    }
}

static void sum_rows(RkTile *tile, void *argument)
{
    const Batch *batch = argument;
    const RkAssignment *assignments =
        batch->assignments ? rk_column_open(batch->assignments, tile, RK_READ) : NULL;

    for (int row = 0; row < tile->rows; row++)
        rk_tally_move_row(batch->tally, tile, row, RK_NO_CLUSTER,
                          assignments ? (int)assignments[row].center : 0);
}

static void sum_squares(RkTile *tile, void *argument)
{
    const Batch *batch = argument;
    const int stride = tile->space->stride;
    const double *means = batch->request->columns, *units = means + stride;
    const RkRow squares = {.values = batch->squares + (size_t)tile->thread * stride,
                           .count = stride};

    for (int row = 0; row < tile->rows; row++) {
        rk_square_differences(stride, rk_tile_dense(tile, row), means, units, squares.values);
        rk_tally_move(batch->tally, tile, &squares, 1, RK_NO_CLUSTER, 0);
    }
}

static void add_up(Batch *batch, RkTileTask *task)
{
    RkPartial *partial = batch->partial;
    RkStore *store = batch->store;

    store->first_limb = partial->first_limb;
    store->end_limb = partial->end_limb;
    batch->tally = rk_tally_create(store->arena, batch->pass, store, partial->group_count);
    rk_tally_moves(batch->tally, task, task, batch);
    partial->first_limb = store->first_limb;
    partial->end_limb = store->end_limb;
    for (int c = 0; c < partial->group_count; c++) {
        if (rk_tally_size(batch->tally, c) > 0)
            rk_sums_merge(partial->arena, &partial->groups[c].sums, rk_tally_sums(batch->tally, c));
        rk_poll(store->host);
    }
}

static void assign_rows(Batch *batch)
{
    RkArena *arena = batch->store->arena;
    const RkCenters centers = rk_open_centers(arena, batch->pass, batch->request->model);

    batch->assignments = rk_assignments_create(arena, batch->pass, batch->store);
    rk_centers_assign(arena, &centers, batch->store, false, batch->assignments);
    if (centers.dense)
        rk_free(centers.dense);
}

static void run_request(Batch *batch)
{
    RkPartial *partial = batch->partial;
    const RkStore *store = batch->store;

    switch (batch->request->kind) {
    case RK_SURVEY:
        pick_rows(batch, survey_tile);
        if (partial->extremes) {
            rk_pass_scan(batch->pass, store, rk_widen_extremes, partial->extremes);
            add_up(batch, sum_rows);
        }
        break;
    case RK_SPREAD:
        batch->squares =
            RK_NEW(store->arena, double, (size_t)batch->pass->threads * store->space.stride);
        add_up(batch, sum_squares);
        break;
    case RK_DRAW:
        pick_rows(batch, draw_tile);
        break;
    case RK_COUNT:
        rk_pass_scan(batch->pass, store, count_tile, batch);
        break;
    case RK_FAR:
        rk_pass_scan(batch->pass, store, count_tile, batch);
        pick_rows(batch, draw_tile);
        break;
    case RK_STEP:
        add_up(batch, sum_rows);
        rk_pass_scan(batch->pass, store, count_tile, batch);
        rk_partial_limit_picks(partial);
        if (partial->picks.capacity > 0)
            pick_rows(batch, find_far_rows);
        break;
    }
}

static void take_batch(RkPartial *partial, RkStore *store, bool tiny, int most_threads)
{
    const RkShardRequest *request = partial->request;
    Batch batch = {.partial = partial, .request = request, .store = store};

    rk_store_seal(store);
    if (request->model)
        rk_adopt_model(store->arena, request->model, &store->space, tiny);

    const int threads = rk_pass_threads(store, partial->group_count, request->kind == RK_STEP);

    batch.pass = rk_pass_create(store->arena, &store->space,
                                threads < most_threads ? threads : most_threads);
    /* Where the shards are local, this pass answers for the coordinator. */
    batch.pass->observer = store->host->observer;
    if (request->kind == RK_STEP && partial->rows == 0)
        rk_budget_step(partial->arena, batch.pass, store, partial->group_count);
    else if (request->kind == RK_STEP)
        rk_budget_later_step(partial->arena, batch.pass, store, partial->group_count);
    if (request->model)
        assign_rows(&batch);
    run_request(&batch);
    partial->rows += store->rows;
}

void rk_partial_flush(RkPartial *partial, int most_threads)
{
    for (int tiny = 0; tiny < 2; tiny++) {
        RkStore *store = partial->batches[tiny];

        if (!store)
            continue;
        if (store->rows > 0)
            take_batch(partial, store, tiny, most_threads);
        partial->batches[tiny] = NULL;
        rk_arena_destroy(store->arena);
    }
    partial->waiting = 0;
}
