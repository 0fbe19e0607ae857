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
    Doubles sums[4] = {{0}};
    int i = 0;

    for (; i + 4 * RK_DOUBLE_LANES <= stride; i += 4 * RK_DOUBLE_LANES)
        for (int part = 0; part < 4; part++)
            sums[part] += squared_difference(a, b, scale, i + part * RK_DOUBLE_LANES);
    for (; i < stride; i += RK_DOUBLE_LANES)
        sums[0] += squared_difference(a, b, scale, i);
    return double_total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static double judge(const double *a, const double *b, const double *scale, int stride)
{
    return scale ? judge_scaled(a, b, scale, stride) : judge_scaled(a, b, NULL, stride);
}

INLINE double sum_of_powers(const double *values, int stride, bool squared)
{
    Doubles sums[2] = {{0}};

    for (int i = 0; i < stride; i += RK_DOUBLE_LANES) {
        Doubles value = AT(Doubles, values + i), waiting = sums[1];

        /* The two sums take turns, which halves the chain of additions. */
        sums[1] = sums[0] + (squared ? value * value : value);
        sums[0] = waiting;
    }
    return double_total(sums[0] + sums[1]);
}

static double sum(const double *values, int stride)
{
    return sum_of_powers(values, stride, false);
}

static double square(const double *values, int stride)
{
    return sum_of_powers(values, stride, true);
}

static inline double largest(const double *values, int stride)
{
    Doubles most = {0};

    for (int i = 0; i < stride; i += RK_DOUBLE_LANES)
        most = double_greatest(most, double_magnitude(AT(Doubles, values + i)));

    double low = most[0] > most[2] ? most[0] : most[2];
    double high = most[1] > most[3] ? most[1] : most[3];
    return low > high ? low : high;
}

static void rescale(double *values, int count, double shift, double factor)
{
    for (int i = 0; i < count; i++)
        values[i] = (values[i] - shift) * factor;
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
