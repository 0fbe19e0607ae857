/*
 * repair.c: empty clusters take the distinct rows that lie farthest from their centers.
 */
#include "core/base/top.h"
#include "core/kmeans/lloyd.h"
#include "core/pass/keys.h"

/* The list of far rows stops growing here, which bounds its memory. */
#define MOST_AT_ONCE 65536

typedef struct Gathering {
    RkColumn *assignments;
    double resolution;
    RkRanked ceiling; /* rows from this one up have been seen, and so have their copies */
    RkTop top;
} Gathering;

typedef struct Taken {
    int count;
    double *rows; /* dense */
    double *distances;
} Taken;

static void gather_tile(RkTile *tile, void *argument)
{
    Gathering *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++) {
        const double square = assignments[row].square;

        if (square <= job->resolution || square > job->ceiling.score ||
            !rk_top_may_take(&job->top, square) || rk_tile_weight(tile, row) == 0)
            continue;

        RkRanked item = {square, rk_hash_row(tile, row), (double)assignments[row].center,
                         (int32_t)(tile->first_row + row)};

        if (rk_ranks_below(&item, &job->ceiling))
            rk_top_offer(&job->top, item);
    }
}

/*
 * Rows come farthest first, and two that are not distinct are about equally far. The 2^-30 is for
 * the judge's rounding, as in rk_radius_beyond.
 */
static bool is_distinct(const RkSpace *space, const Taken *taken, const double *row,
                        double distance)
{
    const double resolution = rk_space_resolution(space);
    const double radius = distance * (1 + 0x1p-30) + sqrt(resolution);

    for (int i = taken->count - 1; i >= 0 && taken->distances[i] <= radius; i--)
        if (rk_judge(space, row, taken->rows + (size_t)i * space->stride) <= resolution)
            return false;
    return true;
}

static void try_row(RkLloyd *lloyd, Taken *taken, const RkRanked *item, int cluster)
{
    int row;
    RkTile *tile = rk_pass_seek(lloyd->pass, lloyd->store, item->row, &row);
    const double *dense = rk_tile_dense(tile, row);
    const size_t stride = lloyd->space->stride;

    if (!is_distinct(lloyd->space, taken, dense, sqrt(item->score)))
        return;
    memcpy(taken->rows + stride * taken->count, dense, sizeof(double) * stride);
    taken->distances[taken->count++] = sqrt(item->score);

    const RkRow *summand = rk_tile_summand(tile, row);

    rk_tally_move_now(lloyd->tally, summand, rk_tile_weight(tile, row), (int)item->value, cluster);
    rk_tracker_relabel(lloyd->tracker, tile, row, cluster);
}

static int fill(RkLloyd *lloyd, RkArena *arena, const int *empty, int wanted)
{
    Gathering job = {rk_assignments_create(arena, lloyd->pass, lloyd->store),
                     rk_space_resolution(lloyd->space),
                     {.score = INFINITY},
                     {}};
    Taken taken = {0, RK_NEW(arena, double, (size_t)wanted * lloyd->space->stride),
                   RK_NEW(arena, double, wanted)};

    rk_lloyd_measure(lloyd, job.assignments);
    /* Copies of a few rows may fill the list, so look further down until there are enough. */
    for (int room = 16 + wanted; taken.count < wanted; room *= room < MOST_AT_ONCE ? 4 : 1) {
        job.top = rk_top_create(arena, room);
        rk_pass_scan(lloyd->pass, lloyd->store, gather_tile, &job);
        rk_top_sort(&job.top, lloyd->pass->host);
        for (int i = 0; i < job.top.count && taken.count < wanted; i++)
            try_row(lloyd, &taken, &job.top.items[i], empty[taken.count]);
        if (job.top.count < room)
            break;
        job.ceiling = job.top.items[room - 1];
        rk_free(job.top.items);
    }
    return taken.count;
}

int rk_lloyd_repair(RkLloyd *lloyd, bool *repaired)
{
    int wanted = 0;

    for (int c = 0; c < lloyd->count; c++)
        wanted += rk_tally_weight(lloyd->tally, c) == 0;
    if (wanted == 0)
        return 0;

    RkArena *arena = rk_arena_child(lloyd->arena);
    int *empty = RK_NEW(arena, int, wanted);

    for (int i = 0, listed = 0; i < lloyd->count; i++) {
        const int c = lloyd->numbering ? lloyd->numbering->order[i] : i;

        repaired[c] = false;
        if (rk_tally_weight(lloyd->tally, c) == 0)
            empty[listed++] = c;
    }

    int filled = fill(lloyd, arena, empty, wanted);

    for (int i = 0; i < filled; i++)
        repaired[empty[i]] = true;
    rk_arena_destroy(arena);
    return filled;
}
