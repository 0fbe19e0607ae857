/*
 * batch.c: gathers a batch of rows, packed for the screen.
 */
#include "core/search.h"

RkFinder *rk_finder_open(RkSearch *search, RkTile *tile)
{
    RkFinder *finder = &search->finders[tile->thread];

    finder->tile = tile;
    finder->heads = NULL;
    return finder;
}

/* Not before it is needed: where bounds rule out a whole tile, it need not be read from the file.
 */
static void open_packed(RkFinder *finder)
{
    if (finder->heads)
        return;

    void *piece = rk_column_open(finder->search->screen->packed, finder->tile, RK_READ);

    finder->heads = rk_packed_heads(piece);
    finder->values = rk_packed_values(piece, finder->tile->rows);
}

static void prefetch_words(const uint32_t *words, int count)
{
    for (int word = 0; word < count; word += RK_ALIGNMENT / sizeof *words)
        __builtin_prefetch(words + word);
}

void rk_finder_prefetch(RkFinder *finder, const uint16_t *rows, int count)
{
    const RkScreen *screen = finder->search->screen;

    /* The CPU follows longer rows by itself. */
    if (!screen->packed || screen->kind == RK_SCREEN_SPARSE || screen->stride > 64 || count <= 0)
        return;
    open_packed(finder);
    for (int i = 0; i < count && i < RK_BATCH; i++) {
        __builtin_prefetch(finder->heads + rows[i]);
        prefetch_words(finder->values + (size_t)rows[i] * screen->stride, screen->stride);
    }
}

static void point_at_sparse(RkFinder *finder, int lane)
{
    const RkPackedSpan span = ((const RkPackedSpan *)finder->values)[finder->rows[lane]];
    const uint32_t *values = finder->values + span.start;

    prefetch_words(values, span.count < 128 ? span.count : 128);
    finder->sparse[lane] =
        (RkSparseRow){(const int16_t *)values,
                      span.indexed ? (const uint16_t *)(values + (span.count + 1) / 2)
                                   : finder->search->screen->all_columns,
                      span.count};
}

static void point_at_packed(RkFinder *finder)
{
    const uint32_t wanted = finder->batch.wanted;

    open_packed(finder);
    RK_EACH_LANE (lane, ~wanted)
        finder->rows[lane] = finder->rows[__builtin_ctz(wanted)];

    const RkRowHead *heads = finder->heads;
    const uint32_t *values = finder->values;
    const uint32_t stride = finder->batch.sparse ? 0 : (uint32_t)finder->search->screen->stride;

    for (int lane = 0; lane < RK_BATCH; lane++) {
        finder->batch.heads[lane] = heads + finder->rows[lane];
        finder->batch.values[lane] = values + (size_t)(finder->rows[lane] * stride);
    }
    if (finder->batch.sparse)
        RK_EACH_LANE (lane, wanted)
            point_at_sparse(finder, (int)lane);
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

    finder->batch.wanted = wanted;
    if (screen->packed)
        point_at_packed(finder);
    else if (screen->kind != RK_SCREEN_ORACLE)
        RK_EACH_LANE (lane, wanted)
            pack_lane(finder, (int)lane);
}

void rk_finder_load_run(RkFinder *finder, int first, uint32_t wanted)
{
    for (int lane = 0; lane < RK_BATCH; lane++)
        finder->rows[lane] = (uint16_t)(first + lane);
    rk_finder_load(finder, wanted & rk_first_lanes(finder->tile->rows - first));
}
