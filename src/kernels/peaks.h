/*
 * peaks.h: a row's few largest values against a block of centers, with four bits for each center
 * and column. Each peak brings a table of the most that it can add to a score, by those four bits.
 */

#define PEAK_VECTORS (RK_PEAK_RUN / 2 / RK_BATCH)

static int peak_hits(const uint8_t *block, int pitch, int slots, const RkPeak *peaks,
                     int peak_count, const RkPeakTable *tables, int floor, RkPeakHit *hits)
{
    const Bytes floors = (uint8_t)floor + (Bytes){};
    int count = 0;

    for (int first = 0; first < slots; first += RK_PEAK_RUN) {
        Bytes scores[2 * PEAK_VECTORS] = {}, short_by = floors;

        for (int i = 0; i < peak_count; i++) {
            const uint8_t *column = block + (size_t)peaks[i].column * pitch + first / 2;
            const Bytes table = spread_table(tables[peaks[i].weight]);

            UNROLLED for (int v = 0; v < PEAK_VECTORS; v++)
            {
                typedef uint16_t BytePairs VECTOR(RK_BATCH);
                Bytes levels = AT(Bytes, column + v * RK_BATCH);

                IN_REGISTER(levels);
                scores[2 * v] = add_to_limit(scores[2 * v], look_up(table, levels & 15));
                scores[2 * v + 1] = add_to_limit(
                    scores[2 * v + 1], look_up(table, (Bytes)((BytePairs)levels >> 4) & 15));
            }
        }
        UNROLLED for (int v = 0; v < 2 * PEAK_VECTORS; v++) short_by =
            least_bytes(short_by, subtract_to_zero(floors, scores[v]));
        if (!zero_bytes(short_by))
            continue;

        uint8_t kept[RK_PEAK_RUN];

        UNROLLED for (int v = 0; v < 2 * PEAK_VECTORS; v++) AT(Bytes, kept + v * RK_BATCH) =
            scores[v];
        for (int start = 0; start < RK_PEAK_RUN; start += 2 * RK_BATCH) {
            uint64_t passed =
                zero_bytes(subtract_to_zero(floors, AT(Bytes, kept + start))) |
                (uint64_t)zero_bytes(subtract_to_zero(floors, AT(Bytes, kept + start + RK_BATCH)))
                    << RK_BATCH;

            for (; passed; passed &= passed - 1) {
                const int at = start + __builtin_ctzll(passed);

                hits[count] = (RkPeakHit){(uint16_t)(first + at), kept[at]};
                count += first + at < slots;
            }
        }
    }
    return count;
}
