/*
 * search.c: a search's packed centers and its threads' scratch.
 */
#include "core/search.h"

static int column_stride(const RkSearch *search)
{
    return rk_round_up(search->count, search->space->kernels->lanes);
}

void rk_search_repack(RkSearch *search, int center, int thread)
{
    const RkScreen *screen = search->screen;
    const RkKernels *kernels = search->space->kernels;
    RkPackedCenters *packed = &search->packed;
    RkRowHead head;

    if (screen->kind == RK_SCREEN_ORACLE)
        return;

    uint32_t *values = packed->values + (size_t)center * packed->stride;

    kernels->pack(rk_search_center(search, center), &screen->frame, packed->precision, true,
                  (float *)search->finders[thread].scratch, values, packed->stride, &head);

    const float per_length = head.length > 0 ? 1 / head.length : 0;

    /* A center too long to pack comes with an infinite error, and gets no upper bound. */
    packed->heads[center] = (RkCenterHead){
        head.square, head.step * per_length,
        isinf(head.error) ? INFINITY : head.length * head.length * 0x1p-17F + 0x1p-58F,
        head.length};
    search->relative_errors[center] = head.length > 0 ? head.error * per_length : 0;
    if (packed->precision == RK_INT8) {
        int32_t total = 0;

        for (int j = 0; j < 4 * packed->stride; j++)
            total += ((const int8_t *)values)[j];
        packed->offsets[center] = -kernels->byte_bias * total;
    }
    if (packed->columns) {
        const size_t stride = column_stride(search);

        for (int j = 0; j < packed->words; j++)
            memcpy(&packed->columns[j * stride + center], &values[j], sizeof(float));
    }
}

void rk_search_ready(RkSearch *search)
{
    float worst = 0;

    if (search->screen->kind == RK_SCREEN_ORACLE)
        return;
    for (int c = 0; c < search->count; c++)
        worst = search->relative_errors[c] > worst ? search->relative_errors[c] : worst;
    /* The rounding of a float product. A sparse row's head has its own, by its number of terms. */
    if (search->screen->kind == RK_SCREEN_FLOAT32)
        worst += 1.01F * 0x1p-24F * (float)(search->packed.words + 2);
    search->packed.relative_error = worst * (1 + 0x1p-20F);
}

static void init_finder(RkFinder *finder, RkArena *arena, RkSearch *search)
{
    const RkScreen *screen = search->screen;
    const int padded = rk_round_up(search->count, RK_MAX_LANES);
    const int pair_room = search->most_pairs + RK_MAX_LANES;

    finder->search = search;
    finder->candidates = RK_NEW(arena, RkCandidate, padded + pair_room);
    if (screen->kind == RK_SCREEN_ORACLE) {
        for (int c = 0; c < search->count; c++)
            finder->candidates[c] = (RkCandidate){(uint32_t)c, UINT32_MAX};
        finder->candidate_count = search->count;
        return;
    }
    finder->lows = RK_NEW_ZERO(arena, float, (size_t)RK_BATCH *padded);
    finder->lanes = RK_NEW(arena, uint32_t, padded);
    finder->pairs = RK_NEW(arena, RkPair, pair_room);
    finder->pair_lows = RK_NEW(arena, float, 2 * pair_room);
    finder->pair_highs = finder->pair_lows + pair_room;
    finder->scratch =
        RK_NEW(arena, uint32_t,
               (size_t)RK_BATCH * (screen->kind == RK_SCREEN_SPARSE ? padded : screen->stride) +
                   search->space->stride + RK_MAX_LANES);
    if (screen->packed)
        return;
    finder->fresh_values = RK_NEW_ZERO(arena, uint32_t, (size_t)RK_BATCH * screen->stride);
    finder->batch.sparse = screen->kind == RK_SCREEN_SPARSE ? finder->sparse : NULL;
    for (int lane = 0; lane < RK_BATCH; lane++) {
        finder->batch.heads[lane] = &finder->fresh_heads[lane];
        finder->batch.values[lane] = finder->fresh_values + (size_t)lane * screen->stride;
    }
}

static void allocate_packed(RkSearch *search, RkArena *arena)
{
    const RkScreen *screen = search->screen;
    const int padded = rk_round_up(search->count, RK_MAX_LANES);

    search->packed =
        (RkPackedCenters){.precision = screen->precision,
                          .count = search->count,
                          .words = screen->words,
                          .stride = screen->stride,
                          .heads = RK_NEW(arena, RkCenterHead, padded),
                          .values = RK_NEW_ZERO(arena, uint32_t, (size_t)padded * screen->stride),
                          .offsets = RK_NEW_ZERO(arena, int32_t, padded)};
    for (int c = search->count; c < padded; c++)
        search->packed.heads[c] = (RkCenterHead){.square = INFINITY};
    search->relative_errors = RK_NEW(arena, float, search->count);
    if (screen->kind != RK_SCREEN_SPARSE)
        return;
    search->packed.columns =
        RK_NEW_ZERO(arena, float, (size_t)column_stride(search) * screen->words);
    search->all_columns = RK_NEW(arena, uint16_t, screen->words);
    for (int j = 0; j < screen->words; j++)
        search->all_columns[j] = (uint16_t)j;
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

        search->most_pairs = RK_BATCH + count + (int)(RK_BATCH * fmin(per_row, count));
        allocate_packed(search, arena);
    }
    for (int i = 0; i < threads; i++)
        init_finder(&search->finders[i], arena, search);
    rk_pass_each(screen->pass, count, 50 + screen->space->stride, repack, search);
    rk_search_ready(search);
    return search;
}
