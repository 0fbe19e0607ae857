/*
 * outcome.c: from the totals of a step to a model, with the same centers as kmeans/lloyd.c gives.
 */
#include "core/kmeans/numbering.h"
#include "core/shard/partial.h"

RkModel *rk_partial_counts(RkArena *arena, const RkPartial *partial)
{
    const RkKernels *kernels = partial->space.kernels;
    const RkModel *start = partial->request->model;
    RkCluster *clusters = RK_NEW(arena, RkCluster, start->cluster_count);
    RkModel *model = RK_NEW(arena, RkModel, 1);
    RkExact cost;

    rk_exact_clear(&cost);
    for (int c = 0; c < start->cluster_count; c++) {
        const RkGroup *group = &partial->groups[c];

        clusters[c] = start->clusters[c];
        clusters[c].size = group->size;
        clusters[c].weight = (double)group->size;
        clusters[c].cost = rk_exact_value(kernels, &group->cost).high;
        clusters[c].radius = group->radius;
        rk_exact_merge(&cost, &group->cost);
        rk_poll(rk_arena_host(arena));
    }
    *model = *start;
    model->clusters = clusters;
    model->rows = partial->rows;
    model->cost = rk_exact_value(kernels, &cost).high;
    model->iterations = model->trial_count = 0;
    model->trial_sizes = NULL;
    model->skipped = 0;
    return model;
}

typedef struct Repair {
    RkPartial *partial;
    int taken;
    double *rows; /* those taken, dense and prepared, with room for one more */
    double *scores;
    double *scratch;
} Repair;

/* Rows come farthest first, and two that are not distinct are about equally far. */
static bool is_new(const Repair *repair, const double *row, double score)
{
    const RkSpace *space = &repair->partial->space;
    const double resolution = rk_space_resolution(space);
    const double radius = resolution > 0 ? rk_radius_beyond(score) + sqrt(resolution) : 0;
    const double ceiling = resolution > 0 ? radius * radius : score;

    for (int i = repair->taken - 1; i >= 0 && repair->scores[i] <= ceiling; i--) {
        const double *other = repair->rows + (size_t)i * space->stride;

        if (resolution > 0 ? rk_judge(space, row, other) <= resolution
                           : memcmp(row, other, sizeof(double) * space->dims) == 0)
            return false;
    }
    return true;
}

/* Takes the row out of its cluster, unless a like one is taken. */
static void try_pick(Repair *repair, const RkPicked *pick)
{
    RkPartial *partial = repair->partial;
    double *row = repair->rows + (size_t)repair->taken * partial->space.stride;

    if (!(pick->value >= 0 && pick->value < partial->group_count))
        return;
    rk_record_spread(&partial->space, pick->record, row, repair->scratch);
    if (!is_new(repair, row, pick->score))
        return;

    RkGroup *group = &partial->groups[(int)pick->value];

    rk_sums_subtract(partial->arena, partial->space.kernels, &group->sums, row, repair->scratch);
    group->size--;
    repair->scores[repair->taken++] = pick->score;
}

/* The farthest distinct rows, at most one for each empty cluster. */
static Repair take_far_rows(RkArena *arena, RkPartial *partial)
{
    const size_t stride = partial->space.stride;
    int wanted = 0;

    for (int c = 0; c < partial->group_count; c++)
        wanted += partial->groups[c].size == 0;
    rk_picks_trim(&partial->picks);
    wanted = wanted < partial->picks.count ? wanted : partial->picks.count;

    Repair repair = {partial, 0, RK_NEW(arena, double, stride * (wanted + 1)),
                     RK_NEW(arena, double, wanted + 1), RK_NEW(arena, double, 2 * stride)};

    for (int i = 0; i < partial->picks.count && repair.taken < wanted; i++) {
        try_pick(&repair, &partial->picks.items[i]);
        rk_poll(rk_arena_host(arena));
    }
    return repair;
}

/* center is padded. It stays if the mean has no direction. */
static void move_center(const RkSpace *space, double *center, double *mean, int64_t size,
                        RkMovement *movement)
{
    const double length = rk_space_finish_center(space, mean);

    if (length == 0)
        return;
    movement->fall += (double)size * length * rk_space_cost(space, rk_judge(space, center, mean));
    for (int j = 0; j < space->dims; j++) {
        movement->moved |= center[j] != mean[j];
        center[j] = mean[j];
    }
}

RkMovement rk_partial_move_centers(RkArena *arena, RkPartial *partial, RkModel *model)
{
    const RkSpace *space = &partial->space;
    const size_t stride = space->stride;
    const int count = model->cluster_count;
    RkCluster *clusters = (RkCluster *)model->clusters;
    double *centers = RK_NEW_ZERO(arena, double, stride * count);
    const Repair repair = take_far_rows(arena, partial);
    RkMovement movement = {.repaired = repair.taken};

    for (int c = 0, given = 0; c < count; c++) {
        const RkGroup *group = &partial->groups[c];
        double *center = centers + stride * c;

        rk_model_center(model, c, center);
        if (clusters[c].size == 0 && given < repair.taken) {
            move_center(space, center, repair.rows + stride * given++, 1, &movement);
        } else if (group->size > 0) {
            space->kernels->divide(group->sums, (RkWide){(double)group->size, 0}, repair.scratch);
            move_center(space, center, repair.scratch, group->size, &movement);
        }
        clusters[c].stored = (uint32_t)space->dims;
        clusters[c].first_value = (uint32_t)(stride * c);
        rk_poll(rk_arena_host(arena));
    }
    model->values = centers;
    model->iterations = 1;
    model->converged = !movement.moved;
    return movement;
}

void rk_partial_move(RkArena *arena, RkPartial *partial, RkModel *model)
{
    const int count = model->cluster_count;
    const RkMovement movement = rk_partial_move_centers(arena, partial, model);
    RkNumbering *numbering = rk_numbering_create(arena, partial->request->model);
    RkCluster *ordered = RK_NEW(arena, RkCluster, count);
    bool *refilled = RK_NEW(arena, bool, count);

    for (int c = 0, empty = 0; c < count; c++)
        refilled[c] = model->clusters[c].size == 0 && empty++ < movement.repaired;
    rk_numbering_update(numbering, refilled);
    for (int i = 0; i < count; i++) {
        ordered[i] = model->clusters[numbering->order[i]];
        ordered[i].number = numbering->numbers[numbering->order[i]];
    }
    model->clusters = ordered;
}
