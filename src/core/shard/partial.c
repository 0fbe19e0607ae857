/*
 * partial.c: the life of a partial result, and its form as bytes.
 */
#include "core/shard/partial.h"

#include "core/apply/naming.h"
#include "core/pass/standardize.h"

#define MOST_ROWS ((int64_t)1 << 53)
#define SURVEY_ROWS 1024
#define SURVEY_VALUES (1 << 20)
/* Some of the farthest rows may differ only by rounding. */
#define SPARE_FAR_ROWS 16

void rk_shard_request_write(RkWriter *writer, const RkShardRequest *request)
{
    const int32_t heading[] = {(int32_t)request->kind, request->dims};

    RK_PUT(writer, heading);
    if (request->kind == RK_SPREAD)
        rk_put(writer, request->columns,
               2 * sizeof(double) * rk_round_up(request->dims, RK_DOUBLE_LANES));
    if (rk_shard_request_draws(request))
        RK_PUT(writer, request->draw);
    if (rk_shard_request_draws(request) && request->sketch)
        RK_PUT(writer, *request->sketch);
}

static bool read_draw(RkReader *reader, RkShardRequest *request)
{
    const RkDraw *draw = &request->draw;

    if (!RK_GET(reader, request->draw))
        return false;
    request->sketch = (const RkCopies *)rk_skip(reader, sizeof(RkCopies));
    return draw->rows > 0 && draw->rows <= 4 * (int64_t)RK_MAX_CENTER_VALUES &&
           draw->usual_copies >= 1 && draw->usual_copies <= (double)MOST_ROWS;
}

bool rk_shard_request_read(RkReader *reader, RkShardRequest *request)
{
    const RkModel *model = request->model;
    int32_t heading[2];

    if (!RK_GET(reader, heading) || heading[0] < RK_SURVEY || heading[0] > RK_FAR)
        return false;
    request->kind = (RkShardRequestKind)heading[0];
    request->dims = heading[1];
    if (request->kind == RK_SURVEY)
        return !model && request->dims == 0;
    if (request->kind == RK_SPREAD) {
        if (model || request->dims < 1 || request->dims > RK_MAX_DIMS)
            return false;
        request->columns = (const double *)rk_skip(
            reader, 2 * sizeof(double) * rk_round_up(request->dims, RK_DOUBLE_LANES));
        return request->columns != NULL;
    }
    return model && request->dims == model->dims &&
           (request->kind == RK_COUNT || model->kind == RK_KMEANS_MODEL) &&
           (!rk_shard_request_draws(request) || read_draw(reader, request));
}

/* A sample keeps one row more than it gives, whose score tells what the others stand for. */
static int most_picks(const RkShardRequest *request, int dims)
{
    if (request->kind == RK_SURVEY)
        return 1 + (int)fmin(SURVEY_ROWS, fmax(64, (double)SURVEY_VALUES / dims));
    return rk_shard_request_draws(request) ? 1 + (int)request->draw.rows : 0;
}

static void open_totals(RkPartial *partial)
{
    const int stride = partial->space.stride;

    partial->groups = RK_NEW_ZERO(partial->arena, RkGroup, partial->group_count);
    for (int c = 0; c < partial->group_count; c++)
        partial->groups[c].sums.stride = stride;
    if (partial->request->kind != RK_SURVEY)
        return;
    partial->sketch = RK_NEW_ZERO(partial->arena, RkCopies, 1);
    if (partial->request->options->standardize)
        partial->extremes = rk_extremes_create(partial->arena, stride);
}

RkPartial *rk_partial_create(RkArena *arena, const RkShardRequest *request, int dims)
{
    const RkModel *model = request->model;
    const int groups = model ? model->cluster_count : 1;
    RkPartial *partial = RK_NEW(arena, RkPartial, 1);

    /* A batch should fit the caches, but must repay preparing the centers. */
    const double batch_rows = fmax(fmin(fmax(8192, 0x1p18 / dims), 0x1p24 / dims), 32.0 * groups);

    *partial = (RkPartial){
        .arena = arena,
        .request = request,
        .space = rk_space(rk_kernels(rk_arena_host(arena)->simd), request->options, dims),
        .group_count = groups,
        .picks = rk_picks(arena, most_picks(request, dims)),
        .parts_tiny_rows = model && rk_model_is_tiny(model),
        .batch_rows = (int64_t)fmin(batch_rows, 0x1p24)};
    if (model)
        rk_space_scale(&partial->space, arena, model->deviations, false);
    open_totals(partial);
    return partial;
}

RkVerdict rk_partial_add(RkPartial *partial, RkVector vector)
{
    RkStore **batch =
        &partial->batches[partial->parts_tiny_rows && rk_row_is_tiny(&partial->space, vector)];

    if (!*batch)
        *batch = rk_store_create(rk_arena_child(partial->arena), partial->request->options,
                                 partial->space.dims, false);

    const RkVerdict verdict = rk_store_add(*batch, vector, 1);

    partial->waiting += verdict.status == RK_ROW_USABLE;
    return verdict;
}

/* A cluster that is empty in the whole table is empty in each part of it. */
void rk_partial_limit_picks(RkPartial *partial)
{
    int empty = 0;

    for (int c = 0; c < partial->group_count; c++)
        empty += partial->groups[c].size == 0;
    partial->picks.capacity = empty > 0 ? empty + SPARE_FAR_ROWS : 0;
}

void rk_partial_write(RkWriter *writer, RkPartial *partial)
{
    if (partial->rows == 0)
        return;

    int64_t *scratch = rk_sums_scratch(partial->arena, partial->space.stride);

    RK_PUT(writer, partial->rows);
    for (int c = 0; c < partial->group_count; c++) {
        const RkGroup *group = &partial->groups[c];

        RK_PUT(writer, group->size);
        RK_PUT(writer, group->radius);
        rk_sums_write(writer, rk_exact_limbs(&group->cost), scratch);
        rk_sums_write(writer, group->sums, scratch);
        rk_poll(rk_arena_host(partial->arena));
    }
    rk_free(scratch);
    if (partial->sketch)
        RK_PUT(writer, *partial->sketch);
    if (partial->extremes)
        rk_put(writer, partial->extremes, RK_EXTREMES * sizeof(double) * partial->space.stride);
    rk_picks_write(writer, &partial->picks);
}

static bool merge_count(int64_t *count, RkReader *reader)
{
    int64_t more;

    if (!RK_GET(reader, more) || more < 0 || more > MOST_ROWS - *count)
        return false;
    *count += more;
    return true;
}

static bool merge_group(RkPartial *partial, RkGroup *group, RkReader *reader, int64_t *scratch)
{
    RkLimbs cost = {.sums = scratch, .stride = 1};
    RkLimbs sums = {.sums = scratch, .stride = partial->space.stride};
    double radius;

    if (!merge_count(&group->size, reader) || !RK_GET(reader, radius) ||
        !rk_sums_read(reader, &cost))
        return false;
    group->radius = fmax(group->radius, radius);
    rk_exact_merge_limbs(&group->cost, cost);
    if (!rk_sums_read(reader, &sums))
        return false;
    rk_sums_merge(partial->arena, &group->sums, sums);
    return true;
}

static bool merge_groups(RkPartial *partial, RkReader *reader)
{
    int64_t *scratch = rk_sums_scratch(partial->arena, partial->space.stride);
    bool valid = true;

    for (int c = 0; valid && c < partial->group_count; c++) {
        valid = merge_group(partial, &partial->groups[c], reader, scratch);
        rk_poll(rk_arena_host(partial->arena));
    }
    rk_free(scratch);
    return valid;
}

static bool merge_sketch(RkPartial *partial, RkReader *reader)
{
    RkCopies *other = RK_NEW(partial->arena, RkCopies, 1);
    const bool valid = RK_GET(reader, *other);

    if (valid)
        rk_copies_merge(partial->sketch, other);
    rk_free(other);
    return valid;
}

static bool merge_extremes(RkPartial *partial, RkReader *reader)
{
    const int stride = partial->space.stride;

    for (int j = 0; j < RK_EXTREMES * stride; j++) {
        double *ours = &partial->extremes[j], theirs;

        if (!RK_GET(reader, theirs))
            return false;
        *ours = rk_wider_extreme(stride, j, *ours, theirs);
    }
    return true;
}

bool rk_partial_merge(RkPartial *partial, RkReader *reader)
{
    if (reader->left == 0)
        return true;
    if (!merge_count(&partial->rows, reader) || !merge_groups(partial, reader) ||
        (partial->sketch && !merge_sketch(partial, reader)) ||
        (partial->extremes && !merge_extremes(partial, reader)))
        return false;
    if (partial->request->kind == RK_STEP)
        rk_partial_limit_picks(partial);
    return rk_picks_read(reader, &partial->picks, &partial->space);
}
