/*
 * rounds.c: a round's iterations are passes whose sums go round the ring.
 */
#include "core/threshold/rounds.h"

#include "core/index/centers.h"
#include "core/pass/tally.h"
#include "core/threshold/gather.h"

typedef struct Rounds {
    RkPass *pass;
    const RkStore *store;
    const RkThresholdOptions *options;
    RkCenterSet *center_set;
    RkScreen *screen;
    RkColumn *assignments; /* from earlier rounds; an unclustered row has center -1 */
    RkColumn *labels;      /* in this round, or RK_NO_CLUSTER */
    RkTile *plain_readers;

    RkCenterSet *founded;
    double *means, *centers; /* this round's, plain and prepared */
    RkSearch *search;
    RkTally *tally;

    int first_new; /* the sizes of earlier centers are not touched */
    _Atomic int64_t clustered;
} Rounds;

static void start_tile(RkTile *tile, void *argument)
{
    Rounds *job = argument;
    int clustered = 0;
    RkAssignment *assignments =
        rk_column_open(job->assignments, tile, job->center_set->count > 0 ? RK_READ : RK_OVERWRITE);

    for (int row = 0; row < tile->rows; row++)
        if (job->center_set->count == 0 ||
            !rk_is_within(tile->space, assignments[row].square, job->options->threshold))
            assignments[row] = (RkAssignment){INFINITY, RK_NO_CLUSTER};
        else
            clustered++;
    atomic_fetch_add(&job->clustered, clustered);
    rk_column_save(job->assignments, tile);
    memset(rk_column_open(job->labels, tile, RK_OVERWRITE), -1, sizeof(int32_t) * tile->rows);
    rk_column_save(job->labels, tile);
}

static void want_unclustered(RkTile *tile, bool *wanted, void *column)
{
    const RkAssignment *assignments = rk_column_open(column, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        wanted[row] &= assignments[row].center == RK_NO_CLUSTER;
}

static bool has_room(const RkPick *, int center, void *argument)
{
    const Rounds *job = argument;

    return center + 1 < job->options->round_size;
}

static void move_row(const Rounds *job, RkTile *tile, int row, int from, int to)
{
    RkTile *plain = &job->plain_readers[tile->thread];

    rk_tile_open_record(plain, rk_tile_record(tile, row));
    rk_tally_move(job->tally, tile, rk_tile_summand(plain, 0), 1, from, to);
}

static double square_to(const Rounds *job, RkTile *tile, int row, int center)
{
    return rk_judge(tile->space, rk_tile_dense(tile, row), rk_search_center(job->search, center));
}

/* Moves each listed row to the nearest of this round's centers, if that beats what it holds. */
static void assign_batch(const Rounds *job, RkFinder *finder, int count, const double *held,
                         int32_t *labels)
{
    RkTile *tile = finder->tile;
    const double radius = rk_threshold_radius(tile->space, job->options->threshold);
    float radii[RK_BATCH];
    uint32_t open = 0;

    for (int lane = 0; lane < count; lane++)
        radii[lane] = rk_screen_at_least(job->screen, fmin(radius, sqrt(held[lane])));
    rk_finder_load(finder, rk_first_lanes(count));
    rk_finder_sweep(finder);
    rk_finder_mark_within(finder, finder->batch.wanted, radii);
    for (int c = 0; c < job->search->count; c++)
        open |= finder->lanes[c];
    rk_finder_resolve(finder, open);
    RK_EACH_LANE (lane, open) {
        const int row = finder->rows[lane], nearest = finder->leaders.center[lane];
        const double square =
            nearest == labels[row] ? held[lane] : square_to(job, tile, row, nearest);

        if (square < held[lane] && rk_is_within(tile->space, square, job->options->threshold)) {
            move_row(job, tile, row, labels[row], nearest);
            rk_tally_note(job->tally, tile, 1, 0);
            labels[row] = nearest;
        }
    }
}

static void assign_tile(RkTile *tile, void *argument)
{
    const Rounds *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);
    int32_t *labels = rk_column_open(job->labels, tile, RK_READ);
    RkFinder *finder = rk_finder_open(job->search, tile);
    double held[RK_BATCH] = {};
    int count = 0;

    for (int row = 0; row < tile->rows; row++) {
        finder->rows[count] = (uint16_t)row;
        held[count] = labels[row] == RK_NO_CLUSTER ? assignments[row].square
                                                   : square_to(job, tile, row, labels[row]);
        count += isinf(held[count]) ||
                 rk_space_distance(tile->space, held[count]) >= job->options->sub_threshold;
        if (count == RK_BATCH || (count > 0 && row == tile->rows - 1)) {
            assign_batch(job, finder, count, held, labels);
            count = 0;
        }
    }
    rk_column_save(job->labels, tile);
}

static void recount_tile(RkTile *tile, void *argument)
{
    const Rounds *job = argument;
    const int32_t *labels = rk_column_open(job->labels, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        if (labels[row] != RK_NO_CLUSTER)
            move_row(job, tile, row, RK_NO_CLUSTER, labels[row]);
}

static void commit_tile(RkTile *tile, void *argument)
{
    Rounds *job = argument;
    int newcomers = 0;
    RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);
    int32_t *labels = rk_column_open(job->labels, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        if (labels[row] == RK_NO_CLUSTER)
            continue;
        newcomers += assignments[row].center == RK_NO_CLUSTER;
        if (assignments[row].center >= job->first_new)
            __atomic_fetch_sub(&job->center_set->entries[assignments[row].center].size, 1,
                               __ATOMIC_RELAXED);
        assignments[row] = (RkAssignment){square_to(job, tile, row, labels[row]),
                                          job->center_set->count + labels[row]};
        labels[row] = RK_NO_CLUSTER;
    }
    atomic_fetch_add(&job->clustered, newcomers);
    rk_column_save(job->assignments, tile);
    rk_column_save(job->labels, tile);
}

static void move_centers(Rounds *job)
{
    const size_t stride = job->pass->space->stride;

    for (int c = 0; c < job->founded->count; c++) {
        if (!rk_tally_changed(job->tally, c) || rk_tally_size(job->tally, c) == 0)
            continue;
        rk_poll(job->pass->host);
        rk_tally_mean(job->tally, c, job->means);
        rk_center_set_set(job->founded, c, job->means);
        memcpy(job->centers + stride * c, rk_center_set_center(job->founded, c, 0),
               sizeof(double) * stride);
        rk_search_repack(job->search, c, 0);
    }
    rk_search_ready(job->search);
}

/* The round's centers join the center set, and take their rows from earlier ones. */
static void commit(Rounds *job)
{
    rk_set_in_flux(job->pass->observer, true);
    rk_pass_run(job->pass, job->store, commit_tile, job);
    for (int c = 0; c < job->founded->count; c++) {
        const int center =
            rk_center_set_add(job->center_set, rk_center_set_dense_mean(job->founded, c), 0);

        job->center_set->entries[center].size = rk_tally_size(job->tally, c);
    }
    rk_set_in_flux(job->pass->observer, false);
}

static void iterate(Rounds *job, RkArena *outer, RkArena *arena, int max_iter)
{
    const size_t stride = job->pass->space->stride;
    const int count = job->founded->count;

    job->centers = RK_NEW(arena, double, stride * count);
    for (int c = 0; c < count; c++)
        memcpy(job->centers + stride * c, rk_center_set_center(job->founded, c, 0),
               sizeof(double) * stride);
    if (!job->screen)
        job->screen =
            rk_choose_screen(outer, job->pass, job->store, job->centers, count, RK_USE_ITERATING);
    job->search = rk_search_create(arena, job->screen, job->centers, count);
    job->tally = rk_tally_create(arena, job->pass, job->store, count);
    /* With no iterations the rows are still assigned, and the centers stay as they were founded. */
    for (int left = max_iter; left == max_iter || left > 0; left--) {
        rk_tally_moves(job->tally, assign_tile, recount_tile, job);
        if (rk_tally_moved(job->tally) == 0 || max_iter == 0 ||
            rk_is_finishing(job->pass->observer))
            break;
        move_centers(job);
    }
    commit(job);
}

/* Rows leave earlier clusters for later ones, so the members are known only at the end. */
static void list_members(const Rounds *job, RkMembers *members)
{
    for (int block = 0; block < job->store->block_count; block++) {
        RkAssignment assignments[RK_BLOCK_ROWS];
        int row;
        RkTile *tile =
            rk_pass_seek(job->pass, job->store, job->store->blocks[block].first_row, &row);

        memcpy(assignments, rk_column_open(job->assignments, tile, RK_READ),
               sizeof *assignments * tile->rows);
        for (; row < tile->rows; row++)
            rk_members_note(members, job->center_set, (int)tile->first_row + row,
                            (int)assignments[row].center);
    }
}

int rk_gather_rounds(RkArena *parent, RkCenterSet *center_set, const RkStore *store, RkColumn *keys,
                     const RkThresholdOptions *options, int max_iter, RkMembers *members,
                     RkThresholdProgress *progress)
{
    RkArena *outer = rk_arena_child(parent);
    RkPass *pass = center_set->pass;
    Rounds job = {pass,
                  store,
                  options,
                  center_set,
                  NULL,
                  rk_assignments_create(outer, pass, store),
                  rk_column_create(outer, store, sizeof(int32_t), pass->threads),
                  RK_NEW(outer, RkTile, pass->threads),
                  .means = RK_NEW(outer, double, pass->space->stride),
                  .first_new = members->first_new};
    RkOrder *order = rk_order_create(outer, pass, store, keys, INT32_MAX);
    int rounds = 0;

    for (int i = 0; i < pass->threads; i++)
        rk_tile_init(&job.plain_readers[i], outer, pass->tiles[i].worker, &center_set->plain_space);
    if (center_set->count > 0) {
        RkArena *arena = rk_arena_child(outer);
        const RkCenters earlier = rk_open_center_set(arena, center_set, options->threshold);

        rk_centers_assign(arena, &earlier, store, false, job.assignments);
        rk_arena_destroy(arena);
    }
    rk_pass_run(pass, store, start_tile, &job);
    rk_order_filter(order, want_unclustered, job.assignments);
    for (; job.clustered == 0 || !rk_is_finishing(pass->observer); rounds++) {
        RkArena *arena = rk_arena_child(outer);

        job.founded = rk_center_set_create(arena, pass);
        rk_gather(rk_gather_start(arena, job.founded, options->threshold, 0), order, has_room,
                  &job);
        if (job.founded->count == 0)
            break;
        iterate(&job, outer, arena, max_iter);
        rk_progress_round(progress, rounds + 1, job.clustered);
        rk_arena_destroy(arena);
    }
    list_members(&job, members);
    rk_arena_destroy(outer);
    return rounds;
}
