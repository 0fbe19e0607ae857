/*
 * neon_dot.c: the kernels for NEON with the dot-product instructions of Armv8.2.
 */
#include "kernels/target.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#include "kernels/neon.h"

/* As assembly, since older compilers declare vdotq_s32 only if the whole build targets it. */
INLINE Words dot_bytes(Words total, Words rows, Words centers)
{
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(total)
            : "w"(rows), "w"(centers));
    return total;
}

#define TABLE rk_neon_dot
#define TABLE_NAME "neon-dot"
#define WORD_COSTS 0.5F, 2, 0.5F
#include "kernels/table.h"
#endif
