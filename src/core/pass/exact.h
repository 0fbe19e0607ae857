/*
 * exact.h: sums of doubles without rounding, so that their order cannot matter.
 *
 * A sum is a number in limbs of 32 bits at absolute exponents. Each limb is an int64, so carries
 * can wait through 2^31 terms.
 */
#ifndef RINGKM_EXACT_H
#define RINGKM_EXACT_H

#include <math.h>

#include "kernels/kernels.h"

#define RK_ALL_LIMBS (RK_HIGHEST_LIMB + 1)

/* All zero bytes is an empty sum. Only the limbs from first to before end are in use. */
typedef struct RkExact {
    int32_t first, end;
    int64_t limbs[RK_ALL_LIMBS];
} RkExact;

/* The term is finite. */
void rk_exact_add(RkExact *sum, double term);
void rk_exact_merge(RkExact *sum, const RkExact *other);

static inline void rk_exact_clear(RkExact *sum)
{
    sum->first = sum->end = 0;
}

/* A step of the ring, which adds the other sum or copies it. */
static inline void rk_exact_pass(RkExact *sum, const RkExact *other, bool adding)
{
    if (!adding)
        rk_exact_clear(sum);
    rk_exact_merge(sum, other);
}

/* The one merge of the ring and the shards. The target has all the limbs that the source has. */
void rk_limbs_merge(RkLimbs target, RkLimbs source);

/* The power of two of the last bit that a number of this many digits, not 0, can have. */
static inline int rk_last_bit(double magnitude, int digits)
{
    return ilogb(magnitude) - (digits - 1);
}

static inline int rk_limb_of_bit(int exponent)
{
    return exponent > RK_LOWEST_EXPONENT ? (exponent - RK_LOWEST_EXPONENT) / RK_LIMB_BITS : 0;
}

/* The shape of sums that have these limbs, and also those from first to before end. */
static inline RkLimbs rk_limbs_spanning(RkLimbs limbs, int first, int end)
{
    if (limbs.count > 0) {
        first = limbs.first < first ? limbs.first : first;
        end = limbs.first + limbs.count > end ? limbs.first + limbs.count : end;
    }
    return (RkLimbs){NULL, first, end - first, limbs.stride};
}

/* The limbs that are in use, as one column. */
static inline RkLimbs rk_exact_limbs(const RkExact *sum)
{
    return (RkLimbs){(int64_t *)sum->limbs + sum->first, sum->first, sum->end - sum->first, 1};
}

void rk_exact_merge_limbs(RkExact *sum, RkLimbs column);

RkWide rk_exact_value(const RkKernels *kernels, const RkExact *sum);

#endif
