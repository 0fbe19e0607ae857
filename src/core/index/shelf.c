/*
 * shelf.c: puts centers on a shelf as levels, and scans them.
 */
#include "core/index/shelf.h"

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

RkShelf rk_shelf(RkArena *arena, const RkSpace *space)
{
    /* A block should fit the second cache. */
    const int width = rk_round_up(1 + 400000 / space->dims, RK_PEAK_RUN);

    return (RkShelf){.arena = arena,
                     .space = space,
                     .levels = make_levels(arena),
                     .width = width < RK_SHELF_WIDTH ? width : RK_SHELF_WIDTH};
}

/* An odd number of blocks, so that the columns of one do not crowd into a few sets of a cache. */
static void add_slab(RkShelf *shelf)
{
    const size_t column_bytes = shelf->width / 2, block_bytes = column_bytes * shelf->space->dims;
    const int most = (int)(2 * RK_HUGE_PAGE / block_bytes);
    const int blocks = (shelf->block_count < most ? shelf->block_count : most) | 1;
    uint8_t *slab = rk_alloc_zero(shelf->arena, block_bytes * blocks);

    while (shelf->block_count + blocks > shelf->block_capacity)
        RK_GROW(shelf->arena, shelf->blocks, shelf->block_capacity);
    for (int i = 0; i < blocks; i++)
        shelf->blocks[shelf->block_count++] =
            (RkShelfBlock){slab + column_bytes * i, (int)column_bytes * blocks};
}

void rk_shelf_put(RkShelf *shelf, int slot, const double *center)
{
    if (slot == shelf->block_count * shelf->width)
        add_slab(shelf);

    const bool is_blank = slot == shelf->slots;
    const RkShelfBlock block = shelf->blocks[slot / shelf->width];
    const int at = slot % shelf->width, shift = at / 32 % 2 * 4;
    const uint8_t *restrict of_grade = shelf->levels->of_grade;
    uint8_t *restrict bytes = block.levels + (at / 64 * 32 + at % 32);

    shelf->slots += is_blank;
    if (is_blank && !center)
        return;
    for (int j = 0, dims = shelf->space->dims; j < dims; j++, bytes += block.pitch) {
        const int level =
            center ? of_grade[(int)(center[j] * RK_GRADES + (RK_GRADES + 1 - 1e-6))] : 0;

        if (level != 0 || !is_blank)
            *bytes = (uint8_t)((*bytes & 0xf0 >> shift) | level << shift);
    }
}

void rk_shelf_empty(RkShelf *shelf)
{
    for (int block = 0; block < rk_shelf_blocks(shelf); block++) {
        const int used = shelf->slots - block * shelf->width;

        for (size_t j = 0; j < (size_t)shelf->space->dims; j++)
            memset(shelf->blocks[block].levels + j * shelf->blocks[block].pitch, 0,
                   rk_round_up(used < shelf->width ? used : shelf->width, 64) / 2);
    }
    shelf->slots = 0;
}

int rk_shelf_scan(const RkShelf *shelf, int block, const RkPeaks *peaks, RkPeakTest test,
                  RkPeakHit *hits)
{
    const int left = shelf->slots - block * shelf->width;

    return shelf->space->kernels->peak_hits(shelf->blocks[block].levels, shelf->blocks[block].pitch,
                                            left < shelf->width ? left : shelf->width, peaks->peaks,
                                            test.count, shelf->levels->tables + RK_WEIGHT_SCALE,
                                            test.floor, hits);
}

void rk_shelf_fetch(const RkShelf *shelf, int block, const RkPeaks *peaks, int count)
{
    for (int i = 0; block < shelf->block_count && i < count; i++) {
        const uint8_t *column = shelf->blocks[block].levels +
                                (size_t)peaks->peaks[i].column * shelf->blocks[block].pitch;

        for (int at = 0; at < shelf->width / 2; at += RK_ALIGNMENT)
            __builtin_prefetch(column + at, 0, 2);
    }
}
