/*
 * sums.c: widening sums, and their one form as bytes: digits from -2^31 to 2^31.
 */
#include "core/shard/sums.h"

#include <float.h>

/* Above the cost of 2^53 rows, and low enough that any sum that is read stays finite. */
#define END_OF_LIMBS 60

static void widen(RkArena *arena, RkLimbs *sums, int first, int end)
{
    RkLimbs wider = rk_limbs_spanning(*sums, first, end);

    if (wider.count == sums->count)
        return;
    wider.sums = RK_NEW_ZERO(arena, int64_t, (size_t)wider.count * wider.stride);
    if (sums->count > 0) {
        rk_limbs_merge(wider, *sums);
        rk_free(sums->sums);
    }
    *sums = wider;
}

static bool is_zero(const int64_t *limb, int stride)
{
    for (int j = 0; j < stride; j++)
        if (limb[j] != 0)
            return false;
    return true;
}

static RkLimbs trim(RkLimbs sums)
{
    while (sums.count > 0 &&
           is_zero(sums.sums + (size_t)(sums.count - 1) * sums.stride, sums.stride))
        sums.count--;
    for (; sums.count > 0 && is_zero(sums.sums, sums.stride); sums.count--) {
        sums.sums += sums.stride;
        sums.first++;
    }
    return sums;
}

void rk_sums_merge(RkArena *arena, RkLimbs *sums, RkLimbs other)
{
    other = trim(other);
    if (other.count == 0)
        return;
    widen(arena, sums, other.first, other.first + other.count);
    rk_limbs_merge(*sums, other);
}

void rk_sums_subtract(RkArena *arena, const RkKernels *kernels, RkLimbs *sums, const double *row,
                      double *scratch)
{
    const double most = kernels->largest(row, sums->stride);

    if (most == 0)
        return;
    for (int j = 0; j < sums->stride; j++)
        scratch[j] = -row[j];
    widen(arena, sums,
          rk_limb_of_bit(rk_last_bit(kernels->smallest(row, sums->stride), DBL_MANT_DIG)),
          rk_top_limb(most) + 1);
    kernels->accumulate(sums, NULL, scratch, NULL, sums->stride, scratch + sums->stride);
}

int64_t *rk_sums_scratch(RkArena *arena, int stride)
{
    return RK_NEW(arena, int64_t, (size_t)RK_ALL_LIMBS * stride);
}

/* Into one more limb, which takes the last carry. */
static RkLimbs carry(RkLimbs sums, int64_t *digits)
{
    const size_t values = (size_t)sums.count * sums.stride;

    memset(digits, 0, sizeof(int64_t) * sums.stride);
    for (size_t i = 0; i < values; i++) {
        const int64_t value = sums.sums[i] + digits[i];

        digits[i] = (int32_t)value;
        digits[i + sums.stride] = (value - digits[i]) >> RK_LIMB_BITS;
    }
    return (RkLimbs){digits, sums.first, sums.count + 1, sums.stride};
}

void rk_sums_write(RkWriter *writer, RkLimbs sums, int64_t *scratch)
{
    const RkLimbs digits = trim(carry(sums, scratch));
    const uint8_t range[] = {digits.count > 0 ? digits.first : 0, digits.count};

    RK_PUT(writer, range);
    for (size_t i = 0; i < (size_t)digits.count * digits.stride; i++) {
        const int32_t digit = (int32_t)digits.sums[i];

        RK_PUT(writer, digit);
    }
}

bool rk_sums_read(RkReader *reader, RkLimbs *sums)
{
    uint8_t range[2];

    if (!RK_GET(reader, range) || range[0] + range[1] > END_OF_LIMBS)
        return false;
    sums->first = range[0];
    sums->count = range[1];
    for (size_t i = 0; i < (size_t)sums->count * sums->stride; i++) {
        int32_t digit;

        if (!RK_GET(reader, digit))
            return false;
        sums->sums[i] = digit;
    }
    return true;
}
