/*
 * narrow_sums.h: RK_INT8 products where multiply_bytes gives only a 16-bit sum for each half word.
 *
 * Widening each such sum would take as long as making it, so a sweep adds up a whole stretch first.
 * It may wrap on the way, but by Cauchy and Schwarz it ends in range, since pack.h keeps the values
 * that go into it shorter than 128 in a row and 256 in a center.
 */

#define NARROW_SUMS
/* Rows have seven bits, since a sum of two products saturates. */
#define BYTE_LIMIT 63
#define BYTE_BIAS 64
/* Before rounding, which lengthens 2 * RK_STRETCH values by less than 3. */
#define ROW_HALF_LENGTH 125
#define CENTER_HALF_LENGTH 253

INLINE Words add_halves(Words a, Words b)
{
    typedef uint16_t Halves VECTOR(4 * LANES);

    return (Words)((Halves)a + (Halves)b);
}

INLINE Words add_widened(Words total, Words halves)
{
    return dot_shorts(total, halves, spread_word(0x00010001));
}

INLINE Words dot_bytes(Words total, Words rows, Words centers)
{
    return add_widened(total, multiply_bytes(rows, centers));
}
