/*
 * neon.h: the primitives that NEON has with or without dot products.
 */

#define LANES 4
#define CENTER_STEP 8
#define BYTE_LIMIT 127
#define BYTE_BIAS 0
#include "kernels/lanes.h"
#include "kernels/four_lanes.h"

typedef union ByteHalves {
    Bytes whole;
    uint8x16_t half[2];
} ByteHalves;

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return vfmaq_f32(c, a, b);
}

INLINE Ints where_less(Floats a, Floats b, Ints x, Ints y)
{
    return vbslq_s32(vcltq_f32(a, b), x, y);
}

INLINE Floats least(Floats a, Floats b)
{
    return vminnmq_f32(a, b);
}

INLINE Floats greatest(Floats a, Floats b)
{
    return vmaxnmq_f32(a, b);
}

INLINE Floats root(Floats a)
{
    return vsqrtq_f32(a);
}

INLINE LaneBytes low_bytes(Ints values)
{
    uint8x8_t bytes = vqtbl1_u8((uint8x16_t)values, (uint8x8_t){0, 4, 8, 12});

    return (LaneBytes)vget_lane_u32((uint32x2_t)bytes, 0);
}

INLINE uint32_t lane_bits(Ints comparison)
{
    return vaddvq_u32((Words)comparison & (Words){1, 2, 4, 8});
}

INLINE uint32_t zero_bytes(Bytes bytes)
{
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    ByteHalves in = {bytes};
    uint8x16_t sums = vpaddq_u8(vceqzq_u8(in.half[0]) & bits, vceqzq_u8(in.half[1]) & bits);

    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32((uint32x4_t)vpaddq_u8(sums, sums), 0);
}

#define BY_HALVES(name, intrinsic)                                                                 \
    INLINE Bytes name(Bytes a, Bytes b)                                                            \
    {                                                                                              \
        ByteHalves x = {a}, y = {b};                                                               \
                                                                                                   \
        return (ByteHalves){                                                                       \
            .half = {intrinsic(x.half[0], y.half[0]), intrinsic(x.half[1], y.half[1])}}            \
            .whole;                                                                                \
    }

BY_HALVES(subtract_to_zero, vqsubq_u8)
BY_HALVES(add_to_limit, vqaddq_u8)
BY_HALVES(least_bytes, vminq_u8)
BY_HALVES(look_up, vqtbl1q_u8)

INLINE Bytes spread_table(const uint8_t *table)
{
    return (ByteHalves){.half = {vld1q_u8(table), vld1q_u8(table)}}.whole;
}

INLINE Words dot_shorts(Words total, Words rows, Words centers)
{
    int16x8_t a = (int16x8_t)rows, b = (int16x8_t)centers;

    return total +
           (Words)vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}

INLINE void zip_shorts(Words a, Words b, Words *out)
{
    out[0] = (Words)vzip1q_u16((uint16x8_t)a, (uint16x8_t)b);
    out[1] = (Words)vzip2q_u16((uint16x8_t)a, (uint16x8_t)b);
}

INLINE void transpose(const void *const *rows, int word, Words *out)
{
    uint32x4_t in[4];

    UNROLLED for (int i = 0; i < 4; i++) in[i] = AT(Words, (const uint32_t *)rows[i] + word);

    uint32x4x2_t even = vzipq_u32(in[0], in[2]), odd = vzipq_u32(in[1], in[3]);

    UNROLLED for (int i = 0; i < 2; i++)
    {
        out[2 * i] = vzip1q_u32(even.val[i], odd.val[i]);
        out[2 * i + 1] = vzip2q_u32(even.val[i], odd.val[i]);
    }
}
