/*
 * packing.c: rows and centers in a screen's form.
 */
#include <math.h>

#include "core/search/screen.h"

RkPackedCenters rk_packed_centers(RkArena *arena, const RkScreen *screen, int count)
{
    const int padded = rk_round_up(count, RK_MAX_LANES);
    RkPackedCenters packed = {.precision = screen->precision,
                              .count = count,
                              .words = screen->words,
                              .stride = screen->stride,
                              .heads = RK_NEW(arena, RkCenterHead, padded),
                              .values =
                                  RK_NEW_ZERO(arena, uint32_t, (size_t)padded * screen->stride)};

    if (packed.precision == RK_INT8)
        packed.offsets = RK_NEW_ZERO(arena, uint32_t, padded * rk_offset_stride(&packed));
    for (int c = 0; c < padded; c++)
        packed.heads[c] = (RkCenterHead){.square = INFINITY};
    if (screen->kind == RK_SCREEN_SPARSE)
        packed.columns = RK_NEW_ZERO(
            arena, int16_t,
            (size_t)rk_column_stride(count, screen->space->kernels->lanes) * screen->space->dims);
    return packed;
}

static void cancel_bias(const int8_t *values, int words, int bias, uint32_t *offsets)
{
    offsets[0] = 0;
    for (int first = 0; first < words; first += RK_STRETCH) {
        int32_t low = 0, high = 0;

        for (int word = first; word < first + RK_STRETCH && word < words; word++, values += 4) {
            low -= bias * (values[0] + values[1]);
            high -= bias * (values[2] + values[3]);
        }
        offsets[0] += (uint32_t)(low + high);
        offsets[1 + first / RK_STRETCH] = (uint16_t)low | (uint32_t)high << 16;
    }
}

float rk_pack_center(const RkScreen *screen, const double *values, float *scratch,
                     RkPackedCenters *packed, int center)
{
    const RkKernels *kernels = screen->space->kernels;
    uint32_t *words = packed->values + (size_t)center * packed->stride;
    RkRowHead head;

    kernels->pack(values, &screen->frame, packed->precision, true, scratch, words, packed->stride,
                  &head);

    const float per_length = head.length > 0 ? 1 / head.length : 0;

    /*
     * kernels/pack.h derives the margins of the upper bound. A center too long to pack comes with
     * an infinite error, and gets no upper bound.
     */
    packed->heads[center] = (RkCenterHead){
        head.square, head.step * per_length,
        isinf(head.error) ? INFINITY : head.length * head.length * 0x1p-17F + 0x1p-58F,
        head.length};
    if (packed->precision == RK_INT8)
        cancel_bias((const int8_t *)words, packed->words, kernels->byte_bias,
                    packed->offsets + center * rk_offset_stride(packed));
    if (packed->columns) {
        const size_t stride = rk_column_stride(packed->count, kernels->lanes);
        int16_t *column = packed->columns + rk_column_position(center, kernels->lanes);

        for (int j = 0, dims = screen->space->dims; j < dims; j++)
            memcpy(column + j * stride, (const char *)words + sizeof *column * j, sizeof *column);
        /* A sparse row's head has the centers' error in it. */
        return 0;
    }

    /* The first is pack.h's bound for a float32 product. The 2^-20 is for the roundings here. */
    const float product_rounding =
        packed->precision == RK_FLOAT32 ? 1.01F * 0x1p-24F * (float)(packed->words + 2) : 0;

    return head.length > 0 ? (head.error * per_length + product_rounding) * (1 + 0x1p-20F) : 0;
}

static void pack_dense_tile(const RkScreen *screen, RkTile *tile, float *scratch, uint32_t *values)
{
    const size_t row_words = rk_packed_row_words(screen);

    for (int row = 0; row < tile->rows; row++, values += row_words)
        screen->space->kernels->pack(rk_tile_dense(tile, row), &screen->frame, screen->precision,
                                     false, scratch, values, screen->stride,
                                     (RkRowHead *)(values + screen->stride));
}

RkSparseRow rk_screen_pack_sparse(const RkScreen *screen, const RkRow *row, float *scratch,
                                  RkRowHead *head)
{
    const RkSpace *space = screen->space;
    const uint16_t *indices = row->indices ? row->indices : screen->all_columns;

    space->kernels->pack_sparse(row->values, indices, row->count, row->fill, space->dims,
                                space->scale ? screen->frame.scale : NULL, screen->scale, scratch,
                                head);
    return (RkSparseRow){(const int16_t *)scratch, indices, row->count};
}

/* No record is shorter than its packed row, but for two bytes of padding after each half. */
static void pack_sparse_tile(const RkScreen *screen, RkTile *tile, float *scratch, uint32_t *words)
{
    RkPackedSpan *spans = (RkPackedSpan *)words;
    uint32_t end = (uint32_t)tile->rows * sizeof *spans / sizeof *words;

    for (int row = 0; row < tile->rows; row++) {
        const RkSparseRow packed =
            rk_screen_pack_sparse(screen, rk_tile_row(tile, row), scratch, &spans[row].head);
        const uint32_t half = (uint32_t)(packed.count + 1) / 2;

        spans[row].start = end;
        spans[row].count = (uint16_t)packed.count;
        spans[row].indexed = packed.indices != screen->all_columns;
        memcpy(words + end, packed.values, sizeof *words * half);
        end += half;
        if (spans[row].indexed) {
            memcpy(words + end, packed.indices, sizeof(uint16_t) * packed.count);
            end += half;
        }
    }
}

void rk_screen_keep_packed(RkScreen *screen, RkArena *arena, const RkStore *store)
{
    const int threads = screen->pass->threads;

    if (screen->kind == RK_SCREEN_ORACLE)
        return;
    screen->is_packed = RK_NEW_ZERO(arena, bool, store->block_count);
    if (screen->kind == RK_SCREEN_SPARSE)
        screen->packed =
            rk_column_create_ragged(arena, store, sizeof(RkPackedSpan) + sizeof(uint32_t), threads);
    else
        screen->packed =
            rk_column_create(arena, store, sizeof(uint32_t) * rk_packed_row_words(screen), threads);
}

const uint32_t *rk_screen_packed_tile(const RkScreen *screen, RkTile *tile, float *scratch)
{
    if (screen->is_packed[tile->block])
        return rk_column_open(screen->packed, tile, RK_READ);

    uint32_t *words = rk_column_open(screen->packed, tile, RK_OVERWRITE);

    if (screen->kind == RK_SCREEN_SPARSE)
        pack_sparse_tile(screen, tile, scratch, words);
    else
        pack_dense_tile(screen, tile, scratch, words);
    rk_column_save(screen->packed, tile);
    screen->is_packed[tile->block] = true;
    return words;
}
