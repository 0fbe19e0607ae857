/*
 * score.c: measures of how well a model suits some rows.
 *
 * Davies-Bouldin and Calinski-Harabasz judge the partition, so they go by the means of the rows in
 * each cluster, not by the model's centers. Those are found for a range of clusters at a time.
 */
#include <assert.h>

#include "core/apply/bouldin.h"
#include "core/apply/naming.h"
#include "core/apply/score.h"
#include "core/apply/silhouette.h"
#include "core/apply/statistics.h"
#include "core/pass/costs.h"
#include "core/pass/tally.h"

/* In the means of the clusters that are summed in one pass, which bounds the memory for any k. */
#define RANGE_VALUES (1 << 19)

typedef struct Scoring {
    RkArena *arena;
    RkPass *pass;
    const RkStore *store;
    RkColumn *assignments;
    double threshold;
    RkCluster *clusters;
    int cluster_count;
    int32_t *lone_rows; /* by cluster, where it has only one */

    /* The range, in which clusters of several rows have a slot each in the tally and the means. */
    int first, end;
    int32_t *slots;
    RkTally *tally;
    RkCosts *spreads;
    double *means;
    bool squared;

    double *overall; /* the mean of the rows so far */
    double rows, between, within;
    RkCenterSet *center_set;
    double *scatters;
} Scoring;

static int slot_of(const Scoring *job, const RkAssignment *assignment)
{
    return assignment->center >= job->first && assignment->center < job->end &&
                   rk_is_within(job->pass->space, assignment->square, job->threshold)
               ? job->slots[assignment->center]
               : RK_NO_CLUSTER;
}

static double *mean_at(const Scoring *job, int slot)
{
    return job->means + (size_t)slot * job->pass->space->stride;
}

static void find_lone_rows(RkTile *tile, void *argument)
{
    const Scoring *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        if (rk_is_within(tile->space, assignments[row].square, job->threshold))
            job->lone_rows[assignments[row].center] = (int32_t)(tile->first_row + row);
}

static void sum_tile(RkTile *tile, void *argument)
{
    const Scoring *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0, slot; row < tile->rows; row++)
        if ((slot = slot_of(job, &assignments[row])) != RK_NO_CLUSTER)
            rk_tally_move_row(job->tally, tile, row, RK_NO_CLUSTER, slot);
}

static void spread_tile(RkTile *tile, void *argument)
{
    const Scoring *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0, slot; row < tile->rows; row++) {
        if ((slot = slot_of(job, &assignments[row])) == RK_NO_CLUSTER)
            continue;

        const double square = rk_judge(tile->space, rk_tile_dense(tile, row), mean_at(job, slot));

        rk_costs_add(job->spreads, tile, slot,
                     job->squared ? square : rk_space_distance(tile->space, square), 1);
    }
}

/* The spread between clusters grows as each is merged into those before it. */
static void merge_into_overall(Scoring *job, const double *mean, double size)
{
    const RkSpace *space = job->pass->space;

    if (job->rows > 0)
        job->between += job->rows * size / (job->rows + size) * rk_judge(space, job->overall, mean);
    job->rows += size;
    space->kernels->blend(job->overall, mean, job->rows / size, space->stride, job->overall);
}

static void take_lone_row(Scoring *job, int cluster)
{
    int row;
    RkTile *tile = rk_pass_seek(job->pass, job->store, job->lone_rows[cluster], &row);

    merge_into_overall(job, rk_tile_dense(tile, row), 1);
    job->scatters[rk_center_set_add(
        job->center_set, rk_center_set_plain_row(job->center_set, rk_tile_record(tile, row)), 1)] =
        0;
}

static void measure_range(Scoring *job, int slots)
{
    RkArena *arena = rk_arena_child(job->arena);
    bool *has_direction = RK_NEW(arena, bool, slots);

    job->tally = rk_tally_create(arena, job->pass, job->store, slots);
    job->spreads = rk_costs_create(arena, job->pass, job->pass->threads, slots);
    job->means = RK_NEW(arena, double, (size_t)slots * job->pass->space->stride);
    rk_tally_moves(job->tally, sum_tile, sum_tile, job);
    for (int slot = 0; slot < slots; slot++)
        rk_tally_mean(job->tally, slot, mean_at(job, slot));
    job->squared = true;
    rk_costs_measure(job->spreads, job->store, spread_tile, job);
    job->within += rk_costs_total(job->spreads);
    for (int slot = 0; slot < slots; slot++) {
        merge_into_overall(job, mean_at(job, slot), (double)rk_tally_size(job->tally, slot));
        has_direction[slot] = rk_space_finish_center(job->pass->space, mean_at(job, slot)) > 0;
    }
    job->squared = false;
    rk_costs_measure(job->spreads, job->store, spread_tile, job);
    for (int slot = 0; slot < slots; slot++) {
        const int64_t size = rk_tally_size(job->tally, slot);

        if (has_direction[slot])
            job->scatters[rk_center_set_add(job->center_set, mean_at(job, slot), size)] =
                rk_costs_sum(job->spreads, slot) / (double)size;
    }
    rk_arena_destroy(arena);
}

static void measure_partition(Scoring *job)
{
    const int most_slots = RANGE_VALUES / (job->pass->space->stride + 32);

    job->slots = RK_NEW(job->arena, int32_t, job->cluster_count);
    job->lone_rows = RK_NEW(job->arena, int32_t, job->cluster_count);
    job->scatters = RK_NEW(job->arena, double, job->cluster_count);
    job->overall = RK_NEW_ZERO(job->arena, double, job->pass->space->stride);
    job->center_set = rk_center_set_create(job->arena, job->pass);
    rk_pass_scan(job->pass, job->store, find_lone_rows, job);
    for (; job->end < job->cluster_count; job->first = job->end) {
        int slots = 0;

        for (; job->end < job->cluster_count && slots < most_slots; job->end++) {
            job->slots[job->end] = job->clusters[job->end].size > 1 ? slots++ : RK_NO_CLUSTER;
            if (job->clusters[job->end].size == 1)
                take_lone_row(job, job->end);
        }
        if (slots > 0)
            measure_range(job, slots);
    }
}

/* Everything that needs the model's centers. Returns how many clusters have rows. */
static int measure_fit(Scoring *job, const RkModel *model, RkScore *score)
{
    RkArena *arena = rk_arena_child(job->arena);
    const RkCenters centers = rk_open_centers(arena, job->pass, model);
    bool *lone = RK_NEW(arena, bool, centers.count);
    int filled = 0;

    rk_centers_assign(arena, &centers, job->store, false, job->assignments);
    score->cost = rk_cluster_statistics(arena, job->pass, job->store, job->assignments,
                                        job->threshold, job->clusters, centers.count);
    for (int c = 0; c < centers.count; c++) {
        score->unassigned -= job->clusters[c].size;
        filled += job->clusters[c].size > 0;
        lone[c] = job->clusters[c].size == 1;
    }
    if (centers.count > 1 && filled > 0)
        score->silhouette =
            rk_centers_silhouette(arena, &centers, job->store, job->assignments, lone);
    rk_arena_destroy(arena);
    return filled;
}

static double finite_or_nan(double value)
{
    return isfinite(value) ? value : NAN;
}

RkScore rk_score(RkArena *parent, RkStore *store, const RkModel *model)
{
    const int count = model->cluster_count;
    Scoring job = {.arena = rk_arena_child(parent),
                   .store = store,
                   .threshold = model->threshold,
                   .cluster_count = count};
    RkScore score = {store->rows, store->rows, 0, NAN, NAN, NAN};

    assert(!store->weighted);
    rk_store_seal(store);
    rk_adopt_model(parent, model, &store->space, store->tiny);
    job.pass = rk_pass_create(job.arena, &store->space,
                              rk_pass_threads(store, count < 1024 ? count : 1024, true));
    job.assignments = rk_assignments_create(job.arena, job.pass, store);
    job.clusters = RK_NEW_ZERO(job.arena, RkCluster, count);

    const int filled = measure_fit(&job, model, &score);

    if (filled > 1) {
        measure_partition(&job);
        score.calinski_harabasz =
            finite_or_nan(job.between * (job.rows - filled) / (job.within * (filled - 1)));
        /* A mean without a direction is at no distance from anything. */
        if (job.center_set->count == filled)
            score.davies_bouldin =
                finite_or_nan(rk_davies_bouldin(job.arena, job.center_set, job.scatters));
    }
    rk_arena_destroy(job.arena);
    return score;
}
