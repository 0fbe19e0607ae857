/*
 * peaks.h: a row's few largest values times a block of centers, a byte for each center and column.
 */

typedef uint16_t Halves VECTOR(4 * LANES);
typedef int16_t SignedHalves VECTOR(4 * LANES);

#define PEAK_VECTORS 4
#define PEAK_RUN (PEAK_VECTORS * (int)sizeof(Halves))

INLINE int list_hits(SignedHalves scores, int16_t floor, int first_slot, RkPeakHit *hits, int count)
{
    for (uint32_t words = lane_bits((Ints)(scores >= floor) != 0); words; words &= words - 1) {
        const int word = __builtin_ctz(words);

        for (int half = 2 * word; half < 2 * word + 2; half++) {
            hits[count] = (RkPeakHit){(uint16_t)(first_slot + 2 * half), scores[half]};
            count += scores[half] >= floor;
        }
    }
    return count;
}

/*
 * Two bytes share a 16-bit lane. Multiplying the whole lane gives the low byte's product plus 256
 * times the high byte's, modulo 2^16, so the high byte's own products recover both.
 */
static int peak_hits(const uint8_t *block, int width, int slots, const RkPeak *peaks,
                     int peak_count, int floor, bool cold, RkPeakHit *hits)
{
    const int low_byte = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    uint16_t unbias = 0;
    int count = 0;

    for (int i = 0; i < peak_count; i++) {
        const char *column = (const char *)block + (size_t)peaks[i].column * width;

        unbias -= (uint16_t)(RK_PEAK_BIAS * peaks[i].weight);
        if (cold)
            fetch_ahead(column, column + slots, width / RK_ALIGNMENT);
    }
    for (int first = 0; first < slots; first += PEAK_RUN) {
        Halves both[PEAK_VECTORS], high[PEAK_VECTORS];
        SignedHalves passed = {0};

        UNROLLED for (int v = 0; v < PEAK_VECTORS; v++)
        {
            high[v] = unbias + (Halves){0};
            both[v] = (uint16_t)(unbias * 257) + (Halves){0};
        }
        for (int i = 0; i < peak_count; i++) {
            const uint8_t *column = block + (size_t)peaks[i].column * width + first;
            const Halves weight = (uint16_t)peaks[i].weight + (Halves){0};

            UNROLLED for (int v = 0; v < PEAK_VECTORS; v++)
            {
                const Halves bytes = AT(Halves, column + v * sizeof(Halves));

                both[v] += bytes * weight;
                high[v] += (bytes >> 8) * weight;
            }
        }
        UNROLLED for (int v = 0; v < PEAK_VECTORS; v++)
        {
            both[v] -= high[v] << 8;
            passed |= ((SignedHalves)both[v] >= (int16_t)floor) |
                      ((SignedHalves)high[v] >= (int16_t)floor);
        }
        if (!lane_bits((Ints)passed != 0))
            continue;
        UNROLLED for (int v = 0; v < PEAK_VECTORS; v++)
        {
            const int slot = first + v * (int)sizeof(Halves);

            count = list_hits((SignedHalves)both[v], (int16_t)floor, slot + low_byte, hits, count);
            count =
                list_hits((SignedHalves)high[v], (int16_t)floor, slot + 1 - low_byte, hits, count);
        }
    }
    return count;
}
