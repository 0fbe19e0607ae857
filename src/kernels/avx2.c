/*
 * avx2.c: the kernels for AVX2 with FMA.
 */
#define WIDE_X86
#include "kernels/target.h"

#if defined(__x86_64__)
#include <immintrin.h>

BEGIN_TARGET("avx2,fma")

#define LANES 8
#include "kernels/lanes.h"
#include "kernels/x86.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE Ints where_less(Floats a, Floats b, Ints x, Ints y)
{
    return (Ints)_mm256_blendv_ps((Floats)y, (Floats)x, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE Floats least(Floats a, Floats b)
{
    return _mm256_min_ps(a, b);
}

INLINE Floats greatest(Floats a, Floats b)
{
    return _mm256_max_ps(a, b);
}

INLINE Floats root(Floats a)
{
    return _mm256_sqrt_ps(a);
}

INLINE Floats join_quads(const FloatQuad *quads)
{
    return _mm256_set_m128(quads[1], quads[0]);
}

INLINE LaneShorts to_shorts(Ints values)
{
    return (LaneShorts)_mm_packs_epi32(_mm256_castsi256_si128((__m256i)values),
                                       _mm256_extracti128_si256((__m256i)values, 1));
}

INLINE LaneBytes low_bytes(Ints values)
{
    __m256i bytes = _mm256_shuffle_epi8((__m256i)values, _mm256_set1_epi32(0x0c080400));

    return (LaneBytes)_mm_cvtsi128_si64(
        _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)));
}

INLINE uint32_t lane_bits(Ints comparison)
{
    return (uint32_t)_mm256_movemask_ps((Floats)comparison);
}

INLINE Words dot_shorts(Words total, Words rows, Words centers)
{
    return total + (Words)_mm256_madd_epi16((__m256i)rows, (__m256i)centers);
}

INLINE Words multiply_bytes(Words rows, Words centers)
{
    return (Words)_mm256_maddubs_epi16((__m256i)rows, (__m256i)centers);
}

INLINE void zip_shorts(Words a, Words b, Words *out)
{
    IN_REGISTER(a);
    IN_REGISTER(b);
    out[0] = (Words)_mm256_unpacklo_epi16((__m256i)a, (__m256i)b);
    out[1] = (Words)_mm256_unpackhi_epi16((__m256i)a, (__m256i)b);
}

INLINE void transpose(const void *const *rows, int word, Words *out)
{
    __m256 in[4];

    UNROLLED for (int i = 0; i < 4; i++) in[i] = _mm256_insertf128_ps(
        _mm256_castps128_ps256(quad_at(rows[i], word)), quad_at(rows[i + 4], word), 1);

    __m256 low01 = _mm256_unpacklo_ps(in[0], in[1]), high01 = _mm256_unpackhi_ps(in[0], in[1]);
    __m256 low23 = _mm256_unpacklo_ps(in[2], in[3]), high23 = _mm256_unpackhi_ps(in[2], in[3]);

    out[0] = (Words)_mm256_shuffle_ps(low01, low23, 0x44);
    out[1] = (Words)_mm256_shuffle_ps(low01, low23, 0xee);
    out[2] = (Words)_mm256_shuffle_ps(high01, high23, 0x44);
    out[3] = (Words)_mm256_shuffle_ps(high01, high23, 0xee);
}

#define TABLE rk_avx2
#define TABLE_NAME "avx2"
#define CENTER_STEP 4
#define WORD_COSTS 0.5F, 0.5F, 0.56F
#include "kernels/narrow_sums.h"
#include "kernels/table.h"

END_TARGET
#endif
