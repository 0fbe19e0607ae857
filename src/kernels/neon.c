/*
 * neon.c: the kernels for every 64-bit Arm CPU.
 */
#include "kernels/target.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#include "kernels/neon.h"

INLINE Words dot_bytes(Words total, Words rows, Words centers)
{
    int8x16_t a = (int8x16_t)rows, b = (int8x16_t)centers;

    /* Two products of magnitudes up to 127 fit 16 bits. */
    return (Words)vpadalq_s16(
        (Ints)total, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
}

#define TABLE rk_neon
#define TABLE_NAME "neon"
#define WORD_COSTS 0.5F, 2, 2
#include "kernels/table.h"
#endif
