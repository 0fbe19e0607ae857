/*
 * finder.c: takes a batch through the screen, and its close calls to the judge.
 */
#include "core/search/answers.h"

#include <assert.h>

/* The judge's best so far for one row. */
typedef struct Best {
    int center;
    double square;
    float cutoff; /* a center whose lower bound is above this cannot match it */
} Best;

static void sweep(RkFinder *finder, float *lower_bounds)
{
    const RkSearch *search = finder->search;

    if (!finder->lower_bounds) {
        finder->leaders.close = UINT32_MAX;
        return;
    }
    rk_worker_poll(finder->tile->worker);
    search->space->kernels->sweep(&search->packed, &finder->batch, finder->scratch, lower_bounds,
                                  &finder->leaders);
}

void rk_finder_sweep(RkFinder *finder)
{
    if (finder->answers)
        rk_answers_sweep(finder);
    else
        sweep(finder, finder->lower_bounds);
}

void rk_finder_mark_within(RkFinder *finder, uint32_t lanes, const float *radii)
{
    const int count = finder->search->count;
    uint32_t *marks = finder->lanes;
    float cutoffs[RK_BATCH] = {};

    if (finder->answers) {
        rk_answers_mark_within(finder, lanes, radii);
        return;
    }
    RK_EACH_LANE (lane, lanes)
        cutoffs[lane] = radii[lane] * radii[lane];
    if (finder->lower_bounds)
        finder->search->space->kernels->lower_bounds_within(finder->lower_bounds, count, cutoffs,
                                                            marks);
    for (int center = 0; center < count; center++)
        marks[center] = finder->lower_bounds ? marks[center] & lanes : lanes;
}

static inline void evaluate(const RkSearch *search, const double *row, int center, Best *best)
{
    const double square = rk_judge(search->space, row, rk_search_center(search, center));
    const int32_t *ranks = search->ranks;
    const int holder = best->center;
    const bool wins = holder < 0 || rk_is_nearer(square, ranks ? ranks[center] : center,
                                                 best->square, ranks ? ranks[holder] : holder);

    best->center = wins ? center : holder;
    best->square = wins ? square : best->square;
}

/* Evaluating the likeliest center first spares the judge most of the others. */
static Best evaluate_first(const RkSearch *search, const double *row, int center)
{
    Best best = {-1, INFINITY, 0};

    evaluate(search, row, center, &best);

    const float radius = rk_search_at_least(search, best.square);

    best.cutoff = radius * radius;
    return best;
}

/*
 * Goes through all centers but one: those that the lower bounds leave, or every one for the oracle.
 */
static Best evaluate_all(RkFinder *finder, int lane, int likeliest, int except)
{
    const RkSearch *search = finder->search;
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    const float *lower_bounds = finder->lower_bounds;
    Best best = {-1, INFINITY, 0};

    if (search->count > 64)
        rk_worker_poll(finder->tile->worker);
    if (lower_bounds)
        best = evaluate_first(search, row, likeliest);
    for (int c = 0; c < search->count; c++)
        if (c != except &&
            (!lower_bounds ||
             (c != likeliest && lower_bounds[(size_t)c * RK_BATCH + lane] <= best.cutoff)))
            evaluate(search, row, c, &best);
    return best;
}

double rk_finder_runner_up(RkFinder *finder, int lane, int except)
{
    const float *lower_bounds = finder->lower_bounds;
    int likeliest = except == 0;

    if (finder->answers)
        rk_answers_fill_lower_bounds(finder);
    for (int c = 0; lower_bounds && c < finder->search->count; c++)
        if (c != except && lower_bounds[(size_t)c * RK_BATCH + lane] <
                               lower_bounds[(size_t)likeliest * RK_BATCH + lane])
            likeliest = c;
    return evaluate_all(finder, lane, likeliest, except).square;
}

int rk_finder_nearer(RkFinder *finder, int lane, int one, int other)
{
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    Best best = evaluate_first(finder->search, row, one);

    evaluate(finder->search, row, other, &best);
    return best.center;
}

static Best evaluate_candidates(RkFinder *finder, int lane)
{
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    const int leader = finder->leaders.center[lane];
    Best best = evaluate_first(finder->search, row, leader);

    rk_worker_poll(finder->tile->worker);
    for (int i = finder->first_candidates[lane]; i >= 0; i = finder->candidates[i].next)
        if (finder->candidates[i].center != leader && finder->candidates[i].low <= best.cutoff)
            evaluate(finder->search, row, finder->candidates[i].center, &best);
    return best;
}

static void resolve(RkFinder *finder, uint32_t lanes, bool listed)
{
    if (finder->lower_bounds)
        RK_EACH_LANE (lane, lanes)
            rk_tile_prefetch(finder->tile, finder->rows[lane]);
    RK_EACH_LANE (lane, lanes) {
        const Best best = listed
                              ? evaluate_candidates(finder, (int)lane)
                              : evaluate_all(finder, (int)lane, finder->leaders.center[lane], -1);

        finder->leaders.center[lane] = best.center;
        finder->leaders.upper[lane] =
            finder->lower_bounds ? rk_search_at_least(finder->search, best.square) : INFINITY;
        finder->leaders.lower[lane] = 0;
    }
}

static void add_candidate(RkFinder *finder, int index, RkPair pair, float low)
{
    finder->candidates[index] =
        (RkCandidate){(int32_t)pair.center, finder->first_candidates[pair.lane], low};
    finder->first_candidates[pair.lane] = index;
}

/* Lists the candidates of these lanes from the lower bounds. False if there are too many. */
static bool list_candidates(RkFinder *finder, uint32_t lanes)
{
    const RkSearch *search = finder->search;

    rk_finder_mark_within(finder, lanes, finder->leaders.upper);

    const int count = search->space->kernels->list_pairs(finder->lanes, search->count,
                                                         finder->pairs, search->most_pairs);

    memset(finder->first_candidates, -1, sizeof finder->first_candidates);
    for (int i = 0; i < count; i++)
        add_candidate(finder, i, finder->pairs[i],
                      finder->lower_bounds[(size_t)finder->pairs[i].center * RK_BATCH +
                                           finder->pairs[i].lane]);
    return count >= 0;
}

void rk_finder_resolve(RkFinder *finder, uint32_t lanes)
{
    const uint32_t close = rk_finder_close_calls(finder) & lanes;
    const bool several = (close & (close - 1)) != 0;

    if (finder->answers)
        rk_answers_resolve(finder, lanes);
    else
        resolve(finder, close, finder->lower_bounds && several && list_candidates(finder, close));
}

void rk_finder_nearest(RkFinder *finder)
{
    rk_finder_sweep(finder);
    rk_finder_resolve(finder, UINT32_MAX);
}

void rk_finder_bound_pairs(RkFinder *finder, int first, int end)
{
    assert(first <= end && end <= finder->search->most_pairs);
    finder->search->space->kernels->pairs(
        &finder->search->packed, &finder->batch, finder->pairs + first, end - first,
        finder->pair_lower_bounds + first, finder->pair_upper_bounds + first);
}

void rk_finder_nearest_pair(RkFinder *finder, uint32_t lanes, int count)
{
    const RkPair *pairs = finder->pairs;
    const float *lower_bounds = finder->pair_lower_bounds,
                *upper_bounds = finder->pair_upper_bounds;
    RkCandidate *kept = finder->candidates;
    float cutoffs[RK_BATCH], least_upper_bounds[RK_BATCH];
    uint32_t once = 0, twice = 0;
    int kept_count = 0;

    for (int lane = 0; lane < RK_BATCH; lane++) {
        const float upper = finder->leaders.upper[lane];

        cutoffs[lane] = lanes >> lane & 1 ? upper * upper : -INFINITY;
        least_upper_bounds[lane] = INFINITY;
        finder->first_candidates[lane] = -1;
    }
    /* Until a candidate is linked, its next is the pair that it came from. */
    for (int i = 0; i < count; i++) {
        kept[kept_count].next = i;
        kept_count += lower_bounds[i] <= cutoffs[pairs[i].lane];
    }
    for (int i = 0; i < kept_count; i++) {
        const RkPair pair = pairs[kept[i].next];

        if (upper_bounds[kept[i].next] <= least_upper_bounds[pair.lane]) {
            least_upper_bounds[pair.lane] = upper_bounds[kept[i].next];
            finder->leaders.center[pair.lane] = (int32_t)pair.center;
        }
    }
    for (int i = 0; i < kept_count; i++) {
        const RkPair pair = pairs[kept[i].next];
        const float low = lower_bounds[kept[i].next];
        const uint32_t lane = (uint32_t)(low <= least_upper_bounds[pair.lane]) << pair.lane;

        add_candidate(finder, i, pair, low);
        twice |= once & lane;
        once |= lane;
    }
    /* The root, this product and a later squaring each round by at most 2^-24. */
    RK_EACH_LANE (lane, lanes)
        finder->leaders.upper[lane] = sqrtf(least_upper_bounds[lane]) * (1 + 0x1p-21F);
    resolve(finder, twice, true);
}

void rk_finder_record(const RkFinder *finder, uint32_t lanes, const float *bounds,
                      RkRowStates *states)
{
    int32_t *restrict labels = states->labels;
    float *restrict kept = states->bounds;
    uint32_t changed = 0;

    RK_EACH_LANE (lane, lanes) {
        changed |= (uint32_t)(labels[finder->rows[lane]] != finder->leaders.center[lane]) << lane;
        kept[finder->rows[lane]] = bounds[lane];
    }
    RK_EACH_LANE (lane, changed) {
        const int row = finder->rows[lane];

        states->moves[states->moved++] = (RkMove){row, labels[row]};
        labels[row] = finder->leaders.center[lane];
    }
}

/* Assigns the rows whose leader is sure, or all if resolving. The others replace the list. */
static inline int assign(RkFinder *finder, uint16_t *rows, int count, bool resolving,
                         RkRowStates *states)
{
    const RkLeaders *leaders = &finder->leaders;
    int unsure = 0;

    for (int first = 0; first < count; first += RK_BATCH) {
        const int next = first + RK_BATCH,
                  next_end = next + RK_BATCH < count ? next + RK_BATCH : count;
        float leads[RK_BATCH];

        memcpy(finder->rows, rows + first, sizeof finder->rows);
        rk_finder_load(finder, rk_first_lanes(count - first));
        if (next < count)
            rk_finder_expect(finder, rows[next], rows[next_end - 1], next_end - next);
        if (resolving)
            rk_finder_nearest(finder);
        else
            sweep(finder, NULL);
        /* Rounded down: the difference and the product each round by at most 2^-24. */
        for (int lane = 0; lane < RK_BATCH; lane++)
            leads[lane] = (leaders->lower[lane] - leaders->upper[lane]) * (1 - 0x1p-22F);

        const uint32_t close = resolving ? 0 : rk_finder_close_calls(finder);

        rk_finder_record(finder, finder->batch.wanted & ~close, leads, states);
        RK_EACH_LANE (lane, close)
            rows[unsure++] = finder->rows[lane];
    }
    return unsure;
}

void rk_finder_assign(RkFinder *finder, uint16_t *rows, int count, RkRowStates *states)
{
    const RkScreen *screen = finder->search->screen;

    /* With short rows, keeping every low costs more than sweeping the few close calls twice. */
    if (!finder->answers && screen->kind <= RK_SCREEN_INT16 && screen->words <= 32)
        count = assign(finder, rows, count, false, states);
    assign(finder, rows, count, true, states);
}
