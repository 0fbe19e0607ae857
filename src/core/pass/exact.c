/*
 * exact.c: exact sums of single numbers.
 */
#include "core/pass/exact.h"

#include <assert.h>

static void extend(RkExact *sum, int first, int end)
{
    if (sum->first == sum->end)
        sum->first = sum->end = first;
    while (sum->first > first)
        sum->limbs[--sum->first] = 0;
    while (sum->end < end)
        sum->limbs[sum->end++] = 0;
}

void rk_exact_add(RkExact *sum, double term)
{
    uint64_t bits;

    assert(isfinite(term));
    if (term == 0)
        return;
    memcpy(&bits, &term, sizeof bits);

    const int exponent = (int)(bits >> 52 & 0x7ff), position = exponent ? exponent - 1 : 0;
    const uint64_t mantissa = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)(exponent > 0) << 52;
    const int limb = position / RK_LIMB_BITS, shift = position % RK_LIMB_BITS;
    const uint64_t upper = mantissa >> (RK_LIMB_BITS - shift);
    const int64_t sign = term < 0 ? -1 : 1;

    if (limb < sum->first || limb + 3 > sum->end)
        extend(sum, limb, limb + 3);
    sum->limbs[limb] += sign * (uint32_t)(mantissa << shift);
    sum->limbs[limb + 1] += sign * (uint32_t)upper;
    sum->limbs[limb + 2] += sign * (int64_t)(upper >> RK_LIMB_BITS);
}

void rk_limbs_merge(RkLimbs target, RkLimbs source)
{
    const size_t values = (size_t)source.count * source.stride;
    const int64_t *restrict theirs = source.sums;
    int64_t *restrict ours = target.sums + (ptrdiff_t)(source.first - target.first) * target.stride;

    assert(source.count == 0 || (source.stride == target.stride && source.first >= target.first &&
                                 source.first + source.count <= target.first + target.count));
    for (size_t i = 0; i < values; i++)
        ours[i] += theirs[i];
}

void rk_exact_merge_limbs(RkExact *sum, RkLimbs column)
{
    if (column.count == 0)
        return;
    extend(sum, column.first, column.first + column.count);
    rk_limbs_merge(rk_exact_limbs(sum), column);
}

void rk_exact_merge(RkExact *sum, const RkExact *other)
{
    rk_exact_merge_limbs(sum, rk_exact_limbs(other));
}

RkWide rk_exact_value(const RkKernels *kernels, const RkExact *sum)
{
    int64_t columns[RK_ALL_LIMBS][RK_DOUBLE_LANES];

    for (int i = sum->first; i < sum->end; i++)
        for (int lane = 0; lane < RK_DOUBLE_LANES; lane++)
            columns[i][lane] = sum->limbs[i];
    return kernels->round_limbs(
        (RkLimbs){columns[sum->first], sum->first, sum->end - sum->first, RK_DOUBLE_LANES});
}
