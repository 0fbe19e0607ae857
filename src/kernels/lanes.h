/*
 * lanes.h: the vector types that the generic loops are written in.
 *
 * An instruction set's file defines LANES, includes this file, defines the primitives listed
 * below, and includes table.h, which compiles the loops with them.
 *
 *   multiply_add(a, b, c)      a * b + c, fused or not
 *   least, greatest, root      of Floats; double_greatest and double_root, of Doubles
 *   where_less(a, b, x, y)     x in the lanes where a < b, else y
 *   double_widen, shorts_to_doubles, join_quads, to_shorts, low_bytes
 *                              conversions, which compilers do poorly from generic code
 *   lane_bits(comparison)      a bit for each lane that is true
 *   zero_bytes(bytes)          a bit for each byte that is zero
 *   subtract_to_zero, add_to_limit, least_bytes
 *                              of Bytes; the first two saturate
 *   spread_table(bytes), look_up(table, at)
 *                              sixteen bytes in each 128 bits, and those at indices below 16
 *   dot_shorts, dot_bytes      (total, rows, centers): adds the products within each word;
 *                              narrow_sums.h can supply dot_bytes
 *   zip_shorts(a, b, out)      interleaves the low, then the high, halves of each 128 bits
 *   transpose(rows, word, out) out[i][lane] = rows[lane][word + i], for i from 0 to 3
 */
#ifndef RINGKM_LANES_H
#define RINGKM_LANES_H

#define VECTOR(bytes) __attribute__((vector_size(bytes)))
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

typedef float Floats VECTOR(4 * LANES);
typedef int32_t Ints VECTOR(4 * LANES);
typedef uint32_t Words VECTOR(4 * LANES);
typedef int16_t LaneShorts VECTOR(2 * LANES);
typedef uint8_t LaneBytes VECTOR(LANES);
typedef uint8_t Bytes VECTOR(RK_BATCH);

/* These have the same width everywhere, which fixes the order of additions. */
typedef double Doubles VECTOR(8 * RK_DOUBLE_LANES);
typedef int64_t Longs VECTOR(8 * RK_DOUBLE_LANES);
typedef float FloatQuad VECTOR(16);
typedef uint32_t WordQuad VECTOR(16);

/* A vector or number at any address, whatever was stored there. */
#define AT(type, address)                                                                          \
    (((struct __attribute__((packed, may_alias)) { type value; } *)(address))->value)

/* Fetches up to some lines, and returns where to go on from. */
INLINE const char *fetch_ahead(const char *at, const char *end, int lines)
{
    for (; lines > 0 && at < end; lines--, at += RK_ALIGNMENT)
        __builtin_prefetch(at, 0, 2);
    return at;
}

INLINE Floats spread(float value)
{
    return value - (Floats){};
}

INLINE Words spread_word(uint32_t value)
{
    return value + (Words){};
}

INLINE Floats magnitude(Floats values)
{
    return (Floats)((Words)values & 0x7fffffff);
}

INLINE Doubles double_magnitude(Doubles values)
{
    return (Doubles)((Longs)values & INT64_MAX);
}

INLINE double double_total(Doubles values)
{
    return (values[0] + values[2]) + (values[1] + values[3]);
}

INLINE bool any_long(Longs values)
{
    return ((values[0] | values[2]) | (values[1] | values[3])) != 0;
}

INLINE WordQuad add_quads(WordQuad a, WordQuad b, bool are_floats)
{
    return are_floats ? (WordQuad)((FloatQuad)a + (FloatQuad)b) : a + b;
}

/* Adds up the vector's groups of four lanes. */
INLINE WordQuad fold(Words values, bool are_floats)
{
    union {
        Words whole;
        WordQuad quads[LANES / 4];
    } parts = {values};
    WordQuad total = parts.quads[0];

    for (int i = 1; i < LANES / 4; i++)
        total = add_quads(total, parts.quads[i], are_floats);
    return total;
}

/* Lists first plus the place of each set bit, without a branch. It may write all 32 places. */
#ifndef OWN_LIST_BITS
INLINE int list_bits(uint32_t bits, int first, uint16_t *out)
{
    typedef uint16_t Places VECTOR(8);
    static const Places places[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                      {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                      {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    uint32_t pairs = bits - (bits >> 1 & 0x55555555);
    uint32_t counts = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
    Places quads[8];
    int count = 0;

    /* All loads come first: some CPUs hold a load until earlier stores know their address. */
    UNROLLED for (int quad = 0; quad < 8; quad++) quads[quad] =
        places[bits >> 4 * quad & 15] + (uint16_t)(first + 4 * quad);
    UNROLLED for (int quad = 0; quad < 8; quad++, counts >>= 4)
    {
        AT(Places, out + count) = quads[quad];
        count += (int)(counts & 15);
    }
    return count;
}
#endif

#endif
