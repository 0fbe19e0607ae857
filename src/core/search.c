/*
 * search.c: a search's packed centers and its threads' scratch.
 */
#include "core/search.h"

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
        const size_t stride = rk_column_stride(search->count, kernels->lanes);
        int16_t *column = packed->columns + rk_column_position(center, kernels->lanes);

        for (int j = 0; j < search->space->dims; j++)
            memcpy(column + j * stride, (const char *)values + sizeof *column * j, sizeof *column);
    }
}

void rk_search_ready(RkSearch *search)
{
    float worst = 0;

    /* A sparse row's head has the centers' error in it. */
    if (search->screen->kind == RK_SCREEN_ORACLE || search->screen->kind == RK_SCREEN_SPARSE)
        return;
    for (int c = 0; c < search->count; c++)
        worst = search->relative_errors[c] > worst ? search->relative_errors[c] : worst;
    /* The rounding of a float product. */
    if (search->screen->kind == RK_SCREEN_FLOAT32)
        worst += 1.01F * 0x1p-24F * (float)(search->packed.words + 2);
    search->packed.relative_error = worst * (1 + 0x1p-20F);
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
    finder->lows = RK_NEW_ZERO(arena, float, (size_t)RK_BATCH *padded);
    finder->candidates = RK_NEW(arena, RkCandidate, pair_room);
    finder->pairs = RK_NEW(arena, RkPair, pair_room);
    finder->pair_lows = RK_NEW_ZERO(arena, float, 2 * pair_room);
    finder->pair_highs = finder->pair_lows + pair_room;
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
    if (screen->kind == RK_SCREEN_SPARSE)
        search->packed.columns =
            RK_NEW_ZERO(arena, int16_t,
                        (size_t)rk_column_stride(search->count, search->space->kernels->lanes) *
                            search->space->dims);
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
        allocate_packed(search, arena);
    }
    for (int i = 0; i < threads; i++)
        init_finder(&search->finders[i], arena, search);
    rk_pass_each(screen->pass, count, 50 + screen->space->stride, repack, search);
    rk_search_ready(search);
    return search;
}
