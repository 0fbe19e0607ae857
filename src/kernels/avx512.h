/*
 * avx512.h: the primitives that AVX-512 has with or without VNNI.
 */

#define LANES 16
#define CENTER_STEP 8
#define OWN_LIST_BITS
#include "kernels/lanes.h"
#include "kernels/x86.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE Ints where_less(Floats a, Floats b, Ints x, Ints y)
{
    return (Ints)_mm512_mask_blend_epi32(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), (__m512i)y,
                                         (__m512i)x);
}

INLINE Floats least(Floats a, Floats b)
{
    return _mm512_min_ps(a, b);
}

INLINE Floats greatest(Floats a, Floats b)
{
    return _mm512_max_ps(a, b);
}

INLINE Floats root(Floats a)
{
    return _mm512_sqrt_ps(a);
}

INLINE Floats join_quads(const FloatQuad *quads)
{
    __m512 joined = _mm512_broadcast_f32x4(quads[0]);

    joined = _mm512_insertf32x4(joined, quads[1], 1);
    joined = _mm512_insertf32x4(joined, quads[2], 2);
    return _mm512_insertf32x4(joined, quads[3], 3);
}

INLINE LaneShorts to_shorts(Ints values)
{
    return __builtin_convertvector(values, LaneShorts);
}

INLINE LaneBytes low_bytes(Ints values)
{
    return __builtin_convertvector(values, LaneBytes);
}

INLINE uint32_t lane_bits(Ints comparison)
{
    return _mm512_movepi32_mask((__m512i)comparison);
}

INLINE int list_bits(uint32_t bits, int first, uint16_t *out)
{
    const Ints places = (Ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;

    AT(LaneShorts, out) =
        to_shorts((Ints)_mm512_maskz_compress_epi32((uint16_t)bits, (__m512i)places));
    AT(LaneShorts, out + __builtin_popcount((uint16_t)bits)) =
        to_shorts((Ints)_mm512_maskz_compress_epi32(bits >> LANES, (__m512i)(places + LANES)));
    return __builtin_popcount(bits);
}

INLINE void zip_shorts(Words a, Words b, Words *out)
{
    IN_REGISTER(a);
    IN_REGISTER(b);
    out[0] = (Words)_mm512_unpacklo_epi16((__m512i)a, (__m512i)b);
    out[1] = (Words)_mm512_unpackhi_epi16((__m512i)a, (__m512i)b);
}

INLINE void transpose(const void *const *rows, int word, Words *out)
{
    __m512 in[4];

    UNROLLED for (int i = 0; i < 4; i++)
    {
        in[i] = _mm512_broadcast_f32x4(quad_at(rows[i], word));
        in[i] = _mm512_insertf32x4(in[i], quad_at(rows[i + 4], word), 1);
        in[i] = _mm512_insertf32x4(in[i], quad_at(rows[i + 8], word), 2);
        in[i] = _mm512_insertf32x4(in[i], quad_at(rows[i + 12], word), 3);
    }

    __m512d low01 = (__m512d)_mm512_unpacklo_ps(in[0], in[1]);
    __m512d high01 = (__m512d)_mm512_unpackhi_ps(in[0], in[1]);
    __m512d low23 = (__m512d)_mm512_unpacklo_ps(in[2], in[3]);
    __m512d high23 = (__m512d)_mm512_unpackhi_ps(in[2], in[3]);

    out[0] = (Words)_mm512_unpacklo_pd(low01, low23);
    out[1] = (Words)_mm512_unpackhi_pd(low01, low23);
    out[2] = (Words)_mm512_unpacklo_pd(high01, high23);
    out[3] = (Words)_mm512_unpackhi_pd(high01, high23);
}
