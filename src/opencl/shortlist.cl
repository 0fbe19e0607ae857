/*
 * shortlist.cl: from a row's races to its answer. What 8 bits leave open is tried again in 16.
 */

/* A race that may hide a candidate is run again in 16 bits, unless it has more centers than this. */
#define LONGEST_RERUN 1024

typedef struct Hearing {
    __global const short16 *row, *centers;
    uint values;
    float margin;
    float cutoff; /* a center whose low is above this is of no interest */
    uint count;
    /* The least lows, in order: one more than can be listed, to tell if there are too many. */
    float lows[RK_WIDEST_ANSWER + 1];
    int listed[RK_WIDEST_ANSWER + 1];
} Hearing;

void tighten(Hearing *hearing, float high)
{
    const float reach = sqrt(fmax(high, 0.0f)) + hearing->margin;

    hearing->cutoff = fmin(hearing->cutoff, reach * reach * (1 + 0x1p-18f));
}

void hear(Hearing *hearing, int number)
{
    __global const short16 *center = VECTOR_AT(hearing->centers, number, hearing->values);
    const float4 row_terms = HEAD_OF(hearing->row).terms, center_terms = HEAD_OF(center).terms;
    int16 products = 0;

    for (uint i = 1; i <= hearing->values / 16; i++)
        products += convert_int16(hearing->row[i]) * convert_int16(center[i]);

    const float low = score(total(products), row_terms, center_terms) + row_terms.SQUARE;
    uint at = min(hearing->count, (uint)RK_WIDEST_ANSWER);

    if (low > hearing->cutoff || (at < hearing->count && low >= hearing->lows[at]))
        return;
    tighten(hearing, high_from_low(low, row_terms, center_terms));
    hearing->count = at + 1;
    for (; at > 0 && hearing->lows[at - 1] > low; at--) {
        hearing->lows[at] = hearing->lows[at - 1];
        hearing->listed[at] = hearing->listed[at - 1];
    }
    hearing->lows[at] = low;
    hearing->listed[at] = number;
}

/* Hears a race's candidates, but for one that has been heard. False if they are too many. */
bool hear_race(Hearing *hearing, Race race, uint number, uint parts, uint centers, int heard)
{
    if (race.leader != RK_NO_MORE && race.leader != heard && race.first <= hearing->cutoff)
        hear(hearing, race.leader);
    if (race.runner_up != RK_NO_MORE && race.second <= hearing->cutoff)
        hear(hearing, race.runner_up);
    if (isinf(race.third) || race.third > hearing->cutoff)
        return true;
    if (centers / (parts * RK_RACES) > LONGEST_RERUN)
        return false;
    for (uint left = number / RK_RACES * RK_SWEEP_TILE; left < centers;
         left += parts * RK_SWEEP_TILE) {
        for (uint i = 0; i < CENTERS; i++) {
            const int center = (int)(left + race_center(number % RK_RACES, i));

            if (center < (int)centers && center != race.leader && center != race.runner_up)
                hear(hearing, center);
        }
    }
    return true;
}

/* Lists every center that might be both within a row's reach, and within margin of its nearest. */
__kernel void shortlist(__global const short16 *rows, __global const float4 *row_terms, uint first,
                        uint count, __global const short16 *centers,
                        __global const float4 *center_terms, uint center_count, uint values,
                        __global const Race *races, uint parts, uint width, float margin,
                        __global int *answers)
{
    const uint row = get_global_id(0);

    if (row >= count)
        return;

    const float4 terms = row_terms[first + row];
    Race best = {INFINITY, INFINITY, INFINITY, RK_NO_MORE, RK_NO_MORE};
    Hearing hearing;

    hearing.row = VECTOR_AT(rows, first + row, values);
    hearing.centers = centers;
    hearing.values = values;
    hearing.margin = margin;
    hearing.cutoff = HEAD_OF(hearing.row).reach * HEAD_OF(hearing.row).reach;
    hearing.count = 0;
    for (uint i = 0; i < parts * RK_RACES; i++) {
        const Race race = races[(size_t)i * count + row];

        best = enter(enter(best, race.first, race.leader), race.second, race.runner_up);
    }
    tighten(&hearing, high_from_low(best.first, terms, center_terms[best.leader]));

    /* A row too long to pack has a square far below zero, and keeps every center. */
    bool complete = terms.SQUARE > -1;

    if (best.second > hearing.cutoff) {
        hearing.lows[0] = best.first;
        hearing.listed[hearing.count++] = best.leader;
    } else if (complete) {
        hear(&hearing, best.leader);
        for (uint i = 0; complete && i < parts * RK_RACES; i++)
            complete = hear_race(&hearing, races[(size_t)i * count + row], i, parts, center_count,
                                 best.leader);
    }
    while (hearing.count > 0 && hearing.lows[hearing.count - 1] > hearing.cutoff)
        hearing.count--;
    complete = complete && hearing.count <= width;

    answers += (size_t)row * (1 + width);
    answers[0] = as_int(best.first > 0 ? best.first : 0.0f);
    for (uint i = 0; i < width; i++)
        answers[1 + i] = complete && i < hearing.count ? hearing.listed[i] : RK_NO_MORE;
    if (!complete)
        answers[1] = RK_TOO_MANY;
}
