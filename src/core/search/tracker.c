/*
 * tracker.c: two kinds of bounds between passes.
 *
 * Where a pair is cheap, a row's bound is its lead: how much farther than its own every other
 * center is, at least (Hamerly, "Making k-means even faster"). Otherwise it is an upper bound on
 * the distance to its own, and the row has a lower bound for each center (Elkan, "Using the
 * Triangle Inequality to Accelerate k-Means"), in a byte, so that 32 rows are tested at once.
 *
 * A byte is set to floor(bound / unit). Each pass takes off it the growth of floor(T / unit), where
 * T is the center's total drift. Over any number of passes that is less than one unit short of the
 * true drift, so the distance always exceeds (byte - 1) * unit.
 */
#include "core/search/tracker.h"

#include "core/search/offload.h"

/* Four times a float's rounding: for that of one sum or root, and of the product with this. */
#define ROUND_UP (1 + 0x1p-22F)

struct RkTracker {
    RkSearch *search;
    int passes; /* that have been started */
    RkColumn *states;
    float *drifts; /* since the last pass began */
    float *losses; /* what the bound of a row at each center loses in this pass */

    RkColumn *bytes; /* [batch][center][lane], or NULL */
    float per_unit;
    double *unit_fractions; /* of each center's total drift */
    uint8_t *byte_drifts;
    int *swept_in_a_row; /* batches, by thread, a cache line or more apart */
    double sweep_pairs;  /* the pairs that cost as much as sweeping one row */
};

RkTracker *rk_tracker_create(RkArena *arena, RkSearch *search, const RkStore *store)
{
    const RkScreen *screen = search->screen;
    const int threads = screen->pass->threads;
    RkTracker *tracker = RK_NEW(arena, RkTracker, 1);

    *tracker = (RkTracker){.search = search,
                           .drifts = RK_NEW_ZERO(arena, float, search->count),
                           .losses = RK_NEW(arena, float, search->count)};
    tracker->states = rk_column_create(arena, store, sizeof(int32_t) + sizeof(float), threads);
    if (screen->byte_unit > 0) {
        tracker->swept_in_a_row = RK_NEW_ZERO(arena, int, threads * RK_ALIGNMENT);
        tracker->per_unit = 1 / screen->byte_unit;
        tracker->unit_fractions = RK_NEW_ZERO(arena, double, search->count);
        tracker->byte_drifts = RK_NEW(arena, uint8_t, search->count);
        tracker->sweep_pairs = rk_sweep_cycles(screen, search->count) / rk_pair_cycles(screen);
        tracker->bytes = rk_column_create(arena, store, search->count, threads);
    }
    return tracker;
}

void rk_tracker_drift(RkTracker *tracker, int center, double square)
{
    tracker->drifts[center] = rk_search_at_least(tracker->search, square);
}

void rk_tracker_start_pass(RkTracker *tracker)
{
    const int count = tracker->search->count;
    float most = 0, next = 0;

    for (int c = 0; c < count; c++) {
        next = fmaxf(next, fminf(most, tracker->drifts[c]));
        most = fmaxf(most, tracker->drifts[c]);
    }
    for (int c = 0; c < count; c++) {
        const float drift = tracker->drifts[c];

        tracker->losses[c] =
            tracker->bytes ? drift : (drift + (drift == most ? next : most)) * ROUND_UP;
        tracker->drifts[c] = 0;
        if (!tracker->bytes)
            continue;

        double units =
            fmin(tracker->unit_fractions[c] + (double)drift * tracker->per_unit, UINT8_MAX);

        tracker->byte_drifts[c] = (uint8_t)units;
        tracker->unit_fractions[c] = units - tracker->byte_drifts[c];
    }
    tracker->passes++;
    rk_offload_search(tracker->search);
}

static RkRowStates open_states(RkTracker *tracker, RkTile *tile, RkAccess access)
{
    int32_t *labels = rk_column_open(tracker->states, tile, access);

    return (RkRowStates){labels, (float *)(labels + rk_padded_rows(tile->rows)), NULL, 0};
}

static void update_by_one_bound(const RkTracker *tracker, RkFinder *finder, RkRowStates *states)
{
    const int rows = finder->tile->rows;
    uint16_t open[RK_BLOCK_ROWS + RK_BATCH];
    int count = 0;

    if (tracker->passes == 1 || finder->answers)
        for (; count < rows; count++)
            open[count] = (uint16_t)count;
    else
        count = tracker->search->space->kernels->spend_leads(states->labels, tracker->losses,
                                                             states->bounds, rows, open);
    rk_finder_assign(finder, open, count, states);
}

/*
 * A center whose byte is above this is farther than upper. The 2^-20 is for four roundings of
 * 2^-24: two here, and two in making the byte. The 1 is the unit that the byte may lag behind its
 * drift.
 */
static uint8_t byte_cutoff(const RkTracker *tracker, float upper)
{
    const float units = upper * tracker->per_unit * (1 + 0x1p-20F);

    return units < UINT8_MAX - 1 ? (uint8_t)(units + 1) : UINT8_MAX;
}

/* Leaves in finder->lanes the rows that each center might take from another. Returns them all. */
static uint32_t find_open_pairs(const RkTracker *tracker, RkFinder *finder, uint8_t *bytes,
                                const uint8_t *drifts, const int32_t *labels, const float *uppers,
                                uint32_t lanes)
{
    const RkSearch *search = tracker->search;
    uint32_t *restrict open_pairs = finder->lanes, open_lanes = 0;
    uint8_t cutoffs[RK_BATCH] = {};

    RK_EACH_LANE (lane, lanes)
        cutoffs[lane] = byte_cutoff(tracker, uppers[lane]);
    search->space->kernels->bytes_within(bytes, search->count, drifts, cutoffs, open_pairs);
    RK_EACH_LANE (lane, lanes)
        open_pairs[labels[lane]] &= ~(1U << lane);
    for (int c = 0, count = search->count; c < count; c++) {
        open_pairs[c] &= lanes;
        open_lanes |= open_pairs[c];
    }
    return open_lanes;
}

/* The rows that a sweep of these lanes would pay for. */
static int swept_rows(const RkScreen *screen, uint32_t lanes)
{
    const int panel = 2 * screen->space->kernels->lanes;
    int rows = 0;

    if (screen->kind == RK_SCREEN_SPARSE)
        return __builtin_popcount(lanes);
    for (int first = 0; first < RK_BATCH; first += panel)
        rows += lanes >> first & rk_first_lanes(panel) ? panel : 0;
    return rows;
}

static void sweep_batch(const RkTracker *tracker, RkFinder *finder, uint8_t *bytes)
{
    rk_finder_nearest(finder);
    tracker->search->space->kernels->lower_bounds_to_bytes(
        finder->lower_bounds, tracker->search->count, tracker->per_unit, finder->batch.wanted,
        bytes);
}

static void renew_bytes(const RkTracker *tracker, const RkFinder *finder, int count, uint8_t *bytes)
{
    const RkPair *pairs = finder->pairs;
    uint8_t fresh[8 * RK_BATCH] = {};

    for (int first = 0; first < count; first += sizeof fresh) {
        const int run = count - first < (int)sizeof fresh ? count - first : (int)sizeof fresh;

        tracker->search->space->kernels->lower_bounds_to_bytes(
            finder->pair_lower_bounds + first, rk_padded_rows(run) / RK_BATCH, tracker->per_unit,
            UINT32_MAX, fresh);
        for (int i = 0; i < run; i++)
            bytes[(size_t)pairs[first + i].center * RK_BATCH + pairs[first + i].lane] = fresh[i];
    }
}

/* Returns the lanes whose leader it has set, and counts the batches in a row that it has swept. */
static uint32_t check_batch(const RkTracker *tracker, RkFinder *finder, int first, uint8_t *bytes,
                            const int32_t *labels, float *uppers, int *swept)
{
    const int swept_before = *swept;
    uint32_t lanes = rk_first_lanes(finder->tile->rows - first);
    int own = 0;

    *swept = 0;
    RK_EACH_LANE (lane, lanes)
        uppers[lane] = (uppers[lane] + tracker->losses[labels[lane]]) * ROUND_UP;
    lanes = find_open_pairs(tracker, finder, bytes, tracker->byte_drifts, labels, uppers, lanes);
    if (!lanes)
        return 0;

    rk_finder_load_run(finder, first, lanes);
    RK_EACH_LANE (lane, lanes)
        finder->pairs[own++] = (RkPair){lane, (uint32_t)labels[lane]};

    /* The rows of this batch are still on their way, so the next must wait. */
    const char *ahead_end = finder->batch.ahead_end;

    finder->batch.ahead_end = finder->batch.ahead;
    rk_finder_bound_pairs(finder, 0, own);
    finder->batch.ahead_end = ahead_end;
    for (int i = 0; i < own; i++) {
        float *upper = &uppers[finder->pairs[i].lane],
              found = sqrtf(finder->pair_upper_bounds[i]) * ROUND_UP;

        /* A row too long to pack has no true bound here, but it keeps every center open. */
        *upper = found < *upper ? found : *upper;
    }
    lanes = find_open_pairs(tracker, finder, bytes, NULL, labels, uppers, lanes);
    if (!lanes)
        return 0;

    const RkSearch *search = tracker->search;
    const int most = (int)fmin(tracker->sweep_pairs * swept_rows(search->screen, lanes),
                               search->most_pairs - own);
    const int open_pairs =
        search->space->kernels->list_pairs(finder->lanes, search->count, finder->pairs + own, most);

    if (open_pairs < 0) {
        *swept = __builtin_popcount(lanes) > RK_BATCH * 3 / 4 ? swept_before + 1 : 0;
        finder->batch.wanted = lanes;
        sweep_batch(tracker, finder, bytes);
        return lanes;
    }
    rk_worker_poll(finder->tile->worker);
    rk_finder_bound_pairs(finder, own, own + open_pairs);
    renew_bytes(tracker, finder, own + open_pairs, bytes);
    RK_EACH_LANE (lane, lanes)
        finder->leaders.upper[lane] = uppers[lane];
    rk_finder_nearest_pair(finder, lanes, own + open_pairs);
    return lanes;
}

static void update_by_pair_bounds(const RkTracker *tracker, RkFinder *finder, RkRowStates *states)
{
    RkTile *tile = finder->tile;
    const size_t batch_bytes = (size_t)RK_BATCH * tracker->search->count;
    uint8_t *bytes =
        rk_column_open(tracker->bytes, tile, tracker->passes == 1 ? RK_OVERWRITE : RK_READ);

    int *swept = &tracker->swept_in_a_row[(size_t)tile->thread * RK_ALIGNMENT];

    for (int first = 0; first < tile->rows; first += RK_BATCH, bytes += batch_bytes) {
        uint32_t placed;

        /* Where the bounds rule out little, only one batch in eight spends time on trying them. */
        if (tracker->passes == 1 || (*swept >= 4 && *swept % 8 != 0)) {
            if (tracker->passes == 1)
                memset(bytes, 0, batch_bytes);
            else
                ++*swept;
            rk_finder_load_run(finder, first, UINT32_MAX);
            sweep_batch(tracker, finder, bytes);
            placed = finder->batch.wanted;
        } else {
            placed = check_batch(tracker, finder, first, bytes, states->labels + first,
                                 states->bounds + first, swept);
        }
        rk_finder_record(finder, placed, finder->leaders.upper, states);
    }
    rk_column_save(tracker->bytes, tile);
}

RkRowStates rk_tracker_update(RkTracker *tracker, RkTile *tile, RkMove *moves)
{
    RkRowStates states = open_states(tracker, tile, tracker->passes == 1 ? RK_OVERWRITE : RK_READ);
    RkFinder *finder = rk_finder_open(tracker->search, tile);

    states.moves = moves;
    if (tracker->passes == 1) {
        memset(states.labels, 0, (sizeof(int32_t) + sizeof(float)) * rk_padded_rows(tile->rows));
        memset(states.labels, -1, sizeof(int32_t) * tile->rows);
    }
    if (tracker->bytes)
        update_by_pair_bounds(tracker, finder, &states);
    else
        update_by_one_bound(tracker, finder, &states);
    rk_column_save(tracker->states, tile);
    return states;
}

const int32_t *rk_tracker_labels(RkTracker *tracker, RkTile *tile)
{
    return open_states(tracker, tile, RK_READ).labels;
}

void rk_tracker_relabel(RkTracker *tracker, RkTile *tile, int row, int label)
{
    RkRowStates states = open_states(tracker, tile, RK_READ);

    states.labels[row] = label;
    states.bounds[row] = tracker->bytes ? INFINITY : 0;
    rk_column_save(tracker->states, tile);
}
