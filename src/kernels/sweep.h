/*
 * sweep.h: the screens' products, and the bounds of pack.h that follow from them.
 *
 * Rows lie across the lanes and centers are broadcast, so the argmin needs no step across lanes,
 * and any number of centers and dimensions fills the vectors.
 */

#define PANEL (2 * LANES)
#define PANEL_LANES ((uint32_t)(((uint64_t)1 << PANEL) - 1))
#define STRIP_WIDTH 8

/* gain and slack are negated, as a score takes them. */
typedef struct RowTerms {
    Floats square, gain, slack, margin;
} RowTerms;

typedef struct CenterTerms {
    Floats square, ratio, margin, length;
} CenterTerms;

/* Each lane's two least scores so far. A score is a lower bound without the row's square. */
typedef struct TopTwo {
    Floats first, second;
    Ints leader;
} TopTwo;

INLINE RowTerms row_terms(const RkPackedCenters *centers, const void *const *heads)
{
    Words head[4];

    transpose(heads, 0, head);

    Floats step = (Floats)head[1], error = (Floats)head[2], length = (Floats)head[3];
    return (RowTerms){
        (Floats)head[0], step * (centers->precision == RK_INT16 ? -2 / INT16_LENGTH : -2),
        -2 * (error + (length + error) * centers->relative_error), length * length * 0x1p-17F};
}

INLINE CenterTerms center_terms(const void *const *heads)
{
    Words head[4];

    transpose(heads, 0, head);
    return (CenterTerms){(Floats)head[0], (Floats)head[1], (Floats)head[2], (Floats)head[3]};
}

INLINE Words product(RkPrecision precision, Words total, Words rows, Words centers)
{
    return precision == RK_FLOAT32
               ? (Words)multiply_add((Floats)rows, (Floats)centers, (Floats)total)
           : precision == RK_INT16 ? dot_shorts(total, rows, centers)
                                   : dot_bytes(total, rows, centers);
}

/* Only RK_INT8 has a ratio of its own for each center; the others' is in the gain. */
INLINE Floats score(RkPrecision precision, Words products, const RowTerms *row,
                    const CenterTerms *center)
{
    Floats dot = precision == RK_FLOAT32 ? (Floats)products
                                         : __builtin_convertvector((Ints)products, Floats);

    if (precision == RK_INT8)
        dot *= center->ratio;
    return multiply_add(center->length, multiply_add(dot, row->gain, row->slack), center->square);
}

INLINE Floats high_from_low(Floats low, const RowTerms *row, const CenterTerms *center)
{
    return multiply_add(-2 * center->length, row->slack, low) + (row->margin + center->margin);
}

INLINE void enter(TopTwo *top_two, RkPrecision precision, const RkPackedCenters *centers,
                  int center, Words products, const RowTerms *row, float *lower_bounds)
{
    const RkCenterHead *head = &centers->heads[center];
    CenterTerms terms = {spread(head->square), spread(head->ratio), {}, spread(head->length)};
    Floats value = score(precision, products, row, &terms);

    top_two->leader = where_less(value, top_two->first, (Ints)spread_word(center), top_two->leader);
    top_two->second = least(top_two->second, greatest(top_two->first, value));
    top_two->first = least(top_two->first, value);
    if (lower_bounds)
        AT(Floats, lower_bounds + (size_t)center * RK_BATCH) = value + row->square;
}

INLINE TopTwo start_top_two(void)
{
    return (TopTwo){spread(INFINITY), spread(INFINITY), {}};
}

INLINE void finish_top_two(const TopTwo *top_two, const RkPackedCenters *centers,
                           const RowTerms *row, RkLeaders *leaders, int lane)
{
    const void *heads[LANES];

    AT(Ints, leaders->center + lane) = top_two->leader;
    for (int i = 0; i < LANES; i++)
        heads[i] = &centers->heads[leaders->center[lane + i]];

    CenterTerms leader = center_terms(heads);
    Floats high = high_from_low(top_two->first + row->square, row, &leader);

    AT(Floats, leaders->upper + lane) = root(greatest(high, spread(0))) * (1 + 0x1p-21F);
    AT(Floats, leaders->lower + lane) =
        root(greatest(top_two->second + row->square, spread(0))) * (1 - 0x1p-21F);
    leaders->close |=
        lane_bits(AT(Floats, leaders->upper + lane) >= AT(Floats, leaders->lower + lane)) << lane;
}

/* As product, but it may leave narrow sums. */
INLINE Words running_product(RkPrecision precision, Words total, Words rows, Words centers)
{
#ifdef NARROW_SUMS
    if (precision == RK_INT8)
        return add_halves(total, multiply_bytes(rows, centers));
#endif
    return product(precision, total, rows, centers);
}

/* A panel times CENTER_STEP centers, over some of the words. RK_INT8 starts from that offset. */
INLINE void multiply_words(RkPrecision precision, const RkPackedCenters *centers, int first,
                           const Words *panel, size_t word, size_t end, size_t offset,
                           Words totals[CENTER_STEP][2])
{
    const uint32_t *values = centers->values + (size_t)first * centers->stride;

    UNROLLED for (int i = 0; i < CENTER_STEP; i++) totals[i][0] = totals[i][1] = spread_word(
        precision == RK_INT8 ? centers->offsets[(first + i) * rk_offset_stride(centers) + offset]
                             : 0);
    _Pragma("GCC unroll 2") for (; word < end; word++)
    {
        Words low = panel[2 * word], high = panel[2 * word + 1];

        UNROLLED for (int i = 0; i < CENTER_STEP; i++)
        {
            Words center = spread_word(AT(uint32_t, values + (size_t)i * centers->stride + word));

            totals[i][0] = running_product(precision, totals[i][0], low, center);
            totals[i][1] = running_product(precision, totals[i][1], high, center);
        }
    }
}

INLINE void multiply_panel(RkPrecision precision, const RkPackedCenters *centers, int first,
                           const Words *panel, Words totals[CENTER_STEP][2])
{
    const size_t words = centers->words;

#ifdef NARROW_SUMS
    if (precision == RK_INT8) {
        UNROLLED for (int i = 0; i < CENTER_STEP; i++) totals[i][0] = totals[i][1] = (Words){};
        for (size_t word = 0; word < words; word += RK_STRETCH) {
            Words halves[CENTER_STEP][2];

            multiply_words(RK_INT8, centers, first, panel, word,
                           word + RK_STRETCH < words ? word + RK_STRETCH : words,
                           1 + word / RK_STRETCH, halves);
            UNROLLED for (int i = 0; i < CENTER_STEP; i++)
            {
                totals[i][0] = add_widened(totals[i][0], halves[i][0]);
                totals[i][1] = add_widened(totals[i][1], halves[i][1]);
            }
        }
        return;
    }
#endif
    multiply_words(precision, centers, first, panel, 0, words, 0, totals);
}

INLINE void sweep_panel(RkPrecision precision, const RkPackedCenters *shared, const RkBatch *batch,
                        int lane, Words *restrict panel, float *restrict lower_bounds,
                        RkLeaders *leaders)
{
    /* A copy that no store can alias stays in registers. */
    const RkPackedCenters centers = *shared;
    const char *ahead = batch->ahead, *ahead_end = ahead;
    size_t share = 0;

    /* With nothing to fetch it can be NULL, which allows no arithmetic. */
    if (ahead) {
        share = (size_t)(batch->ahead_end - ahead) / (RK_BATCH / PANEL);
        ahead += share * (lane / PANEL);
        ahead_end = ahead + share;
    }

    const int lines = 1 + (int)(share / RK_ALIGNMENT * CENTER_STEP) / centers.count;
    RowTerms rows[2];
    TopTwo top_twos[2];

    for (int half = 0; half < 2; half++) {
        rows[half] = row_terms(&centers, batch->heads + lane + half * LANES);
        top_twos[half] = start_top_two();
        for (int word = 0; word < centers.words; word += 4) {
            Words quad[4];

            transpose(batch->values + lane + half * LANES, word, quad);
            for (int i = 0; i < 4; i++)
                panel[2 * (word + i) + half] = quad[i];
        }
    }
    for (int first = 0; first < centers.count; first += CENTER_STEP) {
        Words totals[CENTER_STEP][2];

        ahead = fetch_ahead(ahead, ahead_end, lines);
        multiply_panel(precision, &centers, first, panel, totals);
        UNROLLED for (int i = 0; i < CENTER_STEP; i++)
        {
            enter(&top_twos[0], precision, &centers, first + i, totals[i][0], &rows[0],
                  lower_bounds ? lower_bounds + lane : NULL);
            enter(&top_twos[1], precision, &centers, first + i, totals[i][1], &rows[1],
                  lower_bounds ? lower_bounds + lane + LANES : NULL);
        }
    }
    for (int half = 0; half < 2; half++)
        finish_top_two(&top_twos[half], &centers, &rows[half], leaders, lane + half * LANES);
}

/* Two of a sparse row's values times a strip of centers, which here lie across the lanes. */
INLINE void add_two_columns(const int16_t *values, const int16_t *first, const int16_t *second,
                            int width, Words *totals)
{
    const Words both = spread_word(AT(uint32_t, values));

    UNROLLED for (int v = 0; v < width; v += 2)
    {
        Words zipped[2];

        zip_shorts(AT(Words, first + v * LANES), AT(Words, second + v * LANES), zipped);
        totals[v] = dot_shorts(totals[v], both, zipped[0]);
        if (v + 1 < width)
            totals[v + 1] = dot_shorts(totals[v + 1], both, zipped[1]);
    }
}

INLINE void sparse_strip(const RkBatch *batch, const int16_t *columns, size_t stride, int width,
                         uint32_t *products)
{
    const char *ahead = batch->ahead;

    for (uint32_t left = batch->wanted; left; left &= left - 1) {
        const RkSparseRow row = batch->sparse[__builtin_ctz(left)];
        Words totals[STRIP_WIDTH] = {};
        int i = 0;

        ahead = fetch_ahead(ahead, batch->ahead_end, 2 + row.count / 16);
        for (; i + 1 < row.count; i += 2)
            add_two_columns(row.values + i, columns + row.indices[i] * stride,
                            columns + row.indices[i + 1] * stride, width, totals);
        if (i < row.count)
            add_two_columns(row.values + i, columns + row.indices[i] * stride, columns, width,
                            totals);
        UNROLLED for (int v = 0; v < width; v++)
            AT(Words, products + __builtin_ctz(left) * stride + v * LANES) = totals[v];
    }
}

static void sparse_products(const RkPackedCenters *centers, const RkBatch *batch,
                            uint32_t *products)
{
    const int stride = rk_column_stride(centers->count, LANES);

    for (int first = 0; first < centers->count; first += STRIP_WIDTH * LANES) {
        const int left = (centers->count - first + LANES - 1) / LANES;

        /* Unrolled, each turn calls the strip with a constant width. */
        UNROLLED for (int width = 1; width <= STRIP_WIDTH;
                      width++) if (width == (left < STRIP_WIDTH ? left : STRIP_WIDTH))
            sparse_strip(batch, centers->columns + first, stride, width, products + first);
    }
}

static void sweep_sparse(const RkPackedCenters *centers, const RkBatch *batch, uint32_t *products,
                         float *lower_bounds, RkLeaders *leaders)
{
    const size_t stride = rk_column_stride(centers->count, LANES);

    sparse_products(centers, batch, products);
    for (int lane = 0; lane < RK_BATCH; lane += LANES) {
        const uint32_t wanted = batch->wanted >> lane & ((1U << LANES) - 1);
        const void *by_row[LANES];

        if (!wanted)
            continue;
        for (int i = 0; i < LANES; i++)
            by_row[i] = products + (lane + (wanted >> i & 1 ? i : __builtin_ctz(wanted))) * stride;

        RowTerms rows = row_terms(centers, batch->heads + lane);
        TopTwo top_two = start_top_two();

        for (int first = 0; first < centers->count; first += 4) {
            Words quad[4];

            transpose(by_row, first, quad);
            UNROLLED for (int i = 0; i < 4; i++)
                enter(&top_two, RK_INT16, centers, first + i, quad[i], &rows,
                      lower_bounds ? lower_bounds + lane : NULL);
        }
        finish_top_two(&top_two, centers, &rows, leaders, lane);
    }
}

INLINE void sweep_dense(RkPrecision precision, const RkPackedCenters *centers, const RkBatch *batch,
                        uint32_t *scratch, float *lower_bounds, RkLeaders *leaders)
{
    for (int lane = 0; lane < RK_BATCH; lane += PANEL) {
        if (!(batch->wanted >> lane & PANEL_LANES))
            continue;
        if (lower_bounds)
            sweep_panel(precision, centers, batch, lane, (Words *)scratch, lower_bounds, leaders);
        else
            sweep_panel(precision, centers, batch, lane, (Words *)scratch, NULL, leaders);
    }
}

static void sweep(const RkPackedCenters *centers, const RkBatch *batch, uint32_t *scratch,
                  float *lower_bounds, RkLeaders *leaders)
{
    leaders->close = 0;
    if (batch->sparse)
        sweep_sparse(centers, batch, scratch, lower_bounds, leaders);
    else if (centers->precision == RK_FLOAT32)
        sweep_dense(RK_FLOAT32, centers, batch, scratch, lower_bounds, leaders);
    else if (centers->precision == RK_INT16)
        sweep_dense(RK_INT16, centers, batch, scratch, lower_bounds, leaders);
    else
        sweep_dense(RK_INT8, centers, batch, scratch, lower_bounds, leaders);
}
