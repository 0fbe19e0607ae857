/*
 * records.h: the loops that check, encode and decode a row. They run in the table scan.
 */

/* The values from start on; lanes outside [start, dims) are zero, in any position. */
INLINE Floats last_floats(const char *values, int start, int dims)
{
    static const int32_t order[RK_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    Floats last = {0};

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
    Ints valid = ~(Ints){0}, whole = valid, nonzeros = {0};

    for (int i = 0; i < dims; i += LANES) {
        Floats x = i + LANES <= dims ? AT(Floats, values + sizeof(float) * i)
                                     : last_floats(values, i, dims);
        Floats short_range = least(magnitude(x), spread(INT16_MAX));

        valid &= (x >= floor) & (x <= FLT_MAX);
        whole &= (short_range + 0x1p23F) - 0x1p23F == magnitude(x);
        nonzeros -= x != 0;
    }
    WordQuad counts = fold((Words)nonzeros, false);
    return (RkInspection){lane_bits(~valid) == 0, lane_bits(~whole) ? RK_FORM_FLOAT : RK_FORM_INT16,
                          (int)(counts[0] + counts[1] + counts[2] + counts[3])};
}

static RkInspection inspect_doubles(const char *values, int dims, double lowest)
{
    Longs invalid = {0}, wide = {0}, fractional = {0}, nonzeros = {0};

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
        nonzeros -= x != 0;
    }
    int type = any_long(wide)         ? RK_FORM_DOUBLE
               : any_long(fractional) ? RK_FORM_FLOAT
                                      : RK_FORM_INT16;
    return (RkInspection){!any_long(invalid), type,
                          (int)(nonzeros[0] + nonzeros[1] + nonzeros[2] + nonzeros[3])};
}

static RkInspection inspect(RkVector vector, double lowest)
{
    return vector.is_double ? inspect_doubles(vector.values, vector.dims, lowest)
                            : inspect_floats(vector.values, vector.dims, lowest);
}

INLINE int list_nonzeros(const char *values, int dims, bool is_double, uint16_t *indices)
{
    int count = 0, i = 0;

    for (; !is_double && i + 32 <= dims; i += 32) {
        uint32_t bits = 0;

        UNROLLED for (int lane = 0; lane < 32; lane += LANES) bits |=
            lane_bits(AT(Floats, values + sizeof(float) * (i + lane)) != 0) << lane;
        count += list_bits(bits, i, indices + count);
    }
    for (; i < dims; i++) {
        indices[count] = (uint16_t)i;
        count += is_double ? AT(double, values + sizeof(double) * i) != 0
                           : AT(float, values + sizeof(float) * i) != 0;
    }
    return count;
}

INLINE void narrow(const char *restrict values, bool is_double, const uint16_t *restrict indices,
                   int count, int type, char *restrict out)
{
    for (int i = 0; i < count; i++) {
        size_t from = indices ? indices[i] : (size_t)i;
        float single = is_double ? (float)AT(double, values + sizeof(double) * from)
                                 : AT(float, values + sizeof(float) * from);

        if (type == RK_FORM_INT16)
            AT(int16_t, out + sizeof(int16_t) * i) = (int16_t)(int32_t)single;
        else if (type == RK_FORM_FLOAT)
            AT(float, out + sizeof(float) * i) = single + 0.0F;
        else
            AT(double, out + sizeof(double) * i) = AT(double, values + sizeof(double) * from) + 0.0;
    }
}

/* Each call below has constant arguments, so that it becomes a loop of its own. */
INLINE void narrow_to_type(const char *values, bool is_double, const uint16_t *indices, int count,
                           int type, char *out)
{
    if (type == RK_FORM_INT16)
        narrow(values, is_double, indices, count, RK_FORM_INT16, out);
    else if (type == RK_FORM_FLOAT || !is_double)
        narrow(values, is_double, indices, count, RK_FORM_FLOAT, out);
    else
        narrow(values, is_double, indices, count, RK_FORM_DOUBLE, out);
}

INLINE void encode_from(const char *values, int dims, bool is_double, int form, char *record)
{
    if (form & RK_FORM_SPARSE) {
        uint16_t *indices = (uint16_t *)record;
        int count = list_nonzeros(values, dims, is_double, indices);

        narrow_to_type(values, is_double, indices, count, form & RK_FORM_TYPE,
                       (char *)(indices + count));
    } else {
        narrow_to_type(values, is_double, NULL, dims, form, record);
    }
}

static void encode(RkVector vector, int form, char *record)
{
    if (vector.is_double)
        encode_from(vector.values, vector.dims, true, form, record);
    else
        encode_from(vector.values, vector.dims, false, form, record);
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

    for (; i + RK_DOUBLE_LANES <= count; i += RK_DOUBLE_LANES)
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
