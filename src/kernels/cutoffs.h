/*
 * cutoffs.h: lower bounds against each row's cutoff, as floats or as one byte for each pair.
 */

INLINE Floats gather(const float *values, const int32_t *at)
{
    Floats gathered = {};

    _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) gathered[lane] =
        values[at[lane]];
    return gathered;
}

static int spend_leads(const int32_t *labels, const float *losses, float *leads, int rows,
                       uint16_t *open)
{
    int count = 0;

    for (int first = 0; first < rows; first += RK_BATCH) {
        uint32_t ahead = 0;

        UNROLLED for (int lane = 0; lane < RK_BATCH; lane += LANES)
        {
            Floats lead = AT(Floats, leads + first + lane);

            lead = (lead - gather(losses, labels + first + lane)) * (1 - 0x1p-22F);
            AT(Floats, leads + first + lane) = lead;
            ahead |= lane_bits(lead > 0) << lane;
        }
        if (rows - first < RK_BATCH)
            ahead |= UINT32_MAX << (rows - first);
        count += list_bits(~ahead, first, open + count);
    }
    return count;
}

static void lower_bounds_within(const float *lower_bounds, int count, const float *cutoffs,
                                uint32_t *lanes)
{
    for (int center = 0; center < count; center++, lower_bounds += RK_BATCH) {
        uint32_t within = 0;

        UNROLLED for (int lane = 0; lane < RK_BATCH; lane += LANES) within |=
            lane_bits(AT(Floats, lower_bounds + lane) <= AT(Floats, cutoffs + lane)) << lane;
        lanes[center] = within;
    }
}

static void lower_bounds_to_bytes(const float *lower_bounds, int count, float per_unit,
                                  uint32_t wanted, uint8_t *bytes)
{
    const float rounded_down = per_unit * (1 - 0x1p-20F);
    uint8_t kept[RK_BATCH];

    for (int lane = 0; lane < RK_BATCH; lane++)
        kept[lane] = wanted >> lane & 1 ? 0 : UINT8_MAX;
    for (int center = 0; center < count; center++, lower_bounds += RK_BATCH, bytes += RK_BATCH) {
        UNROLLED for (int lane = 0; lane < RK_BATCH; lane += LANES)
        {
            Floats units =
                root(greatest(AT(Floats, lower_bounds + lane), spread(0))) * rounded_down;
            LaneBytes fresh =
                low_bytes(__builtin_convertvector(least(units, spread(UINT8_MAX)), Ints));
            LaneBytes keep = AT(LaneBytes, kept + lane);

            AT(LaneBytes, bytes + lane) = (AT(LaneBytes, bytes + lane) & keep) | (fresh & ~keep);
        }
    }
}

static void bytes_within(uint8_t *bytes, int count, const uint8_t *drift, const uint8_t *cutoffs,
                         uint32_t *lanes)
{
    const Bytes cutoff = AT(Bytes, cutoffs);

    for (int center = 0; center < count; center++, bytes += RK_BATCH) {
        Bytes bound = AT(Bytes, bytes);

        if (drift && drift[center]) {
            bound = subtract_to_zero(bound, drift[center] + (Bytes){});
            AT(Bytes, bytes) = bound;
        }
        lanes[center] = zero_bytes(subtract_to_zero(bound, cutoff));
    }
}

static int list_pairs(const uint32_t *lanes, int count, RkPair *pairs, int most)
{
    int listed = 0;

    for (int first = 0; first < count; first += RK_BATCH) {
        uint32_t centers = 0;

        UNROLLED for (int i = 0; i < RK_BATCH; i += LANES) centers |=
            lane_bits(AT(Ints, lanes + first + i) != 0) << i;
        if (count - first < RK_BATCH)
            centers &= (1U << (count - first)) - 1;
        for (; centers; centers &= centers - 1) {
            const uint32_t center = (uint32_t)(first + __builtin_ctz(centers));
            uint64_t left = lanes[center];
            const int end = listed + __builtin_popcountll(left);

            if (end > most)
                return -1;
            /*
             * Four at a time, wanted or not, since a loop's length would be mispredicted. Volatile
             * only keeps the compiler from gathering them into a vector, which is slower.
             */
            for (volatile RkPair *pair = pairs + listed; pair < pairs + end; pair += 4) {
                UNROLLED for (int i = 0; i < 4; i++, left &= left - 1) pair[i] =
                    (RkPair){(uint32_t)__builtin_ctzll(left | (uint64_t)1 << RK_BATCH), center};
            }
            listed = end;
        }
    }
    return listed;
}
