/*
 * search.c: a search's packed centers and its threads' scratch.
 */
#include "core/search/offload.h"

#include <assert.h>

void rk_search_repack(RkSearch *search, int center, int thread)
{
    assert(center >= 0 && center < search->count);
    if (search->screen->kind != RK_SCREEN_ORACLE)
        search->relative_errors[center] =
            rk_pack_center(search->screen, rk_search_center(search, center),
                           (float *)search->finders[thread].scratch, &search->packed, center);
}

void rk_search_ready(RkSearch *search)
{
    float worst = 0;

    for (int c = 0; search->relative_errors && c < search->count; c++)
        worst = search->relative_errors[c] > worst ? search->relative_errors[c] : worst;
    search->packed.relative_error = worst;
    search->moved = true;
    if (search->screen->offloads_all)
        rk_offload_search(search);
}

static void init_finder(RkFinder *finder, RkArena *arena, RkSearch *search)
{
    const RkScreen *screen = search->screen;
    const bool sparse = screen->kind == RK_SCREEN_SPARSE;
    const int padded = rk_round_up(search->count, RK_BATCH);
    const int pair_room = search->most_pairs + 2 * RK_BATCH;

    finder->search = search;
    finder->lanes = RK_NEW_ZERO(arena, uint32_t, padded);
    if (screen->kind == RK_SCREEN_ORACLE)
        return;
    finder->lower_bounds = RK_NEW_ZERO(arena, float, (size_t)RK_BATCH * padded);
    finder->candidates = RK_NEW(arena, RkCandidate, pair_room);
    finder->pairs = RK_NEW(arena, RkPair, pair_room);
    finder->pair_lower_bounds = RK_NEW_ZERO(arena, float, 2 * pair_room);
    finder->pair_upper_bounds = finder->pair_lower_bounds + pair_room;
    finder->scratch = RK_NEW(arena, uint32_t,
                             (size_t)RK_BATCH * (sparse ? padded : screen->stride) +
                                 search->space->stride + RK_MAX_LANES);
    finder->batch.sparse = sparse ? finder->sparse : NULL;
    if (screen->packed)
        return;

    /* A sparse row is packed in place, from floats. */
    const size_t words = sparse ? search->space->stride + RK_MAX_LANES : screen->stride;

    finder->fresh_values = RK_NEW_ZERO(arena, uint32_t, RK_BATCH * words);
    for (int lane = 0; lane < RK_BATCH; lane++) {
        finder->batch.heads[lane] = &finder->fresh_heads[lane];
        finder->batch.values[lane] = finder->fresh_values + lane * words;
    }
}

static void repack(int center, int thread, void *search)
{
    rk_search_repack(search, center, thread);
}

RkSearch *rk_search_create(RkArena *arena, const RkScreen *screen, const double *centers, int count)
{
    RkSearch *search = RK_NEW(arena, RkSearch, 1);
    const int threads = screen->pass->threads;

    *search = (RkSearch){.screen = screen,
                         .space = screen->space,
                         .count = count,
                         .centers = centers,
                         .finders = RK_NEW_ZERO(arena, RkFinder, threads)};
    if (screen->kind != RK_SCREEN_ORACLE) {
        double per_row = rk_sweep_cycles(screen, count) / rk_pair_cycles(screen);

        search->most_pairs = 4 * RK_BATCH + count + (int)(RK_BATCH * fmin(per_row, count));
        search->packed = rk_packed_centers(arena, screen, count);
        search->relative_errors = RK_NEW(arena, float, count);
    }
    for (int i = 0; i < threads; i++)
        init_finder(&search->finders[i], arena, search);
    rk_pass_each(screen->pass, count, 50 + screen->space->stride, repack, search);
    rk_search_ready(search);
    return search;
}
