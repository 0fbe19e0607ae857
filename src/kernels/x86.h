/*
 * x86.h: the primitives of fixed width, which AVX2 and AVX-512 share.
 */

INLINE Doubles double_greatest(Doubles a, Doubles b)
{
    return _mm256_max_pd(a, b);
}

INLINE Doubles double_root(Doubles a)
{
    return _mm256_sqrt_pd(a);
}

INLINE Doubles double_widen(FloatQuad values)
{
    return _mm256_cvtps_pd(values);
}

INLINE Doubles shorts_to_doubles(const char *at)
{
    return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_cvtsi64_si128(AT(int64_t, at))));
}

INLINE uint32_t zero_bytes(Bytes bytes)
{
    return (uint32_t)_mm256_movemask_epi8((__m256i)(bytes == 0));
}

INLINE Bytes subtract_to_zero(Bytes a, Bytes b)
{
    return (Bytes)_mm256_subs_epu8((__m256i)a, (__m256i)b);
}

INLINE Bytes add_to_limit(Bytes a, Bytes b)
{
    return (Bytes)_mm256_adds_epu8((__m256i)a, (__m256i)b);
}

INLINE Bytes least_bytes(Bytes a, Bytes b)
{
    return (Bytes)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

INLINE Bytes look_up(Bytes a, Bytes b)
{
    return (Bytes)_mm256_shuffle_epi8((__m256i)a, (__m256i)b);
}

INLINE Bytes spread_table(const uint8_t *table)
{
    return (Bytes)_mm256_broadcastsi128_si256(AT(__m128i, table));
}

INLINE __m128 quad_at(const void *row, int word)
{
    return AT(FloatQuad, (const uint32_t *)row + word);
}
