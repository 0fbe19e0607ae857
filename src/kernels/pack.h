/*
 * pack.h: rows and centers in the screens' short forms, and the error bound that goes with them.
 *
 * In the frame's space a row x is stored as step * q, with |x - step * q| <= error, and a center c
 * likewise, with an error of at most rho * |c|. Write x' and c' for the stored vectors. Then
 *
 *     x.c - x'.c' = (x - x').c + x'.(c - c'),
 *
 * which by Cauchy and Schwarz is at most |c| * (error + (|x| + error) * rho) in magnitude. Call
 * twice the bracket the row's slack. Integer products are exact: int16 vectors have length at most
 * 32,128, and 65,535 * 255 * 127 < 2^31. A float32 product of n terms is off by at most
 * 1.01 * (n + 2) * 2^-24 * |x'| |c'|, in any order, fused or not; rho includes that. So
 *
 *     low  = |x|^2 + |c|^2 - 2 x'.c' - |c| * slack  <=  |x - c|^2  <=  low + 2 |c| * slack.
 *
 * Fewer than 12 float roundings go into low, each of a term below |x|^2 + |c|^2, so they come to
 * less than 2^-20 of that. Each square is stored 2^-19 too small to make up for them, and the
 * upper bound gets 2^-17 back. That leaves the judge's own rounding, below 2^-40, far behind.
 *
 * Vectors shorter than 2^-50 are stored as zero; an absolute margin of 2^-60 covers that and any
 * underflow. A row longer than 2^40 gets a low below zero for every center, and so keeps them all.
 * A center longer than 2^45 is at least 2^44 from any other row, and has no upper bound.
 */

#define INT16_LENGTH 32000.0F

INLINE float lane_total(Floats values)
{
    FloatQuad quad = (FloatQuad)fold((Words)values, true);

    return (quad[0] + quad[2]) + (quad[1] + quad[3]);
}

/* Returns whether the vector has packed values; if not, they are all zero. */
INLINE bool start_head(double square, bool is_center, RkRowHead *head)
{
    if (!(square <= (is_center ? 0x1p90 : 0x1p80))) {
        *head = is_center ? (RkRowHead){.square = 0x1p88F, .error = INFINITY}
                          : (RkRowHead){.square = -0x1p101F, .length = 0x1p63F};
        return false;
    }
    *head = (RkRowHead){.square = (float)square * (1 - 0x1p-19F) - 0x1p-61F};
    if (square < 0x1p-100)
        return false;
    head->length = sqrtf((float)square);
    /* The values' own rounding to float, and that of the arithmetic that packs them. */
    head->error = head->length * 0x1p-22F;
    return true;
}

/* In place: the packed values take no more room. */
INLINE void quantize(float *values, int count, RkPrecision precision, int bias, RkRowHead *head)
{
    char *out = (char *)values;
    const float step = head->step, per_step = 1 / step;
    Floats residue = {};

    for (int i = 0; i < count; i += LANES) {
        Floats value = AT(Floats, values + i);

        if (precision == RK_FLOAT32) {
            AT(Floats, out + sizeof(float) * i) = value * per_step;
            continue;
        }
        Floats rounded = (value * per_step + 0x1.8p23F) - 0x1.8p23F;
        Floats miss = value - rounded * step;
        Ints whole = __builtin_convertvector(rounded, Ints);

        residue += miss * miss;
        if (precision == RK_INT16)
            AT(LaneShorts, out + sizeof(int16_t) * i) = to_shorts(whole);
        else
            AT(LaneBytes, out + i) = low_bytes(whole + bias);
    }
    head->error += 1.002F * sqrtf(lane_total(residue));
}

static float largest_float(const float *values, int count)
{
    Floats most = {};
    float result = 0;

    for (int i = 0; i < count; i += LANES)
        most = greatest(most, magnitude(AT(Floats, values + i)));
    for (int lane = 0; lane < LANES; lane++)
        result = most[lane] > result ? most[lane] : result;
    return result;
}

static float byte_step(const float *values, int count, bool is_center)
{
    float step = largest_float(values, count) / (is_center ? INT8_MAX : BYTE_LIMIT);

#ifdef NARROW_SUMS
    float longest = 0;

    for (int first = 0; first < count; first += 4 * RK_STRETCH) {
        Floats squares = {};

        for (int i = first; i < first + 4 * RK_STRETCH && i < count; i += LANES)
            squares = multiply_add(AT(Floats, values + i), AT(Floats, values + i), squares);

        const FloatQuad quad = (FloatQuad)fold((Words)squares, true);
        const float low = quad[0] + quad[1], high = quad[2] + quad[3];

        longest = low > longest ? low : longest;
        longest = high > longest ? high : longest;
    }
    step = fmaxf(step, sqrtf(longest) / (is_center ? CENTER_HALF_LENGTH : ROW_HALF_LENGTH));
#endif
    return step;
}

INLINE Floats enter_vector(const double *row, const RkFrame *frame, int first, bool may_end,
                           Doubles *squares)
{
    FloatQuad quads[LANES / 4];

    UNROLLED for (int quad = 0; quad < LANES / 4; quad++)
    {
        const int i = first + 4 * quad;
        Doubles value = {};

        if (!may_end || i < frame->stride)
            value = (AT(Doubles, row + i) - AT(Doubles, frame->origin + i)) *
                    AT(Doubles, frame->scale + i);
        squares[quad % 2] += value * value;
        quads[quad] = __builtin_convertvector(value, FloatQuad);
    }
    return join_quads(quads);
}

/*
 * Writes count values, zero past the frame's stride, and returns their squared length. They are
 * stored as the whole vectors that will be loaded, since a load that spans two stores has to wait.
 */
INLINE double enter_frame(const double *row, const RkFrame *frame, int count, float *out)
{
    const RkFrame local = *frame;
    Doubles squares[2] = {};
    int first = 0;

    for (; first + LANES <= local.stride; first += LANES)
        AT(Floats, out + first) = enter_vector(row, &local, first, false, squares);
    for (; first < count; first += LANES)
        AT(Floats, out + first) = enter_vector(row, &local, first, true, squares);
    return double_total(squares[0] + squares[1]);
}

INLINE void pack_as(RkPrecision precision, const double *row, const RkFrame *frame, bool is_center,
                    float *scratch, uint32_t *values, int words, RkRowHead *result)
{
    /* Whole vectors, and whole groups of four words. */
    const int count = rk_round_up(frame->stride, LANES > 4 << precision ? LANES : 4 << precision);
    size_t written = 0;
    RkRowHead head;

    if (start_head(enter_frame(row, frame, count, scratch), is_center, &head)) {
        head.step = precision == RK_FLOAT32 ? head.length
                    : precision == RK_INT16 ? head.length * (1 / INT16_LENGTH)
                                            : byte_step(scratch, count, is_center);
        quantize(scratch, count, precision, is_center ? 0 : BYTE_BIAS, &head);
        written = (size_t)count * sizeof(float) >> precision;
    }
    UNROLLED for (size_t at = 0; at < sizeof(uint32_t) * words; at += sizeof(WordQuad))
        AT(WordQuad, (char *)values + at) =
            at < written ? AT(WordQuad, (char *)scratch + at) : (WordQuad){};
    *result = head;
}

static void pack(const double *row, const RkFrame *frame, RkPrecision precision, bool is_center,
                 float *scratch, uint32_t *values, int words, RkRowHead *head)
{
    if (precision == RK_FLOAT32)
        pack_as(RK_FLOAT32, row, frame, is_center, scratch, values, words, head);
    else if (precision == RK_INT16)
        pack_as(RK_INT16, row, frame, is_center, scratch, values, words, head);
    else
        pack_as(RK_INT8, row, frame, is_center, scratch, values, words, head);
}

/*
 * Under Pearson the row is z + fill in every column, where z is sparse. A center sums to zero, to
 * within 1e-9, so its product with z is that with the row, to well within the roundings allowed
 * above. So z stands in for x in the slack.
 *
 * Only count of a center's values meet z, each off by at most half a step. That bounds rho better
 * than the center's whole error does, so it goes into the row's error here.
 */
static void pack_sparse(const double *values, const uint16_t *indices, int count, double fill,
                        int dims, const double *scale, double uniform_scale, float *out,
                        RkRowHead *head)
{
    Doubles squares = {}, sums = {};
    int i = 0;

    for (; i < count; i += RK_DOUBLE_LANES) {
        Doubles value = AT(Doubles, values + i) - fill, factor = uniform_scale - (Doubles){};

        for (int lane = 0; scale && lane < RK_DOUBLE_LANES; lane++)
            factor[lane] = scale[indices[i + lane < count ? i + lane : i]];
        value = (Doubles)((Longs)(value * factor) & ((Longs){0, 1, 2, 3} + i < count));
        squares += value * value;
        sums += value;
        AT(FloatQuad, out + i) = __builtin_convertvector(value, FloatQuad);
    }
    AT(Floats, out + count) = (Floats){};

    double square = double_total(squares), shift = fill * uniform_scale;

    if (!start_head(square + shift * (2 * double_total(sums) + shift * dims), false, head)) {
        memset(out, 0, sizeof(int16_t) * (count + 1));
        return;
    }
    head->length = sqrtf((float)square);
    head->step = head->length * (1 / INT16_LENGTH);
    quantize(out, count, RK_INT16, 0, head);
    head->error +=
        (head->length + head->error) * (0x1p-20F + sqrtf((float)count) * (0.51F / INT16_LENGTH));
}
