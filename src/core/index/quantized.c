/*
 * quantized.c: stores centers' values as levels of four bits, and scans them.
 */
#include "core/index/quantized.h"

#include <assert.h>

/* Level i is above edges[i] and up to edges[i + 1], in hundredths. Few peaks are negative. */
static const int edges[17] = {-101, -30, -10, 0, 4, 8, 13, 18, 24, 30, 37, 45, 53, 62, 72, 85, 101};
/* A level is stored XORed with that of 0, so that a sparse center has few bits to set. */
#define LEVEL_OF_ZERO 2

static RkLevels *make_levels(RkArena *arena)
{
    RkLevels *levels = RK_NEW(arena, RkLevels, 1);

    for (int grade = -RK_GRADES, level = 0; grade <= RK_GRADES; grade++) {
        level += grade > edges[level + 1];
        levels->of_grade[RK_GRADES + grade] = (uint8_t)(level ^ LEVEL_OF_ZERO);
    }
    /* The largest product of a value that rounds to the weight with one in the level. */
    for (int weight = -RK_WEIGHT_SCALE; weight <= RK_WEIGHT_SCALE; weight++) {
        for (int level = 0; level < 16; level++) {
            const double low = edges[level], high = edges[level + 1];
            const double most = fmax(weight * low + fabs(low) / 2, weight * high + fabs(high) / 2);

            levels->tables[RK_WEIGHT_SCALE + weight][level ^ LEVEL_OF_ZERO] =
                (uint8_t)ceil(fmax(most, 0) * RK_SCORE_SCALE / (RK_WEIGHT_SCALE * RK_GRADES));
        }
    }
    return levels;
}

RkQuantizedColumns rk_quantized(RkArena *arena, const RkSpace *space)
{
    /* A block should fit the second cache. */
    const int width = rk_round_up(1 + 400000 / space->dims, RK_PEAK_RUN);

    return (RkQuantizedColumns){.arena = arena,
                                .space = space,
                                .levels = make_levels(arena),
                                .width = width < RK_QUANTIZED_WIDTH ? width : RK_QUANTIZED_WIDTH};
}

/* An odd number of blocks, so that the columns of one do not crowd into a few sets of a cache. */
static void add_slab(RkQuantizedColumns *quantized)
{
    const size_t column_bytes = quantized->width / 2,
                 block_bytes = column_bytes * quantized->space->dims;
    const int most = (int)(2 * RK_HUGE_PAGE / block_bytes);
    const int blocks = (quantized->block_count < most ? quantized->block_count : most) | 1;
    uint8_t *slab = rk_alloc_zero(quantized->arena, block_bytes * blocks);

    while (quantized->block_count + blocks > quantized->block_capacity)
        RK_GROW(quantized->arena, quantized->blocks, quantized->block_capacity);
    for (int i = 0; i < blocks; i++)
        quantized->blocks[quantized->block_count++] =
            (RkQuantizedBlock){slab + column_bytes * i, (int)column_bytes * blocks};
}

void rk_quantized_put(RkQuantizedColumns *quantized, int slot, const double *center)
{
    assert(slot >= 0 && slot <= quantized->slots);
    if (slot == quantized->block_count * quantized->width)
        add_slab(quantized);

    const bool is_blank = slot == quantized->slots;
    const RkQuantizedBlock block = quantized->blocks[slot / quantized->width];
    const int at = slot % quantized->width, shift = at / 32 % 2 * 4;
    const uint8_t *restrict of_grade = quantized->levels->of_grade;
    uint8_t *restrict bytes = block.levels + (at / 64 * 32 + at % 32);

    quantized->slots += is_blank;
    if (is_blank && !center)
        return;
    for (int j = 0, dims = quantized->space->dims; j < dims; j++, bytes += block.pitch) {
        /* Rounded up, but for 1e-6 that keeps 0 and 1 in their grades: see rk_peaks_test_with. */
        const int level =
            center ? of_grade[(int)(center[j] * RK_GRADES + (RK_GRADES + 1 - 1e-6))] : 0;

        if (level != 0 || !is_blank)
            *bytes = (uint8_t)((*bytes & 0xf0 >> shift) | level << shift);
    }
}

void rk_quantized_empty(RkQuantizedColumns *quantized)
{
    for (int block = 0; block < rk_quantized_blocks(quantized); block++) {
        const int used = quantized->slots - block * quantized->width;

        for (size_t j = 0; j < (size_t)quantized->space->dims; j++)
            memset(quantized->blocks[block].levels + j * quantized->blocks[block].pitch, 0,
                   rk_round_up(used < quantized->width ? used : quantized->width, 64) / 2);
    }
    quantized->slots = 0;
}

int rk_quantized_scan(const RkQuantizedColumns *quantized, int block, const RkPeaks *peaks,
                      RkPeakTest test, RkPeakHit *hits)
{
    const int left = quantized->slots - block * quantized->width;

    return quantized->space->kernels->peak_hits(
        quantized->blocks[block].levels, quantized->blocks[block].pitch,
        left < quantized->width ? left : quantized->width, peaks->peaks, test.count,
        quantized->levels->tables + RK_WEIGHT_SCALE, test.floor, hits);
}

void rk_quantized_fetch(const RkQuantizedColumns *quantized, int block, const RkPeaks *peaks,
                        int count)
{
    for (int i = 0; block < quantized->block_count && i < count; i++) {
        const uint8_t *column = quantized->blocks[block].levels +
                                (size_t)peaks->peaks[i].column * quantized->blocks[block].pitch;

        for (int at = 0; at < quantized->width / 2; at += RK_ALIGNMENT)
            __builtin_prefetch(column + at, 0, 2);
    }
}
