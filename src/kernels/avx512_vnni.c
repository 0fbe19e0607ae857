/*
 * avx512_vnni.c: the kernels for AVX-512 with VNNI, whose integer products are one instruction.
 */
#define WIDE_X86
#include "kernels/target.h"

#if defined(__x86_64__)
#include <immintrin.h>

BEGIN_TARGET("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")

#include "kernels/avx512.h"

INLINE Words dot_shorts(Words total, Words rows, Words centers)
{
    return (Words)_mm512_dpwssd_epi32((__m512i)total, (__m512i)rows, (__m512i)centers);
}

INLINE Words dot_bytes(Words total, Words rows, Words centers)
{
    return (Words)_mm512_dpbusd_epi32((__m512i)total, (__m512i)rows, (__m512i)centers);
}

#define TABLE rk_avx512_vnni
#define TABLE_NAME "avx512-vnni"
#define BYTE_LIMIT 127
#define BYTE_BIAS 128
#define WORD_COSTS 0.7F, 0.7F, 0.7F
#include "kernels/table.h"

END_TARGET
#endif
