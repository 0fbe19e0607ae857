/*
 * batch.c: gathers a batch of rows, packed for the screen.
 */
#include "core/search/offload.h"

#include <assert.h>

RkFinder *rk_finder_open(RkSearch *search, RkTile *tile)
{
    RkFinder *finder = &search->finders[tile->thread];

    finder->tile = tile;
    finder->piece = NULL;
    finder->answers = search->screen->offload ? rk_offload_answers(search, tile) : NULL;
    return finder;
}

static const char *packed_row(const RkFinder *finder, int row)
{
    return (const char *)(finder->piece +
                          (finder->batch.sparse
                               ? ((const RkPackedSpan *)finder->piece)[row].start
                               : row * rk_packed_row_words(finder->search->screen)));
}

void rk_finder_expect(RkFinder *finder, int first, int last, int count)
{
    last = last < finder->tile->rows ? last : finder->tile->rows - 1;
    /* All of them are fetched, so that is done only if most are wanted. */
    if (!finder->piece || first >= last || 4 * count < last - first)
        return;
    finder->batch.ahead = packed_row(finder, first);
    finder->batch.ahead_end = packed_row(finder, last) + RK_ALIGNMENT;
}

static void point_at_sparse(RkFinder *finder)
{
    const RkPackedSpan *spans = (const RkPackedSpan *)finder->piece;

    for (int lane = 0; lane < RK_BATCH; lane++) {
        const RkPackedSpan *span = &spans[finder->rows[lane]];
        const uint32_t *values = finder->piece + span->start;

        finder->batch.heads[lane] = &span->head;
        finder->sparse[lane] =
            (RkSparseRow){(const int16_t *)values,
                          span->indexed ? (const uint16_t *)(values + (span->count + 1) / 2)
                                        : finder->search->screen->all_columns,
                          span->count};
    }
}

static void point_at_packed(RkFinder *finder)
{
    const RkScreen *screen = finder->search->screen;
    const uint32_t wanted = finder->batch.wanted;

    /* Not before now: where bounds rule out a whole tile, it need not be read from the file. */
    if (!finder->piece)
        finder->piece = rk_screen_packed_tile(screen, finder->tile, (float *)finder->scratch);
    RK_EACH_LANE (lane, ~wanted)
        finder->rows[lane] = finder->rows[__builtin_ctz(wanted)];
    if (finder->batch.sparse) {
        point_at_sparse(finder);
        return;
    }

    const uint32_t *piece = finder->piece;
    const size_t row_words = rk_packed_row_words(screen), stride = screen->stride;

    for (int lane = 0; lane < RK_BATCH; lane++) {
        const uint32_t *values = piece + finder->rows[lane] * row_words;

        finder->batch.values[lane] = values;
        finder->batch.heads[lane] = values + stride;
    }
}

static void pack_lane(RkFinder *finder, int lane)
{
    const RkScreen *screen = finder->search->screen;
    void *values = (void *)finder->batch.values[lane];

    if (finder->batch.sparse)
        finder->sparse[lane] =
            rk_screen_pack_sparse(screen, rk_tile_row(finder->tile, finder->rows[lane]), values,
                                  &finder->fresh_heads[lane]);
    else
        screen->space->kernels->pack(
            rk_tile_dense(finder->tile, finder->rows[lane]), &screen->frame, screen->precision,
            false, (float *)finder->scratch, values, screen->stride, &finder->fresh_heads[lane]);
}

void rk_finder_load(RkFinder *finder, uint32_t wanted)
{
    const RkScreen *screen = finder->search->screen;

    assert(wanted != 0);
    finder->batch.wanted = wanted;
    finder->batch.ahead_end = finder->batch.ahead;
    if (finder->answers) {
        finder->has_lower_bounds = false;
        rk_offload_note_batch(finder);
    } else if (screen->packed) {
        point_at_packed(finder);
    } else if (screen->kind != RK_SCREEN_ORACLE) {
        RK_EACH_LANE (lane, wanted)
            pack_lane(finder, (int)lane);
    }
}

void rk_finder_load_run(RkFinder *finder, int first, uint32_t wanted)
{
    for (int lane = 0; lane < RK_BATCH; lane++)
        finder->rows[lane] = (uint16_t)(first + lane);
    rk_finder_load(finder, wanted & rk_first_lanes(finder->tile->rows - first));
    rk_finder_expect(finder, first + RK_BATCH, first + 2 * RK_BATCH, __builtin_popcount(wanted));
}
