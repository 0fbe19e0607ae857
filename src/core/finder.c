/*
 * finder.c: takes batches of rows through the screen, and close calls to the judge.
 */
#include "core/search.h"

RkFinder *rk_finder_open(RkSearch *search, RkTile *tile)
{
    RkFinder *finder = &search->finders[tile->thread];

    finder->tile = tile;
    finder->heads = NULL;
    return finder;
}

static void point_at_packed(RkFinder *finder)
{
    const RkScreen *screen = finder->search->screen;
    const uint32_t wanted = finder->batch.wanted;

    /* Not before now: where bounds rule out a whole tile, it need not be read from the file. */
    if (!finder->heads) {
        void *piece = rk_column_open(screen->packed, finder->tile, RK_READ);

        finder->heads = rk_packed_heads(piece);
        finder->values = rk_packed_values(piece, finder->tile->rows);
    }
    RK_EACH_LANE (lane, ~wanted)
        finder->rows[lane] = finder->rows[__builtin_ctz(wanted)];

    const RkRowHead *heads = finder->heads;
    const uint32_t *values = finder->values;
    const uint32_t stride = (uint32_t)screen->stride;

    for (int lane = 0; lane < RK_BATCH; lane++) {
        finder->batch.heads[lane] = heads + finder->rows[lane];
        finder->batch.values[lane] = values + (size_t)(finder->rows[lane] * stride);
    }
}

static void pack_lane(RkFinder *finder, int lane)
{
    const RkScreen *screen = finder->search->screen;
    const RkSpace *space = screen->space;
    uint32_t *values = finder->fresh_values + (size_t)lane * screen->stride;

    if (screen->kind != RK_SCREEN_SPARSE) {
        space->kernels->pack(rk_tile_dense(finder->tile, finder->rows[lane]), &screen->frame,
                             screen->precision, false, (float *)finder->scratch, values,
                             screen->stride, &finder->fresh_heads[lane]);
        return;
    }

    const RkRow *row = rk_tile_row(finder->tile, finder->rows[lane]);
    const uint16_t *indices = row->indices ? row->indices : finder->search->all_columns;

    space->kernels->pack_sparse(row->values, indices, row->count, row->fill, space->dims,
                                space->scale ? screen->frame.scale : NULL, screen->scale,
                                (float *)values, &finder->fresh_heads[lane]);
    finder->sparse[lane] = (RkSparseRow){(const float *)values, indices, row->count};
}

void rk_finder_load(RkFinder *finder, uint32_t wanted)
{
    const RkScreen *screen = finder->search->screen;

    finder->batch.wanted = wanted;
    if (screen->packed) {
        point_at_packed(finder);
    } else if (screen->kind != RK_SCREEN_ORACLE) {
        RK_EACH_LANE (lane, wanted)
            rk_tile_prefetch(finder->tile, finder->rows[lane]);
        RK_EACH_LANE (lane, wanted)
            pack_lane(finder, (int)lane);
    }
}

void rk_finder_load_run(RkFinder *finder, int first, uint32_t wanted)
{
    for (int lane = 0; lane < RK_BATCH; lane++)
        finder->rows[lane] = (uint16_t)(first + lane);
    rk_finder_load(finder, wanted & rk_first_lanes(finder->tile->rows - first));
}

static void sweep(RkFinder *finder, float *lows)
{
    const RkSearch *search = finder->search;

    if (search->screen->kind == RK_SCREEN_ORACLE) {
        memset(&finder->leaders, 0, sizeof finder->leaders);
        return;
    }
    rk_member_poll(finder->tile->member);
    search->space->kernels->sweep(&search->packed, &finder->batch, finder->scratch, lows,
                                  &finder->leaders);
}

void rk_finder_sweep(RkFinder *finder)
{
    sweep(finder, finder->lows);
}

void rk_finder_shortlist(RkFinder *finder, uint32_t lanes, const float *reach)
{
    const RkSearch *search = finder->search;
    float cutoffs[RK_BATCH] = {0};
    int count = 0;

    if (search->screen->kind == RK_SCREEN_ORACLE)
        return;
    RK_EACH_LANE (lane, lanes)
        cutoffs[lane] = reach[lane] * reach[lane];
    search->space->kernels->lows_within(finder->lows, search->count, cutoffs, finder->lanes);
    for (int center = 0; center < search->count; center++) {
        finder->candidates[count] = (RkCandidate){(uint32_t)center, finder->lanes[center] & lanes};
        count += finder->candidates[count].lanes != 0;
    }
    finder->candidate_count = count;
}

int rk_finder_judge(RkFinder *finder, int lane, int except, double *square)
{
    const RkSearch *search = finder->search;
    const double *row = rk_tile_dense(finder->tile, finder->rows[lane]);
    const int32_t *ranks = search->ranks;
    double least = INFINITY;
    int best = -1;

    if (finder->candidate_count > 256)
        rk_member_poll(finder->tile->member);
    for (int i = 0; i < finder->candidate_count; i++) {
        const int center = (int)finder->candidates[i].center;

        if (!(finder->candidates[i].lanes >> lane & 1) || center == except)
            continue;

        const double found = rk_judge(search->space, row, rk_search_center(search, center));

        if (found == least && best >= 0) {
            best = (ranks ? ranks[center] < ranks[best] : center < best) ? center : best;
        } else {
            best = found <= least ? center : best;
            least = found < least ? found : least;
        }
    }
    *square = least;
    return best;
}

static void settle(RkFinder *finder, uint32_t lanes)
{
    RK_EACH_LANE (lane, lanes)
        rk_tile_prefetch(finder->tile, finder->rows[lane]);
    RK_EACH_LANE (lane, lanes) {
        double square;

        finder->leaders.center[lane] = rk_finder_judge(finder, (int)lane, -1, &square);
        finder->leaders.upper[lane] = rk_search_at_least(finder->search, square);
        finder->leaders.lower[lane] = 0;
    }
}

static uint32_t close_calls(const RkFinder *finder)
{
    uint32_t lanes = 0;

    RK_EACH_LANE (lane, finder->batch.wanted)
        lanes |= (uint32_t)(finder->leaders.upper[lane] >= finder->leaders.lower[lane]) << lane;
    return lanes;
}

void rk_finder_nearest(RkFinder *finder)
{
    rk_finder_sweep(finder);

    const uint32_t close = close_calls(finder);

    if (!close)
        return;
    rk_finder_shortlist(finder, close, finder->leaders.upper);
    settle(finder, close);
}

void rk_finder_bound_pairs(RkFinder *finder, int first, int end)
{
    finder->search->space->kernels->pairs(&finder->search->packed, &finder->batch,
                                          finder->pairs + first, end - first,
                                          finder->pair_lows + first, finder->pair_highs + first);
}

void rk_finder_nearest_pair(RkFinder *finder, int count)
{
    const RkPair *pairs = finder->pairs;
    float cutoffs[RK_BATCH];
    uint32_t once = 0, twice = 0;
    int kept = 0;

    for (int lane = 0; lane < RK_BATCH; lane++)
        cutoffs[lane] = INFINITY;
    for (int i = 0; i < count; i++) {
        float *cutoff = &cutoffs[pairs[i].lane];

        *cutoff = finder->pair_highs[i] < *cutoff ? finder->pair_highs[i] : *cutoff;
    }
    for (int i = 0; i < count; i++) {
        finder->candidates[kept] = (RkCandidate){pairs[i].center, 1U << pairs[i].lane};
        kept += finder->pair_lows[i] <= cutoffs[pairs[i].lane];
    }
    finder->candidate_count = kept;
    for (const RkCandidate *one = finder->candidates; one < finder->candidates + kept; one++) {
        const int lane = __builtin_ctz(one->lanes);

        twice |= once & one->lanes;
        once |= one->lanes;
        finder->leaders.center[lane] = (int32_t)one->center;
        finder->leaders.upper[lane] = sqrtf(cutoffs[lane]) * (1 + 0x1p-21F);
    }
    settle(finder, twice);
}

/* Places the rows whose leader is sure, or all if settling, and lists the others in their stead. */
static inline int place(RkFinder *finder, uint16_t *rows, int count, bool settling,
                        RkStanding *shared)
{
    const RkLeaders *leaders = &finder->leaders;
    RkStanding standing = *shared;
    int unsure = 0;

    for (int first = 0; first < count; first += RK_BATCH) {
        const int lanes = count - first < RK_BATCH ? count - first : RK_BATCH;

        memcpy(finder->rows, rows + first, sizeof finder->rows);
        rk_finder_load(finder, rk_first_lanes(lanes));
        if (settling)
            rk_finder_nearest(finder);
        else
            sweep(finder, NULL);
        for (int lane = 0; lane < lanes; lane++) {
            const int row = finder->rows[lane];

            if (settling || leaders->upper[lane] < leaders->lower[lane]) {
                rk_standing_set(&standing, row, leaders->center[lane], leaders->upper[lane]);
                standing.lowers[row] = leaders->lower[lane];
            } else {
                rows[unsure++] = (uint16_t)row;
            }
        }
    }
    shared->moved = standing.moved;
    return unsure;
}

void rk_finder_place(RkFinder *finder, uint16_t *rows, int count, RkStanding *standing)
{
    const RkScreen *screen = finder->search->screen;

    /* With short rows, keeping every low costs more than sweeping the few close calls twice. */
    if (screen->kind <= RK_SCREEN_INT16 && screen->words <= 32)
        count = place(finder, rows, count, false, standing);
    place(finder, rows, count, true, standing);
}
