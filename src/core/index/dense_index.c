/*
 * dense_index.c: an index for any data: a dense screen, swept over all centers.
 */
#include "core/index/index.h"
#include "core/search/search.h"

#include <assert.h>

/* Centers are swept this many at a time, so that a near one shortens the radius for the rest. */
#define CENTERS_AT_ONCE 128
/* A thread takes this many batches through each run, which it then reads from memory only once. */
#define BATCHES_AT_ONCE 4

typedef struct Sweeper {
    alignas(RK_ALIGNMENT) RkLeaders leaders;
    RkBatch batch;
    RkRowHead heads[RK_BATCH];
    uint32_t *values, *scratch;
    float lower_bounds[CENTERS_AT_ONCE * RK_BATCH], upper_bounds[CENTERS_AT_ONCE];
    float cutoffs[RK_BATCH];
    RkPair pairs[CENTERS_AT_ONCE + RK_MAX_LANES];
} Sweeper;

typedef struct DenseIndex {
    RkIndex index;
    RkScreen *screen;
    bool has_pairs;
    RkPackedCenters packed;
    int capacity;
    Sweeper *sweepers;
    int32_t *recent;
    int recent_count, recent_capacity;
} DenseIndex;

static void make_room(DenseIndex *dense)
{
    RkPackedCenters *packed = &dense->packed;
    const RkPackedCenters old = *packed;

    /* The first room is for all centers so far, which spares a fixed index any copying. */
    dense->capacity = rk_round_up(old.heads ? dense->capacity + dense->capacity / 2
                                            : dense->index.center_set->count,
                                  RK_BATCH);
    *packed = rk_packed_centers(dense->index.arena, dense->screen, dense->capacity);
    packed->count = old.count;
    packed->relative_error = old.relative_error;
    if (!old.heads)
        return;
    memcpy(packed->heads, old.heads, sizeof *old.heads * old.count);
    rk_copy(dense->index.pass->host, packed->values, old.values,
            sizeof *old.values * old.count * old.stride);
    if (old.offsets) {
        memcpy(packed->offsets, old.offsets,
               sizeof *old.offsets * old.count * rk_offset_stride(&old));
        rk_free(old.offsets);
    }
    rk_free(old.heads);
    rk_free(old.values);
}

static void insert(RkIndex *index, int center)
{
    DenseIndex *dense = (DenseIndex *)index;

    assert(center >= 0 && center <= dense->packed.count);
    if (center == dense->capacity)
        make_room(dense);
    dense->packed.count += center == dense->packed.count;

    const float error =
        rk_pack_center(dense->screen, rk_center_set_center(index->center_set, center, 0),
                       (float *)dense->sweepers->scratch, &dense->packed, center);

    dense->packed.relative_error = fmaxf(dense->packed.relative_error, error);
    if (dense->recent_count == dense->recent_capacity)
        RK_GROW(index->arena, dense->recent, dense->recent_capacity);
    dense->recent[dense->recent_count++] = center;
}

static float cutoff(const DenseIndex *dense, const RkQuery *query)
{
    const float radius = rk_screen_at_least(dense->screen, query->radius + dense->index.drift);

    return radius * radius;
}

static void load(const DenseIndex *dense, Sweeper *sweeper, RkTile *tile, int lane)
{
    const RkScreen *screen = dense->screen;

    screen->space->kernels->pack(rk_tile_dense(tile, 0), &screen->frame, screen->precision, false,
                                 (float *)sweeper->scratch, (uint32_t *)sweeper->batch.values[lane],
                                 screen->stride, &sweeper->heads[lane]);
}

static void evaluate_lane(const DenseIndex *dense, const Sweeper *sweeper, RkQuery *query, int lane,
                          int first, int count, int thread)
{
    RkTile *tile = rk_query_open(&dense->index, query, thread);
    const int leader = sweeper->leaders.center[lane];

    rk_worker_poll(tile->worker);
    rk_query_evaluate(&dense->index, query, tile, first + leader);

    const float limit = cutoff(dense, query);

    for (int c = 0; c < count; c++)
        if (sweeper->lower_bounds[c * RK_BATCH + lane] <= limit && c != leader)
            rk_query_evaluate(&dense->index, query, tile, first + c);
}

static void sweep_run(const DenseIndex *dense, Sweeper *sweeper, RkQuery *queries, int first,
                      int thread)
{
    RkPackedCenters run = dense->packed;

    run.count = run.count - first < CENTERS_AT_ONCE ? run.count - first : CENTERS_AT_ONCE;
    run.heads += first;
    run.values += (size_t)first * run.stride;
    if (run.offsets)
        run.offsets += first * rk_offset_stride(&run);
    dense->screen->space->kernels->sweep(&run, &sweeper->batch, sweeper->scratch,
                                         sweeper->lower_bounds, &sweeper->leaders);
    RK_EACH_LANE (lane, sweeper->batch.wanted) {
        if (sweeper->lower_bounds[sweeper->leaders.center[lane] * RK_BATCH + lane] >
            sweeper->cutoffs[lane])
            continue;
        evaluate_lane(dense, sweeper, &queries[lane], (int)lane, first, run.count, thread);
        sweeper->cutoffs[lane] = cutoff(dense, &queries[lane]);
    }
}

/* Each of the batches that go together prefetches its part of the next run of centers. */
static void expect_run(const DenseIndex *dense, RkBatch *batch, int first, int part, int parts)
{
    const RkPackedCenters *packed = &dense->packed;
    const int left = packed->count - first, count = left < CENTERS_AT_ONCE ? left : CENTERS_AT_ONCE;

    batch->ahead = batch->ahead_end = NULL;
    if (count <= 0)
        return;

    const uint32_t *values = packed->values + (size_t)first * packed->stride;

    batch->ahead =
        (const char *)(values + (size_t)rk_slice_start(count, parts, part) * packed->stride);
    batch->ahead_end =
        (const char *)(values + (size_t)rk_slice_start(count, parts, part + 1) * packed->stride);
}

static void sweep_queries(const DenseIndex *dense, RkQuery *queries, int count, int thread)
{
    Sweeper *sweepers = &dense->sweepers[(size_t)BATCHES_AT_ONCE * thread];
    const int batches = rk_padded_rows(count) / RK_BATCH;

    for (int i = 0; i < count; i++) {
        Sweeper *sweeper = &sweepers[i / RK_BATCH];

        sweeper->batch.wanted = rk_first_lanes(i % RK_BATCH + 1);
        sweeper->cutoffs[i % RK_BATCH] = cutoff(dense, &queries[i]);
        load(dense, sweeper, rk_query_open(&dense->index, &queries[i], thread), i % RK_BATCH);
    }
    for (int first = 0; first < dense->packed.count; first += CENTERS_AT_ONCE) {
        for (int batch = 0; batch < batches; batch++) {
            rk_worker_poll(dense->index.pass->tiles[thread].worker);
            expect_run(dense, &sweepers[batch].batch, first + CENTERS_AT_ONCE, batch, batches);
            sweep_run(dense, &sweepers[batch], queries + (size_t)batch * RK_BATCH, first, thread);
        }
    }
}

typedef struct Searching {
    const DenseIndex *dense;
    RkQuery *queries;
    int count, step;
} Searching;

static void sweep_step(int item, int thread, void *argument)
{
    const Searching *job = argument;
    const int first = item * job->step, left = job->count - first;

    sweep_queries(job->dense, job->queries + first, left < job->step ? left : job->step, thread);
}

static void search(RkIndex *index, RkQuery *queries, int count)
{
    DenseIndex *dense = (DenseIndex *)index;
    const int share = rk_padded_rows(1 + (count - 1) / index->pass->threads);
    const int step = share < RK_BATCH                     ? RK_BATCH
                     : share < BATCHES_AT_ONCE * RK_BATCH ? share
                                                          : BATCHES_AT_ONCE * RK_BATCH;

    dense->recent_count = 0;
    rk_pass_each(index->pass, (count + step - 1) / step,
                 step * (100 + rk_sweep_cycles(dense->screen, dense->packed.count)), sweep_step,
                 &(Searching){dense, queries, count, step});
}

static void search_one(RkIndex *index, RkQuery *query, bool only_recent)
{
    const DenseIndex *dense = (DenseIndex *)index;
    const int total = only_recent ? dense->recent_count : dense->packed.count;
    Sweeper *sweeper = dense->sweepers;

    if (total == 0)
        return;
    if (!dense->has_pairs && !only_recent) {
        sweep_queries(dense, query, 1, 0);
        return;
    }

    RkTile *tile = rk_query_open(index, query, 0);

    sweeper->batch.ahead_end = sweeper->batch.ahead;
    if (dense->has_pairs)
        load(dense, sweeper, tile, 0);
    for (int first = 0; first < total; first += CENTERS_AT_ONCE) {
        const int count = total - first < CENTERS_AT_ONCE ? total - first : CENTERS_AT_ONCE;
        float limit = cutoff(dense, query);

        rk_worker_poll(tile->worker);
        for (int i = 0; i < count; i++)
            sweeper->pairs[i] =
                (RkPair){0, (uint32_t)(only_recent ? dense->recent[first + i] : first + i)};
        if (dense->has_pairs)
            tile->space->kernels->pairs(&dense->packed, &sweeper->batch, sweeper->pairs, count,
                                        sweeper->lower_bounds, sweeper->upper_bounds);
        for (int i = 0; i < count; i++) {
            if (dense->has_pairs && sweeper->lower_bounds[i] > limit)
                continue;
            rk_query_evaluate(index, query, tile, (int)sweeper->pairs[i].center);
            limit = cutoff(dense, query);
        }
    }
}

/* Bytes cannot tell apart centers that are close for their spread, so few examples may be so. */
static bool suits_bytes(const RkSpace *space, const double *examples, int count)
{
    const float *costs = space->kernels->word_cost;
    int close = 0;

    if (space->dims < 128 || count < 16 || costs[RK_INT8] > 1.5 * costs[RK_INT16])
        return false;
    for (int i = 0; i < count; i++) {
        double least = INFINITY, total = 0;

        for (int j = 0; j < count; j++) {
            const double square = rk_judge(space, examples + (size_t)i * space->stride,
                                           examples + (size_t)j * space->stride);

            least = j != i && square < least ? square : least;
            total += square;
        }
        close += !(least > total / count / 8);
    }
    return close <= count / 4;
}

RkIndex *rk_dense_index_create(RkArena *arena, const RkCenterSet *center_set,
                               const double *examples, int count)
{
    RkPass *pass = center_set->pass;
    DenseIndex *dense = RK_NEW_ZERO(arena, DenseIndex, 1);

    dense->index = (RkIndex){.batch_rows = pass->threads < 8 ? 64 * pass->threads : 512,
                             .insert = insert,
                             .search = search,
                             .search_one = search_one};
    dense->screen = rk_screen_create(
        arena, pass,
        suits_bytes(pass->space, examples, count) ? RK_SCREEN_INT8 : rk_untried_kind(pass->space),
        examples, count);
    dense->has_pairs = isfinite(rk_pair_cycles(dense->screen));
    dense->sweepers = RK_NEW_ZERO(arena, Sweeper, BATCHES_AT_ONCE * pass->threads);
    for (Sweeper *sweeper = dense->sweepers;
         sweeper < dense->sweepers + (size_t)BATCHES_AT_ONCE * pass->threads; sweeper++) {
        const size_t stride = dense->screen->stride;

        sweeper->values = RK_NEW_ZERO(arena, uint32_t, RK_BATCH * stride);
        sweeper->scratch = (sweeper - dense->sweepers) % BATCHES_AT_ONCE
                               ? sweeper[-1].scratch
                               : RK_NEW(arena, uint32_t, RK_BATCH * stride + RK_MAX_LANES);
        for (int lane = 0; lane < RK_BATCH; lane++) {
            sweeper->batch.heads[lane] = &sweeper->heads[lane];
            sweeper->batch.values[lane] = sweeper->values + lane * stride;
        }
    }
    return &dense->index;
}
