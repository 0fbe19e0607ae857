/*
 * records.h: the loops that check, encode and decode a row. They run in the table scan.
 */

/* The values from start on; lanes outside [start, dims) are zero, in any position. */
INLINE Floats last_floats(const char *values, int start, int dims)
{
    static const int32_t order[RK_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    Floats last = {};

    if (start > 0)
        return (Floats)(AT(Ints, values + sizeof(float) * (dims - LANES)) &
                        (AT(Ints, order) >= LANES - (dims - start)));
    for (int i = 0; i < dims; i++)
        last = (Floats)((Ints)last | ((Ints)spread(AT(float, values + sizeof(float) * i)) &
                                      (AT(Ints, order) == i)));
    return last;
}

static RkInspection inspect_floats(const char *values, int dims, double lowest)
{
    /* Rounded up, since log1p's limit lies between two floats. */
    float floor = lowest < -1 ? -FLT_MAX : lowest < 0 ? -1 + FLT_EPSILON / 2 : 0;
    Ints valid = ~(Ints){}, whole = valid;

    for (int i = 0; i < dims; i += LANES) {
        Floats x = i + LANES <= dims ? AT(Floats, values + sizeof(float) * i)
                                     : last_floats(values, i, dims);
        Floats short_range = least(magnitude(x), spread(INT16_MAX));

        valid &= (x >= floor) & (x <= FLT_MAX);
        whole &= (short_range + 0x1p23F) - 0x1p23F == magnitude(x);
    }
    return (RkInspection){lane_bits(~valid) == 0,
                          lane_bits(~whole) ? RK_FORM_FLOAT : RK_FORM_INT16};
}

static RkInspection inspect_doubles(const char *values, int dims, double lowest)
{
    Longs invalid = {}, wide = {}, fractional = {};

    for (int i = 0; i < dims; i += RK_DOUBLE_LANES) {
        const char *at = values + sizeof(double) * i;
        int left = dims - i;
        Doubles x = left >= RK_DOUBLE_LANES
                        ? AT(Doubles, at)
                        : (Doubles){AT(double, at), left > 1 ? AT(double, at + 8) : 0,
                                    left > 2 ? AT(double, at + 16) : 0, 0};
        Doubles size = double_magnitude(x);

        invalid |= ~((x >= lowest) & (x <= RK_MAX_MAGNITUDE));
        wide |= double_widen(__builtin_convertvector(x, FloatQuad)) != x;
        fractional |= ((size + 0x1p52) - 0x1p52 != size) | (size > INT16_MAX);
    }
    int type = any_long(wide)         ? RK_FORM_DOUBLE
               : any_long(fractional) ? RK_FORM_FLOAT
                                      : RK_FORM_INT16;
    return (RkInspection){!any_long(invalid), type};
}

static RkInspection inspect(RkVector vector, double lowest)
{
    return vector.is_double ? inspect_doubles(vector.values, vector.dims, lowest)
                            : inspect_floats(vector.values, vector.dims, lowest);
}

/* A bit for each of 32 values that is not zero. */
INLINE uint32_t nonzero_bits(const char *values, bool is_double)
{
    uint32_t bits = 0;

    if (is_double)
        for (int i = 0; i < 32; i++)
            bits |= (uint32_t)(AT(uint64_t, values + sizeof(double) * i) << 1 != 0) << i;
    else
        UNROLLED for (int lane = 0; lane < 32; lane += LANES) bits |=
            lane_bits(AT(Floats, values + sizeof(float) * lane) != 0) << lane;
    return bits;
}

/* The vector has at least 32 values. */
INLINE int compact_from(const char *values, int dims, bool is_double, int most,
                        uint16_t *restrict indices, char *restrict out)
{
    const size_t size = is_double ? sizeof(double) : sizeof(float);
    int count = 0;

    /* A dense row shows itself quickly, and is spared the listing. */
    for (int i = 0; i + 32 <= dims && nonzero_bits(values + size * i, is_double) == UINT32_MAX;
         i += 32)
        if (i + 32 > most)
            return -1;
    for (int i = 0; i < dims; i += 32) {
        const int start = i + 32 <= dims ? i : dims - 32;
        const uint32_t bits = nonzero_bits(values + size * start, is_double) >> (i - start);

        count += list_bits(bits, i, indices + count);
        if (count > most)
            return -1;
    }
    UNROLLED for (int i = 0; i < count; i++)
    {
        if (is_double)
            AT(uint64_t, out + size * i) = AT(uint64_t, values + size * indices[i]);
        else
            AT(uint32_t, out + size * i) = AT(uint32_t, values + size * indices[i]);
    }
    return count;
}

static int compact(RkVector vector, int most, uint16_t *indices, void *values)
{
    return vector.is_double
               ? compact_from(vector.values, vector.dims, true, most, indices, values)
               : compact_from(vector.values, vector.dims, false, most, indices, values);
}

INLINE void narrow(const char *restrict values, bool is_double, int count, int type,
                   char *restrict out)
{
    for (int i = 0; i < count; i++) {
        const float single = is_double ? (float)AT(double, values + sizeof(double) * i)
                                       : AT(float, values + sizeof(float) * i);

        if (type == RK_FORM_INT16)
            AT(int16_t, out + sizeof(int16_t) * i) = (int16_t)(int32_t)single;
        else if (type == RK_FORM_FLOAT)
            AT(float, out + sizeof(float) * i) = single + 0.0F;
        else
            AT(double, out + sizeof(double) * i) = AT(double, values + sizeof(double) * i) + 0.0;
    }
}

/* Each call has constant arguments, so that it becomes a loop of its own. */
static void encode(RkVector vector, int type, char *out)
{
    if (type == RK_FORM_DOUBLE)
        narrow(vector.values, true, vector.dims, RK_FORM_DOUBLE, out);
    else if (vector.is_double && type == RK_FORM_FLOAT)
        narrow(vector.values, true, vector.dims, RK_FORM_FLOAT, out);
    else if (vector.is_double)
        narrow(vector.values, true, vector.dims, RK_FORM_INT16, out);
    else if (type == RK_FORM_FLOAT)
        narrow(vector.values, false, vector.dims, RK_FORM_FLOAT, out);
    else
        narrow(vector.values, false, vector.dims, RK_FORM_INT16, out);
}

INLINE double value_at(const char *values, int type, int i)
{
    return type == RK_FORM_INT16   ? AT(int16_t, values + sizeof(int16_t) * i)
           : type == RK_FORM_FLOAT ? AT(float, values + sizeof(float) * i)
                                   : AT(double, values + sizeof(double) * i);
}

INLINE void decode_type(const char *values, int type, int count, double *out)
{
    int i = 0;

    _Pragma("GCC unroll 4") for (; i + RK_DOUBLE_LANES <= count; i += RK_DOUBLE_LANES)
        AT(Doubles, out + i) =
            type == RK_FORM_INT16   ? shorts_to_doubles(values + sizeof(int16_t) * i)
            : type == RK_FORM_FLOAT ? double_widen(AT(FloatQuad, values + sizeof(float) * i))
                                    : AT(Doubles, values + sizeof(double) * i);
    if (i < count)
        AT(Doubles, out + i) =
            (Doubles){value_at(values, type, i), i + 1 < count ? value_at(values, type, i + 1) : 0,
                      i + 2 < count ? value_at(values, type, i + 2) : 0, 0};
}

static void decode(const char *values, int type, int count, double *out)
{
    if (type == RK_FORM_INT16)
        decode_type(values, RK_FORM_INT16, count, out);
    else if (type == RK_FORM_FLOAT)
        decode_type(values, RK_FORM_FLOAT, count, out);
    else
        decode_type(values, RK_FORM_DOUBLE, count, out);
}

static void scatter(const double *values, const uint16_t *indices, int count, double fill,
                    double *out, int dims)
{
    for (int i = 0; i < dims; i++)
        out[i] = fill;
    for (int i = 0; i < count; i++)
        out[indices[i]] = values[i];
}
