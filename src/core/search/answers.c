/*
 * answers.c: a shortlist of one is the leader, two go to the judge, and more to the CPU's screen.
 */
#include "core/search/answers.h"

#include "core/device/layout.h"

void rk_answers_sweep(RkFinder *finder)
{
    RkLeaders *leaders = &finder->leaders;

    leaders->close = 0;
    RK_EACH_LANE (lane, finder->batch.wanted) {
        const int32_t *shortlist = finder->answers[finder->rows[lane]].shortlist;

        leaders->center[lane] = shortlist[0];
        leaders->close |= (uint32_t)(shortlist[0] == RK_TOO_MANY || shortlist[1] != RK_NO_MORE)
                          << lane;
    }
    /* No lead is known, so a pass that has lost its devices searches every row. */
    for (int lane = 0; lane < RK_BATCH; lane++) {
        leaders->upper[lane] = INFINITY;
        leaders->lower[lane] = 0;
    }
}

void rk_answers_mark_within(RkFinder *finder, uint32_t lanes, const float *radii)
{
    uint32_t within = 0;

    RK_EACH_LANE (lane, lanes)
        within |= (uint32_t)(finder->answers[finder->rows[lane]].low <= radii[lane]) << lane;
    for (int center = 0, count = finder->search->count; center < count; center++)
        finder->lanes[center] = within;
}

/* Sweeps some lanes on the CPU. The only change is that, if resolving, they get their nearest. */
static void sweep_here(RkFinder *finder, uint32_t lanes, bool resolving)
{
    const RkAnswer *answers = finder->answers;
    const uint32_t wanted = finder->batch.wanted;
    RkLeaders leaders = finder->leaders;
    uint16_t rows[RK_BATCH];

    memcpy(rows, finder->rows, sizeof rows);
    finder->answers = NULL;
    rk_finder_load(finder, lanes);
    rk_finder_sweep(finder);
    if (resolving) {
        rk_finder_resolve(finder, lanes);
        RK_EACH_LANE (lane, lanes)
            leaders.center[lane] = finder->leaders.center[lane];
    }
    memcpy(finder->rows, rows, sizeof rows);
    finder->leaders = leaders;
    finder->batch.wanted = wanted;
    finder->answers = answers;
    finder->has_lower_bounds = lanes == wanted;
}

void rk_answers_resolve(RkFinder *finder, uint32_t lanes)
{
    uint32_t declined = 0;

    RK_EACH_LANE (lane, rk_finder_close_calls(finder) & lanes) {
        const int32_t *shortlist = finder->answers[finder->rows[lane]].shortlist;

        if (shortlist[0] == RK_TOO_MANY)
            declined |= 1U << lane;
        else
            finder->leaders.center[lane] =
                rk_finder_nearer(finder, (int)lane, shortlist[0], shortlist[1]);
    }
    if (declined)
        sweep_here(finder, declined, true);
}

void rk_answers_fill_lower_bounds(RkFinder *finder)
{
    if (!finder->has_lower_bounds)
        sweep_here(finder, finder->batch.wanted, false);
}
