/*
 * doubles.h: the loops whose results are part of a model: the judge, and preparing rows.
 *
 * None may fuse a multiplication with an addition, or depend on LANES.
 */

INLINE Doubles squared_difference(const double *a, const double *b, const double *scale, int i)
{
    Doubles difference = AT(Doubles, a + i) - AT(Doubles, b + i);

    if (scale)
        difference *= AT(Doubles, scale + i);
    return difference * difference;
}

INLINE double judge_scaled(const double *a, const double *b, const double *scale, int stride)
{
    Doubles sums[4] = {};
    int i = 0;

    for (; i + 4 * RK_DOUBLE_LANES <= stride; i += 4 * RK_DOUBLE_LANES)
        for (int part = 0; part < 4; part++)
            sums[part] += squared_difference(a, b, scale, i + part * RK_DOUBLE_LANES);
    for (; i < stride; i += RK_DOUBLE_LANES)
        sums[0] += squared_difference(a, b, scale, i);
    return double_total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void judge_all(const double *row, const double *centers, int count, const double *scale,
                      int stride, double *squares)
{
    for (int c = 0; c < count; c++, centers += stride)
        squares[c] = scale ? judge_scaled(row, centers, scale, stride)
                           : judge_scaled(row, centers, NULL, stride);
}

static double judge(const double *a, const double *b, const double *scale, int stride)
{
    return scale ? judge_scaled(a, b, scale, stride) : judge_scaled(a, b, NULL, stride);
}

/* The two sums take turns, which halves the chain of additions. */
INLINE void add_in_turn(Doubles *sums, Doubles term)
{
    const Doubles waiting = sums[1];

    sums[1] = sums[0] + term;
    sums[0] = waiting;
}

/* Of the values less a shift, which they keep unless out is NULL. */
INLINE double sum_of_powers(const double *values, int count, double shift, bool squared,
                            double *out)
{
    Doubles sums[2] = {};
    int i = 0;

    _Pragma("GCC unroll 2") for (; i + RK_DOUBLE_LANES <= count; i += RK_DOUBLE_LANES)
    {
        const Doubles value = AT(Doubles, values + i) - shift;

        add_in_turn(sums, squared ? value * value : value);
        if (out)
            AT(Doubles, out + i) = value;
    }

    double total = double_total(sums[0] + sums[1]);

    for (; i < count; i++) {
        const double value = values[i] - shift;

        total += squared ? value * value : value;
        if (out)
            out[i] = value;
    }
    return total;
}

static double sum(const double *values, int count)
{
    return sum_of_powers(values, count, 0, false, NULL);
}

static double square(const double *values, int count)
{
    return sum_of_powers(values, count, 0, true, NULL);
}

static double shift_and_sum(double *values, int count, double shift)
{
    return sum_of_powers(values, count, shift, false, values);
}

static double shift_and_square(double *values, int count, double shift)
{
    return sum_of_powers(values, count, shift, true, values);
}

INLINE double greatest_lane(Doubles values)
{
    const double low = values[0] > values[2] ? values[0] : values[2];
    const double high = values[1] > values[3] ? values[1] : values[3];

    return low > high ? low : high;
}

static inline double largest(const double *values, int stride)
{
    Doubles most = {};

    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        most = double_greatest(most, double_magnitude(AT(Doubles, values + i)));
    return greatest_lane(most);
}

static double smallest(const double *values, int stride)
{
    const Doubles none = -INFINITY - (Doubles){};
    Doubles negated = none;

    for (int i = 0; i < stride; i += RK_DOUBLE_LANES) {
        const Doubles value = -double_magnitude(AT(Doubles, values + i));

        negated = double_greatest(negated, (Doubles)((Longs)value | ((Longs)none & (value == 0))));
    }
    return -greatest_lane(negated);
}

static void rescale(double *values, int count, double factor)
{
    int i = 0;

    _Pragma("GCC unroll 4") for (; i + RK_DOUBLE_LANES <= count; i += RK_DOUBLE_LANES)
        AT(Doubles, values + i) *= factor;
    for (; i < count; i++)
        values[i] *= factor;
}

static void blend(const double *mean, const double *row, double count, int stride, double *out)
{
    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        AT(Doubles, out + i) =
            AT(Doubles, mean + i) + (AT(Doubles, row + i) - AT(Doubles, mean + i)) / count;
}

static void square_root(double *values, int stride)
{
    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        AT(Doubles, values + i) = double_root(AT(Doubles, values + i));
}
