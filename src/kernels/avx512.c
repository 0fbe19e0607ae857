/*
 * avx512.c: the kernels for AVX-512 without VNNI.
 */
#define WIDE_X86
#include "kernels/target.h"

#if defined(__x86_64__)
#include <immintrin.h>

BEGIN_TARGET("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")

#include "kernels/avx512.h"

INLINE Words dot_shorts(Words total, Words rows, Words centers)
{
    return total + (Words)_mm512_madd_epi16((__m512i)rows, (__m512i)centers);
}

INLINE Words multiply_bytes(Words rows, Words centers)
{
    return (Words)_mm512_maddubs_epi16((__m512i)rows, (__m512i)centers);
}

#define TABLE rk_avx512
#define TABLE_NAME "avx512"
#define WORD_COSTS 0.6F, 1, 1.1F
#include "kernels/narrow_sums.h"
#include "kernels/table.h"

END_TARGET
#endif
