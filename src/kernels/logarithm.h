/*
 * logarithm.h: log(1 + x) from basic IEEE operations, which give the same bits on every machine.
 *
 * The C library's differs in its last bit between versions and CPUs. Models and indexes depend on
 * this one, so neither its operations nor their order may change.
 *
 * Let u be 1 + x as rounded, and c what the rounding lost. Write u = 2^k (1 + f), with 1 + f from
 * sqrt(1/2) to sqrt(2). To first order in c / u, which is below 2^-52,
 *
 *     log(1 + x) = k log 2 + log(1 + f) + c / u.
 *
 * With s = f / (2 + f), log(1 + f) = 2 atanh s = 2 s + s R, where R = 2 s^2 / 3 + 2 s^4 / 5 + ...
 * As s^2 < 0.03, ten terms of R are enough. And 2 s = f - h + s h, where h = f^2 / 2, so
 *
 *     log(1 + f) = f - h + s (h + R).
 *
 * The large terms, k log 2 and f, are added exactly. All other rounding falls on terms below a
 * quarter of the result, which leaves the error under one unit in the last place.
 */

typedef uint64_t DoubleBits VECTOR(8 * RK_DOUBLE_LANES);

#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define BITS_OF_ONE 0x3ff0000000000000U
#define BITS_OF_ROOT_HALF 0x3fe6a09e667f3bcdU
/* The first part ends in eleven zero bits, so that its product with any exponent is exact. */
#define LOG2_HIGH 0x1.62e42fefa38p-1
#define LOG2_LOW 0x1.ef35793c7673p-45

/* R, as two interleaved series, which halves the chain of operations. */
INLINE Doubles atanh_tail(Doubles s)
{
    const Doubles z = s * s, w = z * z;
    const Doubles odd = 2.0 / 3 + w * (2.0 / 7 + w * (2.0 / 11 + w * (2.0 / 15 + w * (2.0 / 19))));
    const Doubles even = 2.0 / 5 + w * (2.0 / 9 + w * (2.0 / 13 + w * (2.0 / 17 + w * (2.0 / 21))));

    return z * odd + w * even;
}

/* x is finite and above -1. */
INLINE Doubles log_of_one_plus(Doubles x)
{
    const Doubles u = 1 + x;
    /* The addition carries into the exponent from sqrt(2) on. */
    const DoubleBits exponent =
        ((DoubleBits)u + (BITS_OF_ONE - BITS_OF_ROOT_HALF)) >> FRACTION_BITS;
    const Doubles reduced = (Doubles)((DoubleBits)u + BITS_OF_ONE - (exponent << FRACTION_BITS));
    const Doubles k =
        (Doubles)(exponent | (DoubleBits)(0x1p52 + (Doubles){})) - (0x1p52 + EXPONENT_BIAS);

    /* Where k is 0, x itself serves as f, and nothing is lost. */
    const DoubleBits is_near_zero = -(((exponent ^ EXPONENT_BIAS) - 1) >> 63);
    const Doubles f =
        (Doubles)(((DoubleBits)x & is_near_zero) | ((DoubleBits)(reduced - 1) & ~is_near_zero));
    const Doubles lost = (Doubles)((DoubleBits)((x - (u - 1)) / u) & ~is_near_zero);

    const Doubles s = f / (2 + f), h = 0.5 * f * f;
    const Doubles high = k * LOG2_HIGH + f, low = (k * LOG2_HIGH - high) + f;

    return high + ((s * (h + atanh_tail(s)) + (low + (k * LOG2_LOW + lost))) - h);
}

static void log_one_plus(double *values, int stride)
{
    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        AT(Doubles, values + i) = log_of_one_plus(AT(Doubles, values + i));
}
