/*
 * portable.c: the kernels for any CPU, from primitives in plain C.
 */
#include "kernels/target.h"

#define LANES 4
#include "kernels/lanes.h"

typedef int16_t Shorts VECTOR(4 * LANES);

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return a * b + c;
}

INLINE Ints where_less(Floats a, Floats b, Ints x, Ints y)
{
    return (x & (a < b)) | (y & ~(a < b));
}

INLINE Floats least(Floats a, Floats b)
{
    return (Floats)where_less(a, b, (Ints)a, (Ints)b);
}

INLINE Floats greatest(Floats a, Floats b)
{
    return (Floats)where_less(b, a, (Ints)a, (Ints)b);
}

INLINE Floats root(Floats a)
{
    return (Floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

#include "kernels/four_lanes.h"

INLINE LaneBytes low_bytes(Ints values)
{
    return __builtin_convertvector(values, LaneBytes);
}

INLINE uint32_t lane_bits(Ints comparison)
{
    Ints bits = comparison & (Ints){1, 2, 4, 8};

    return (uint32_t)((bits[0] | bits[2]) | (bits[1] | bits[3]));
}

INLINE uint32_t zero_bytes(Bytes bytes)
{
    uint32_t bits = 0;

    for (int i = 0; i < RK_BATCH; i++)
        bits |= (uint32_t)(bytes[i] == 0) << i;
    return bits;
}

INLINE Bytes least_bytes(Bytes a, Bytes b)
{
    for (int i = 0; i < RK_BATCH; i++)
        a[i] = a[i] < b[i] ? a[i] : b[i];
    return a;
}

INLINE Bytes subtract_to_zero(Bytes a, Bytes b)
{
    return a - least_bytes(a, b);
}

INLINE Bytes add_to_limit(Bytes a, Bytes b)
{
    return a + least_bytes(~a, b);
}

INLINE Bytes spread_table(const uint8_t *table)
{
    Bytes spread = {};

    memcpy(&spread, table, sizeof(RkPeakTable));
    return spread;
}

INLINE Bytes look_up(Bytes table, Bytes at)
{
    for (int i = 0; i < RK_BATCH; i++)
        at[i] = table[at[i]];
    return at;
}

INLINE Words dot_fields(Words total, Words rows, Words centers, int bits)
{
    for (int shift = 0; shift < 32; shift += bits)
        total += (Words)(((Ints)(rows << shift) >> (32 - bits)) *
                         ((Ints)(centers << shift) >> (32 - bits)));
    return total;
}

INLINE Words dot_shorts(Words total, Words rows, Words centers)
{
    return dot_fields(total, rows, centers, 16);
}

INLINE Words dot_bytes(Words total, Words rows, Words centers)
{
    return dot_fields(total, rows, centers, 8);
}

INLINE void zip_shorts(Words a, Words b, Words *out)
{
    const Shorts x = (Shorts)a, y = (Shorts)b;

    out[0] = (Words)(Shorts){x[0], y[0], x[1], y[1], x[2], y[2], x[3], y[3]};
    out[1] = (Words)(Shorts){x[4], y[4], x[5], y[5], x[6], y[6], x[7], y[7]};
}

INLINE void transpose(const void *const *rows, int word, Words *out)
{
    Words in[4];

    for (int lane = 0; lane < 4; lane++)
        in[lane] = AT(Words, (const uint32_t *)rows[lane] + word);
    for (int i = 0; i < 4; i++)
        out[i] = (Words){in[0][i], in[1][i], in[2][i], in[3][i]};
}

#define TABLE rk_portable
#define TABLE_NAME "portable"
#define CENTER_STEP 4
#define BYTE_LIMIT 127
#define BYTE_BIAS 0
#define WORD_COSTS 0.7F, 5, 10
#include "kernels/table.h"
