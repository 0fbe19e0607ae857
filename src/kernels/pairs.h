/*
 * pairs.h: the bounds of sweep.h for chosen pairs of a row and a center.
 */

/* Leaves each of four products as four parts to be added up. */
INLINE void dense_quartet(RkPrecision precision, const RkPackedCenters *centers,
                          const RkBatch *batch, const RkPair *pairs, WordQuad *parts)
{
    const uint32_t *row[4], *center[4];
    Words totals[4] = {{0}};

    UNROLLED for (int i = 0; i < 4; i++)
    {
        row[i] = batch->values[pairs[i].lane];
        center[i] = centers->values + (size_t)pairs[i].center * centers->stride;
    }
    for (int word = 0; word < centers->words; word += LANES)
        UNROLLED for (int i = 0; i < 4; i++) totals[i] =
            product(precision, totals[i], AT(Words, row[i] + word), AT(Words, center[i] + word));
    UNROLLED for (int i = 0; i < 4; i++)
    {
        parts[i] = fold(totals[i], precision == RK_FLOAT32);
        if (precision == RK_INT8)
            parts[i] += (WordQuad){(uint32_t)centers->offsets[pairs[i].center]};
    }
}

INLINE WordQuad sparse_pair(const RkPackedCenters *centers, const RkBatch *batch, RkPair pair)
{
    const RkSparseRow *row = &batch->sparse[pair.lane];
    const uint32_t *center = centers->values + (size_t)pair.center * centers->stride;
    const uint16_t *at = row->indices;
    FloatQuad total = {0};
    int i = 0;

    for (; i + 4 <= row->count; i += 4)
        total += AT(FloatQuad, row->values + i) *
                 (FloatQuad)(WordQuad){center[at[i]], center[at[i + 1]], center[at[i + 2]],
                                       center[at[i + 3]]};
    for (; i < row->count; i++)
        total[0] += row->values[i] * AT(float, center + at[i]);
    return (WordQuad)total;
}

INLINE void bound_pairs(RkPrecision precision, const RkPackedCenters *centers, const RkBatch *batch,
                        const RkPair *pairs, int count, float *lows, float *highs)
{
    for (int first = 0; first < count; first += LANES) {
        const void *row_heads[LANES], *center_heads[LANES], *by_pair[LANES];
        WordQuad parts[LANES] = {{0}};
        Words quad[4];

        for (int i = 0; i < LANES; i++) {
            row_heads[i] = batch->heads[pairs[first + i].lane];
            center_heads[i] = &centers->heads[pairs[first + i].center];
            by_pair[i] = &parts[i];
        }
        if (precision == RK_FLOAT32 && batch->sparse)
            for (int i = 0; i < LANES && first + i < count; i++)
                parts[i] = sparse_pair(centers, batch, pairs[first + i]);
        else
            for (int i = 0; i < LANES && first + i < count; i += 4)
                dense_quartet(precision, centers, batch, pairs + first + i, parts + i);
        transpose(by_pair, 0, quad);

        Words products =
            precision == RK_FLOAT32
                ? (Words)(((Floats)quad[0] + (Floats)quad[1]) + ((Floats)quad[2] + (Floats)quad[3]))
                : (quad[0] + quad[1]) + (quad[2] + quad[3]);
        RowTerms row = row_terms(centers, row_heads);
        CenterTerms center = center_terms(center_heads);
        Floats low = score(precision, products, &row, &center) + row.square;

        AT(Floats, lows + first) = low;
        AT(Floats, highs + first) = greatest(high_from_low(low, &row, &center), spread(0));
    }
}

static void pairs(const RkPackedCenters *centers, const RkBatch *batch, RkPair *list, int count,
                  float *lows, float *highs)
{
    for (int i = count; i % LANES != 0; i++)
        list[i] = list[0];
    if (centers->precision == RK_FLOAT32)
        bound_pairs(RK_FLOAT32, centers, batch, list, count, lows, highs);
    else if (centers->precision == RK_INT16)
        bound_pairs(RK_INT16, centers, batch, list, count, lows, highs);
    else
        bound_pairs(RK_INT8, centers, batch, list, count, lows, highs);
}
