/*
 * pairs.h: the bounds of sweep.h for chosen pairs of a row and a center.
 */

/* Pairs are taken this many at a time, in slices of this many words, to stay in the first cache. */
#define PAIR_RUN 256
#define SLICE_WORDS 208

/* Adds to each of four products, which are kept as four parts each. */
INLINE void dense_quartet(RkPrecision precision, const RkPackedCenters *centers,
                          const RkBatch *batch, const RkPair *pairs, int first_word, int end_word,
                          WordQuad *parts)
{
    const uint32_t *row[4], *center[4];
    Words totals[4] = {};
    size_t word = first_word;

    UNROLLED for (int i = 0; i < 4; i++)
    {
        row[i] = batch->values[pairs[i].lane];
        center[i] = centers->values + (size_t)pairs[i].center * centers->stride;
    }
    do {
        UNROLLED for (int i = 0; i < 4; i++) totals[i] =
            product(precision, totals[i], AT(Words, row[i] + word), AT(Words, center[i] + word));
    } while ((word += LANES) < (size_t)end_word);
    UNROLLED for (int i = 0; i < 4; i++) parts[i] =
        add_quads(parts[i], fold(totals[i], precision == RK_FLOAT32), precision == RK_FLOAT32);
}

INLINE WordQuad sparse_pair(const RkPackedCenters *centers, const RkBatch *batch, RkPair pair)
{
    const RkSparseRow row = batch->sparse[pair.lane];
    const char *center = (const char *)(centers->values + (size_t)pair.center * centers->stride);
    int32_t total = 0;

    UNROLLED for (int i = 0; i < row.count; i++) total +=
        AT(int16_t, row.values + i) * AT(int16_t, center + sizeof(int16_t) * row.indices[i]);
    return (WordQuad){(uint32_t)total};
}

INLINE void multiply_pairs(RkPrecision precision, const RkPackedCenters *centers,
                           const RkBatch *batch, const RkPair *pairs, int count, WordQuad *parts,
                           const char **ahead)
{
    /* Slices pay only when the rows are used several times each. */
    const int slices = count > 2 * RK_BATCH ? (centers->words + SLICE_WORDS - 1) / SLICE_WORDS : 1;
    const int slice = rk_round_up((centers->words + slices - 1) / slices, LANES);

    for (int i = 0; i < rk_round_up(count, LANES); i++)
        parts[i] = (WordQuad){precision == RK_INT8
                                  ? centers->offsets[pairs[i].center * rk_offset_stride(centers)]
                                  : 0};
    if (precision == RK_INT16 && batch->sparse) {
        for (int i = 0; i < count; i++)
            parts[i] = sparse_pair(centers, batch, pairs[i]);
        return;
    }
    for (int word = 0; word < centers->words; word += slice) {
        const int end = word + slice < centers->words ? word + slice : centers->words;

        for (int i = 0; i < count; i += 4) {
            *ahead = fetch_ahead(*ahead, batch->ahead_end, 1 + (end - word) / 32);
            dense_quartet(precision, centers, batch, pairs + i, word, end, parts + i);
        }
    }
}

INLINE void bound_lanes(RkPrecision precision, const RkPackedCenters *centers, const RkBatch *batch,
                        const RkPair *pairs, const WordQuad *parts, float *lower_bounds,
                        float *upper_bounds)
{
    const void *row_heads[LANES], *center_heads[LANES], *by_pair[LANES];
    Words quad[4];

    for (int i = 0; i < LANES; i++) {
        row_heads[i] = batch->heads[pairs[i].lane];
        center_heads[i] = &centers->heads[pairs[i].center];
        by_pair[i] = &parts[i];
    }
    transpose(by_pair, 0, quad);

    Words products =
        precision == RK_FLOAT32
            ? (Words)(((Floats)quad[0] + (Floats)quad[1]) + ((Floats)quad[2] + (Floats)quad[3]))
            : (quad[0] + quad[1]) + (quad[2] + quad[3]);
    RowTerms row = row_terms(centers, row_heads);
    CenterTerms center = center_terms(center_heads);
    Floats low = score(precision, products, &row, &center) + row.square;

    AT(Floats, lower_bounds) = low;
    AT(Floats, upper_bounds) = greatest(high_from_low(low, &row, &center), spread(0));
}

INLINE void bound_pairs(RkPrecision precision, const RkPackedCenters *centers, const RkBatch *batch,
                        const RkPair *pairs, int count, float *lower_bounds, float *upper_bounds)
{
    const char *ahead = batch->ahead;
    WordQuad parts[PAIR_RUN];

    for (int first = 0; first < count; first += PAIR_RUN) {
        const int run = count - first < PAIR_RUN ? count - first : PAIR_RUN;

        multiply_pairs(precision, centers, batch, pairs + first, run, parts, &ahead);
        for (int i = first; i < first + run; i += LANES)
            bound_lanes(precision, centers, batch, pairs + i, parts + (i - first), lower_bounds + i,
                        upper_bounds + i);
    }
}

static void pairs(const RkPackedCenters *centers, const RkBatch *batch, RkPair *list, int count,
                  float *lower_bounds, float *upper_bounds)
{
    for (int i = count; i % LANES != 0; i++)
        list[i] = list[0];
    if (centers->precision == RK_FLOAT32)
        bound_pairs(RK_FLOAT32, centers, batch, list, count, lower_bounds, upper_bounds);
    else if (centers->precision == RK_INT16)
        bound_pairs(RK_INT16, centers, batch, list, count, lower_bounds, upper_bounds);
    else
        bound_pairs(RK_INT8, centers, batch, list, count, lower_bounds, upper_bounds);
}
