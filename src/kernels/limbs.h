/*
 * limbs.h: exact sums of rows, in the limbs of core/pass/exact.h, and their one rounding to a mean.
 *
 * As in doubles.h, nothing here may fuse or depend on LANES.
 */

INLINE Doubles upper_half(Doubles values)
{
    Doubles stretched = values * (0x1p27 + 1);

    return stretched - (stretched - values);
}

/* Dekker's product, which needs no fused instruction. */
INLINE void exact_product(Doubles a, Doubles b, Doubles *high, Doubles *low)
{
    Doubles a_upper = upper_half(a), a_lower = a - a_upper;
    Doubles b_upper = upper_half(b), b_lower = b - b_upper;

    *high = a * b;
    *low =
        ((a_upper * b_upper - *high) + a_upper * b_lower + a_lower * b_upper) + a_lower * b_lower;
}

INLINE void store_product(Doubles a, Doubles b, double *high, double *low)
{
    Doubles product, lost;

    exact_product(a, b, &product, &lost);
    AT(Doubles, high) = product;
    AT(Doubles, low) = lost;
}

static void multiply_exactly(const double *values, int stride, double factor, double *high,
                             double *low)
{
    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        store_product(AT(Doubles, values + i), factor - (Doubles){}, high + i, low + i);
}

static void square_exactly(const double *values, int stride, double *high, double *low)
{
    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        store_product(AT(Doubles, values + i), AT(Doubles, values + i), high + i, low + i);
}

/*
 * Adding 1.5 * 2^52 units rounds a value to whole units, and leaves their number in the low bits.
 * What is left of the value is exact, and goes to the next limb down.
 */
INLINE Longs take_units(Doubles *value, int limb)
{
    const int64_t bits = (int64_t)(RK_LIMB_BITS * limb + 1) << 52 | (int64_t)1 << 51;
    const Doubles rounder = (Doubles)(bits + (Longs){}), rounded = *value + rounder;

    *value -= rounded - rounder;
    return (Longs)rounded - (Longs)rounder;
}

INLINE void add_units(int64_t *sums, const uint16_t *indices, int i, int count, Longs units)
{
    if (!indices)
        AT(Longs, sums + i) += units;
    else if (i + RK_DOUBLE_LANES <= count)
        UNROLLED for (int lane = 0; lane < RK_DOUBLE_LANES; lane++) sums[indices[i + lane]] +=
            units[lane];
    else
        for (int lane = 0; i + lane < count; lane++)
            sums[indices[i + lane]] += units[lane];
}

/* Takes depth limbs of each value, from this one down. Returns whether anything is left. */
INLINE bool move_limbs(const RkLimbs *limbs, int64_t *from, int limb, int depth,
                       const double *values, const uint16_t *indices, int count, double *rest)
{
    const ptrdiff_t stride = limbs->stride, top = (limb - limbs->first) * stride;
    int64_t *to = limbs->sums;
    Longs left = {};

    for (int i = 0; i < count; i += RK_DOUBLE_LANES) {
        Doubles value = AT(Doubles, values + i);

        UNROLLED for (int down = 0; down < depth; down++)
        {
            const Longs units = take_units(&value, limb - down);

            add_units(to + (top - down * stride), indices, i, count, units);
            if (from)
                add_units(from + (top - down * stride), indices, i, count, -units);
        }
        AT(Doubles, rest + i) = value;
        left |= (Longs)value;
    }
    return any_long(left & INT64_MAX);
}

INLINE bool move_row(const RkLimbs *limbs, int64_t *from, const double *values,
                     const uint16_t *indices, int count, double *rest)
{
    const double most = largest(values, rk_round_up(count, RK_DOUBLE_LANES));
    int limb = rk_top_limb(most);

    if (most == 0)
        return true;
    if (limb >= limbs->first + limbs->count)
        return false;
    /* Few dense rows fit one limb, so they take two at a time. */
    for (; !indices && limb > limbs->first; limb -= 2, values = rest)
        if (!move_limbs(limbs, from, limb, 2, values, NULL, count, rest))
            return true;
    for (; limb >= limbs->first; limb--, values = rest)
        if (!move_limbs(limbs, from, limb, 1, values, indices, count, rest))
            return true;
    return false;
}

static bool accumulate(const RkLimbs *limbs, int64_t *from, const double *values,
                       const uint16_t *indices, int count, double *rest)
{
    if (indices)
        return move_row(limbs, from, values, indices, count, rest);
    return from ? move_row(limbs, from, values, NULL, count, rest)
                : move_row(limbs, NULL, values, NULL, count, rest);
}

INLINE Doubles limb_unit(int limb)
{
    const int64_t exponent = RK_LIMB_BITS * limb - 51;

    return (Doubles)((exponent > 0 ? exponent << 52 : (int64_t)1 << RK_LIMB_BITS * limb) +
                     (Longs){});
}

/*
 * Carrying leaves the one set of digits from -2^31 to 2^31 that makes the sum, whichever limbs were
 * in use. They cannot cancel, so adding them from the lowest up loses less than 2^-100.
 */
INLINE void add_up_limbs(RkLimbs limbs, int column, Doubles *high, Doubles *low)
{
    typedef uint64_t Unsigned VECTOR(8 * RK_DOUBLE_LANES);
    const int64_t half = (int64_t)1 << (RK_LIMB_BITS - 1);
    const Doubles rounder = 0x1.8p52 - (Doubles){};
    Longs carry = {};

    *high = *low = (Doubles){};
    for (int i = 0; i <= limbs.count && limbs.first + i <= RK_HIGHEST_LIMB; i++) {
        Longs raised = carry + half;

        if (i < limbs.count)
            raised += AT(Longs, limbs.sums + (size_t)i * limbs.stride + column);
        /* A signed shift, which AVX2 lacks for 64 bits. */
        carry = ((Longs)((Unsigned)raised >> RK_LIMB_BITS) ^ half) - half;

        Doubles digit = (Doubles)((raised & UINT32_MAX) - half + (Longs)rounder) - rounder;
        Doubles term = digit * limb_unit(limbs.first + i), total = term + *high;

        *low += *high - (total - term);
        *high = total;
    }

    Doubles total = *high + *low;

    *low -= total - *high;
    *high = total;
}

static RkWide round_limbs(RkLimbs limbs)
{
    Doubles high, low;

    add_up_limbs(limbs, 0, &high, &low);
    return (RkWide){high[0], low[0]};
}

static void divide(RkLimbs limbs, RkWide divisor, double *out)
{
    for (int i = 0; i < limbs.stride; i += RK_DOUBLE_LANES) {
        Doubles sum_high, sum_low, product_high, product_low;

        add_up_limbs(limbs, i, &sum_high, &sum_low);

        Doubles guess = sum_high / divisor.high;

        exact_product(guess, divisor.high - (Doubles){}, &product_high, &product_low);

        Doubles rest = ((sum_high - product_high) - product_low) + (sum_low - guess * divisor.low);

        AT(Doubles, out + i) = (guess + rest / divisor.high) + 0.0;
    }
}
