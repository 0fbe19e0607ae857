/*
 * finder.c: takes a batch through the screen, and its close calls to the judge.
 */
#include "core/search/answers.h"

/* The judge's best so far for one row. */
typedef struct Verdict {
    int center;
    double square;
    float cutoff; /* a center whose low is above this cannot match it */
} Verdict;

static void sweep(RkFinder *finder, float *lows)
{
    const RkSearch *search = finder->search;

    if (!finder->lows) {
        finder->leaders.close = UINT32_MAX;
        return;
    }
    rk_member_poll(finder->tile->member);
    search->space->kernels->sweep(&search->packed, &finder->batch, finder->scratch, lows,
                                  &finder->leaders);
}

void rk_finder_sweep(RkFinder *finder)
{
    if (finder->answers)
        rk_answers_sweep(finder);
    else
        sweep(finder, finder->lows);
}

void rk_finder_mark_within(RkFinder *finder, uint32_t lanes, const float *reaches)
{
    const int count = finder->search->count;
    uint32_t *marks = finder->lanes;
    float cutoffs[RK_BATCH] = {0};

    if (finder->answers) {
        rk_answers_mark_within(finder, lanes, reaches);
        return;
    }
    RK_EACH_LANE (lane, lanes)
        cutoffs[lane] = reaches[lane] * reaches[lane];
    if (finder->lows)
        finder->search->space->kernels->lows_within(finder->lows, count, cutoffs, marks);
    for (int center = 0; center < count; center++)
        marks[center] = finder->lows ? marks[center] & lanes : lanes;
}

static inline void hear(const RkSearch *search, const double *row, int center, Verdict *verdict)
{
    const double square = rk_judge(search->space, row, rk_search_center(search, center));
    const int32_t *ranks = search->ranks;
    const int best = verdict->center;
    const bool wins = best < 0 || rk_is_nearer(square, ranks ? ranks[center] : center,
                                               verdict->square, ranks ? ranks[best] : best);

    verdict->center = wins ? center : best;
    verdict->square = wins ? square : verdict->square;
}

/* Hearing the likeliest center first spares the judge most of the others. */
static Verdict hear_first(const RkSearch *search, const double *row, int center)
{
    Verdict verdict = {-1, INFINITY, 0};

    hear(search, row, center, &verdict);

    const float reach = rk_search_at_least(search, verdict.square);

    verdict.cutoff = reach * reach;
    return verdict;
}

/* Goes through all centers but one: those that the lows leave, or every one for the oracle. */
static Verdict hear_all(RkFinder *finder, int lane, int likeliest, int except)
{
    const RkSearch *search = finder->search;
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    const float *lows = finder->lows;
    Verdict verdict = {-1, INFINITY, 0};

    if (search->count > 64)
        rk_member_poll(finder->tile->member);
    if (lows)
        verdict = hear_first(search, row, likeliest);
    for (int c = 0; c < search->count; c++)
        if (c != except &&
            (!lows || (c != likeliest && lows[(size_t)c * RK_BATCH + lane] <= verdict.cutoff)))
            hear(search, row, c, &verdict);
    return verdict;
}

double rk_finder_runner_up(RkFinder *finder, int lane, int except)
{
    const float *lows = finder->lows;
    int likeliest = except == 0;

    if (finder->answers)
        rk_answers_fill_lows(finder);
    for (int c = 0; lows && c < finder->search->count; c++)
        if (c != except &&
            lows[(size_t)c * RK_BATCH + lane] < lows[(size_t)likeliest * RK_BATCH + lane])
            likeliest = c;
    return hear_all(finder, lane, likeliest, except).square;
}

int rk_finder_nearer(RkFinder *finder, int lane, int one, int other)
{
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    Verdict verdict = hear_first(finder->search, row, one);

    hear(finder->search, row, other, &verdict);
    return verdict.center;
}

static Verdict hear_candidates(RkFinder *finder, int lane)
{
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    const int leader = finder->leaders.center[lane];
    Verdict verdict = hear_first(finder->search, row, leader);

    rk_member_poll(finder->tile->member);
    for (int i = finder->first_candidates[lane]; i >= 0; i = finder->candidates[i].next)
        if (finder->candidates[i].center != leader && finder->candidates[i].low <= verdict.cutoff)
            hear(finder->search, row, finder->candidates[i].center, &verdict);
    return verdict;
}

static void settle(RkFinder *finder, uint32_t lanes, bool listed)
{
    if (finder->lows)
        RK_EACH_LANE (lane, lanes)
            rk_tile_prefetch(finder->tile, finder->rows[lane]);
    RK_EACH_LANE (lane, lanes) {
        const Verdict verdict = listed
                                    ? hear_candidates(finder, (int)lane)
                                    : hear_all(finder, (int)lane, finder->leaders.center[lane], -1);

        finder->leaders.center[lane] = verdict.center;
        finder->leaders.upper[lane] =
            finder->lows ? rk_search_at_least(finder->search, verdict.square) : INFINITY;
        finder->leaders.lower[lane] = 0;
    }
}

static void add_candidate(RkFinder *finder, int index, RkPair pair, float low)
{
    finder->candidates[index] =
        (RkCandidate){(int32_t)pair.center, finder->first_candidates[pair.lane], low};
    finder->first_candidates[pair.lane] = index;
}

/* Lists the candidates of these lanes from the lows. False if there are too many. */
static bool list_candidates(RkFinder *finder, uint32_t lanes)
{
    const RkSearch *search = finder->search;

    rk_finder_mark_within(finder, lanes, finder->leaders.upper);

    const int count = search->space->kernels->list_pairs(finder->lanes, search->count,
                                                         finder->pairs, search->most_pairs);

    memset(finder->first_candidates, -1, sizeof finder->first_candidates);
    for (int i = 0; i < count; i++)
        add_candidate(
            finder, i, finder->pairs[i],
            finder->lows[(size_t)finder->pairs[i].center * RK_BATCH + finder->pairs[i].lane]);
    return count >= 0;
}

void rk_finder_settle(RkFinder *finder, uint32_t lanes)
{
    const uint32_t close = rk_finder_close_calls(finder) & lanes;
    const bool several = (close & (close - 1)) != 0;

    if (finder->answers)
        rk_answers_settle(finder, lanes);
    else
        settle(finder, close, finder->lows && several && list_candidates(finder, close));
}

void rk_finder_nearest(RkFinder *finder)
{
    rk_finder_sweep(finder);
    rk_finder_settle(finder, UINT32_MAX);
}

void rk_finder_bound_pairs(RkFinder *finder, int first, int end)
{
    finder->search->space->kernels->pairs(&finder->search->packed, &finder->batch,
                                          finder->pairs + first, end - first,
                                          finder->pair_lows + first, finder->pair_highs + first);
}

void rk_finder_nearest_pair(RkFinder *finder, uint32_t lanes, int count)
{
    const RkPair *pairs = finder->pairs;
    const float *lows = finder->pair_lows, *highs = finder->pair_highs;
    RkCandidate *kept = finder->candidates;
    float cutoffs[RK_BATCH], least_highs[RK_BATCH];
    uint32_t once = 0, twice = 0;
    int kept_count = 0;

    for (int lane = 0; lane < RK_BATCH; lane++) {
        const float upper = finder->leaders.upper[lane];

        cutoffs[lane] = lanes >> lane & 1 ? upper * upper : -INFINITY;
        least_highs[lane] = INFINITY;
        finder->first_candidates[lane] = -1;
    }
    /* Until a candidate is linked, its next is the pair that it came from. */
    for (int i = 0; i < count; i++) {
        kept[kept_count].next = i;
        kept_count += lows[i] <= cutoffs[pairs[i].lane];
    }
    for (int i = 0; i < kept_count; i++) {
        const RkPair pair = pairs[kept[i].next];

        if (highs[kept[i].next] <= least_highs[pair.lane]) {
            least_highs[pair.lane] = highs[kept[i].next];
            finder->leaders.center[pair.lane] = (int32_t)pair.center;
        }
    }
    for (int i = 0; i < kept_count; i++) {
        const RkPair pair = pairs[kept[i].next];
        const float low = lows[kept[i].next];
        const uint32_t lane = (uint32_t)(low <= least_highs[pair.lane]) << pair.lane;

        add_candidate(finder, i, pair, low);
        twice |= once & lane;
        once |= lane;
    }
    RK_EACH_LANE (lane, lanes)
        finder->leaders.upper[lane] = sqrtf(least_highs[lane]) * (1 + 0x1p-21F);
    settle(finder, twice, true);
}

void rk_finder_record(const RkFinder *finder, uint32_t lanes, const float *bounds,
                      RkStanding *standing)
{
    int32_t *restrict labels = standing->labels;
    float *restrict kept = standing->bounds;
    uint32_t changed = 0;

    RK_EACH_LANE (lane, lanes) {
        changed |= (uint32_t)(labels[finder->rows[lane]] != finder->leaders.center[lane]) << lane;
        kept[finder->rows[lane]] = bounds[lane];
    }
    RK_EACH_LANE (lane, changed) {
        const int row = finder->rows[lane];

        standing->moves[standing->moved++] = (RkMove){row, labels[row]};
        labels[row] = finder->leaders.center[lane];
    }
}

/* Places the rows whose leader is sure, or all if settling, and lists the others in their stead. */
static inline int place(RkFinder *finder, uint16_t *rows, int count, bool settling,
                        RkStanding *standing)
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
        if (settling)
            rk_finder_nearest(finder);
        else
            sweep(finder, NULL);
        for (int lane = 0; lane < RK_BATCH; lane++)
            leads[lane] = (leaders->lower[lane] - leaders->upper[lane]) * (1 - 0x1p-22F);

        const uint32_t close = settling ? 0 : rk_finder_close_calls(finder);

        rk_finder_record(finder, finder->batch.wanted & ~close, leads, standing);
        RK_EACH_LANE (lane, close)
            rows[unsure++] = finder->rows[lane];
    }
    return unsure;
}

void rk_finder_place(RkFinder *finder, uint16_t *rows, int count, RkStanding *standing)
{
    const RkScreen *screen = finder->search->screen;

    /* With short rows, keeping every low costs more than sweeping the few close calls twice. */
    if (!finder->answers && screen->kind <= RK_SCREEN_INT16 && screen->words <= 32)
        count = place(finder, rows, count, false, standing);
    place(finder, rows, count, true, standing);
}
