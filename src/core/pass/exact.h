/*
 * exact.h: sums of doubles without rounding, so that their order cannot matter.
 *
 * A sum is a number in limbs of 32 bits at absolute exponents. Each limb is an int64, so carries
 * can wait through 2^31 terms.
 */
#ifndef RINGKM_EXACT_H
#define RINGKM_EXACT_H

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

/* The one merge of the ring and the shards. The target has all the limbs that the source has. */
void rk_limbs_merge(RkLimbs target, RkLimbs source);

/* The limbs that are in use, as one column. */
static inline RkLimbs rk_exact_limbs(const RkExact *sum)
{
    return (RkLimbs){(int64_t *)sum->limbs + sum->first, sum->first, sum->end - sum->first, 1};
}

void rk_exact_merge_limbs(RkExact *sum, RkLimbs column);

RkWide rk_exact_value(const RkKernels *kernels, const RkExact *sum);

#endif
