/*
 * lloyd.c: assign, move the centers, and again.
 *
 * Only rows that change cluster are read. So the cost is not measured in each pass, but followed by
 * its falls: what each such row gains, and what moving a center to its mean gains.
 */
#include "core/kmeans/lloyd.h"

/* Rows that are on their way from memory while one is moved. */
#define PREFETCH_AHEAD 8
/* The falls' rounding is a share of the last measured cost, so measure again well above that. */
#define REMEASURE_BELOW 0x1p-12
/* When a run has done enough work to hide one measuring pass: see is_worth_following. */
#define FOLLOW_AFTER_ITERATIONS 25
#define FOLLOW_AFTER_CENTERS_MOVED 1000

static const double *center_of(const RkLloyd *lloyd, int cluster)
{
    return rk_search_center(lloyd->search, cluster);
}

static void move_row(RkLloyd *lloyd, RkTile *tile, int row, int from, int to)
{
    rk_tally_move_row(lloyd->tally, tile, row, from, to);
    if (from == RK_NO_CLUSTER || !lloyd->notes_falls)
        return;

    const double weight = rk_tile_weight(tile, row);
    const double *dense = rk_tile_dense(tile, row);
    const double gain = rk_judge(lloyd->space, dense, center_of(lloyd, from)) -
                        rk_judge(lloyd->space, dense, center_of(lloyd, to));

    rk_tally_note(lloyd->tally, tile, 0, weight * (gain < RK_MAX_SQUARE ? gain : RK_MAX_SQUARE));
}

static void assign_tile(RkTile *tile, void *argument)
{
    RkLloyd *lloyd = argument;
    RkMove moves[RK_BLOCK_ROWS + 1];
    const RkRowStates states = rk_tracker_update(lloyd->tracker, tile, moves);

    if (states.moved > PREFETCH_AHEAD)
        rk_tile_prefetch_slots(tile);
    for (int i = -PREFETCH_AHEAD; i < states.moved; i++) {
        if (i + PREFETCH_AHEAD < states.moved)
            rk_tile_prefetch(tile, moves[i + PREFETCH_AHEAD].row);
        if (i >= 0)
            move_row(lloyd, tile, moves[i].row, moves[i].from, states.labels[moves[i].row]);
    }
    rk_tally_note(lloyd->tally, tile, states.moved, 0);
}

static void recount_tile(RkTile *tile, void *argument)
{
    RkLloyd *lloyd = argument;
    const int32_t *labels = rk_tracker_labels(lloyd->tracker, tile);

    for (int row = 0; row < tile->rows; row++)
        move_row(lloyd, tile, row, RK_NO_CLUSTER, labels[row]);
}

static void note_stale(RkLloyd *lloyd)
{
    for (int c = 0; c < lloyd->count; c++)
        lloyd->stale[c] |= rk_tally_changed(lloyd->tally, c);
}

static void assign(RkLloyd *lloyd)
{
    rk_tracker_start_pass(lloyd->tracker);
    rk_tally_moves(lloyd->tally, assign_tile, recount_tile, lloyd);
    note_stale(lloyd);
    rk_preview_count(lloyd->preview, lloyd->tally, lloyd->centers, lloyd->count);
}

RkLloyd *rk_lloyd_start(RkArena *parent, const RkScreen *screen, const RkStore *store,
                        const double *centers, int count)
{
    RkArena *arena = rk_arena_child(parent);
    RkLloyd *lloyd = RK_NEW(arena, RkLloyd, 1);
    const size_t stride = screen->space->stride;

    *lloyd = (RkLloyd){
        .arena = arena,
        .pass = screen->pass,
        .space = screen->space,
        .store = store,
        .count = count,
        .centers = RK_NEW(arena, double, stride * count),
        .stale = RK_NEW_ZERO(arena, bool, 2 * count),
        .falls = RK_NEW(arena, double, count),
        .means = RK_NEW(arena, double, (stride + RK_ALIGNMENT) * screen->pass->threads)};
    rk_copy(lloyd->pass->host, lloyd->centers, centers, sizeof(double) * stride * count);
    lloyd->search = rk_search_create(arena, screen, lloyd->centers, count);
    lloyd->tally = rk_tally_create(arena, lloyd->pass, store, count);
    lloyd->tracker = rk_tracker_create(arena, lloyd->search, store);
    assign(lloyd);
    return lloyd;
}

void rk_lloyd_end(RkLloyd *lloyd)
{
    rk_arena_destroy(lloyd->arena);
}

void rk_lloyd_show(RkLloyd *lloyd, RkPreview *preview)
{
    lloyd->preview = preview;
    rk_preview_count(preview, lloyd->tally, lloyd->centers, lloyd->count);
}

typedef struct Moving {
    RkLloyd *lloyd;
    const bool *chosen;
} Moving;

static void move_center(int cluster, int thread, void *argument)
{
    const Moving *job = argument;
    RkLloyd *lloyd = job->lloyd;
    const size_t stride = lloyd->space->stride;
    double *center = lloyd->centers + stride * cluster;
    double *mean = lloyd->means + (stride + RK_ALIGNMENT) * thread;

    lloyd->falls[cluster] = 0;
    if (!job->chosen[cluster])
        return;
    lloyd->stale[cluster] = false;

    const double weight = rk_tally_weight(lloyd->tally, cluster);

    if (weight == 0)
        return;
    rk_tally_mean(lloyd->tally, cluster, mean);

    const double length = rk_space_finish_center(lloyd->space, mean);

    if (length == 0)
        return;

    const double square = rk_judge(lloyd->space, center, mean);

    /* On the unit sphere the sum of the rows, not their weight, is what pulls at the center. */
    lloyd->falls[cluster] = weight * length * square;
    memcpy(center, mean, sizeof(double) * stride);
    rk_search_repack(lloyd->search, cluster, thread);
    rk_tracker_drift(lloyd->tracker, cluster, square);
}

/* Moves the chosen centers to their means and assigns the rows. Returns the fall in cost. */
static double step(RkLloyd *lloyd, const bool *chosen)
{
    double fall = 0;

    rk_pass_each(lloyd->pass, lloyd->count, 100 + 10.0 * lloyd->space->stride, move_center,
                 &(Moving){lloyd, chosen});
    rk_search_ready(lloyd->search);
    assign(lloyd);
    for (int c = 0; c < lloyd->count; c++)
        fall += lloyd->falls[c];
    return fall + rk_tally_fall(lloyd->tally);
}

/* Returns which clusters were repaired, or NULL if none was. */
static const bool *repair(RkLloyd *lloyd)
{
    bool *repaired = lloyd->stale + lloyd->count;

    if (rk_lloyd_repair(lloyd, repaired) == 0)
        return NULL;
    note_stale(lloyd);
    if (lloyd->numbering)
        rk_numbering_update(lloyd->numbering, repaired);
    return repaired;
}

void rk_lloyd_reseed(RkLloyd *lloyd)
{
    const bool *repaired = repair(lloyd);

    if (repaired)
        step(lloyd, repaired);
}

void rk_lloyd_swap_centers(RkLloyd *lloyd, double *centers)
{
    const size_t stride = lloyd->space->stride, bytes = sizeof(double) * stride;

    for (int c = 0; c < lloyd->count; c++) {
        double *ours = lloyd->centers + stride * c, *theirs = centers + stride * c;

        rk_poll(lloyd->pass->host);
        if (memcmp(ours, theirs, bytes) == 0)
            continue;
        rk_tracker_drift(lloyd->tracker, c, rk_judge(lloyd->space, ours, theirs));
        memcpy(lloyd->means, ours, bytes);
        memcpy(ours, theirs, bytes);
        memcpy(theirs, lloyd->means, bytes);
        rk_search_repack(lloyd->search, c, 0);
        lloyd->stale[c] = true;
    }
    rk_search_ready(lloyd->search);
    assign(lloyd);
}

void rk_lloyd_number(RkLloyd *lloyd, RkNumbering *numbering)
{
    lloyd->numbering = numbering;
    lloyd->search->ranks = numbering->numbers;
}

static bool has_empty_cluster(const RkLloyd *lloyd)
{
    for (int c = 0; c < lloyd->count; c++)
        if (rk_tally_weight(lloyd->tally, c) == 0)
            return true;
    return false;
}

/* Without a tolerance only a watcher needs the cost, which takes a pass to measure. */
static bool is_worth_following(const RkLloyd *lloyd)
{
    return lloyd->preview && RK_GAUGE(lloyd->pass->observer->gauges, watched) &&
           (lloyd->iterations >= FOLLOW_AFTER_ITERATIONS ||
            lloyd->iterations * (int64_t)lloyd->count >= FOLLOW_AFTER_CENTERS_MOVED);
}

void rk_lloyd_iterate(RkLloyd *lloyd, int max_iter, double tolerance)
{
    RkObserver *observer = lloyd->pass->observer;
    double cost = 0, measured = 0;

    lloyd->notes_falls = tolerance > 0;
    lloyd->converged = false;
    for (int left = max_iter; left > 0 && !lloyd->converged && !rk_is_finishing(observer); left--) {
        if (lloyd->preview)
            RK_REPORT(observer, share, lloyd->iterations / ((double)lloyd->iterations + left));

        const bool repaired = repair(lloyd);
        const double fall = step(lloyd, lloyd->stale);

        lloyd->iterations++;
        lloyd->converged = rk_tally_moved(lloyd->tally) == 0;
        lloyd->notes_falls = lloyd->notes_falls || is_worth_following(lloyd);
        if (!lloyd->converged && lloyd->notes_falls) {
            cost -= fall;
            if (lloyd->rough_cost > 0)
                cost = lloyd->rough_cost;
            else if (repaired || cost <= measured * REMEASURE_BELOW)
                cost = measured = rk_lloyd_measure(lloyd, NULL);
            lloyd->converged = tolerance > 0 && !repaired && fall < tolerance * (cost + fall);
        }
        rk_preview_note(lloyd->preview, lloyd->iterations, measured > 0 ? cost : RK_UNKNOWN);
        /* An empty cluster may yet find a row, unless it has just tried and nothing moved. */
        if (lloyd->converged && (repaired || rk_tally_moved(lloyd->tally) > 0))
            lloyd->converged = !has_empty_cluster(lloyd);
    }
    lloyd->notes_falls = false;
}

void rk_lloyd_rank(RkLloyd *lloyd, const int32_t *ranks)
{
    lloyd->search->ranks = ranks;
    assign(lloyd);
}

typedef struct Measuring {
    RkLloyd *lloyd;
    RkColumn *assignments;
} Measuring;

static void measure_tile(RkTile *tile, void *argument)
{
    const Measuring *job = argument;
    RkLloyd *lloyd = job->lloyd;
    const int32_t *labels = rk_tracker_labels(lloyd->tracker, tile);
    RkAssignment *assignments =
        job->assignments ? rk_column_open(job->assignments, tile, RK_OVERWRITE) : NULL;

    for (int row = 0; row < tile->rows; row++) {
        double square =
            rk_judge(lloyd->space, rk_tile_dense(tile, row), center_of(lloyd, labels[row]));

        rk_costs_add(lloyd->costs, tile, labels[row], square, rk_tile_weight(tile, row));
        if (assignments)
            assignments[row] = (RkAssignment){square, labels[row]};
    }
    if (assignments)
        rk_column_save(job->assignments, tile);
}

double rk_lloyd_measure(RkLloyd *lloyd, RkColumn *assignments)
{
    if (!lloyd->costs)
        lloyd->costs =
            rk_costs_create(lloyd->arena, lloyd->pass, lloyd->pass->threads, lloyd->count);
    rk_costs_measure(lloyd->costs, lloyd->store, measure_tile, &(Measuring){lloyd, assignments});

    const double cost = rk_costs_total(lloyd->costs);

    rk_preview_note(lloyd->preview, lloyd->iterations, cost);
    return cost;
}
