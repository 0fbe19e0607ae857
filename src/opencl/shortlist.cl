/*
 * shortlist.cl: from a row's top lists to its answer. What 8 bits leave open is tried again in 16.
 */

/* A top list that may hide a candidate has its centers tried in 16 bits, up to this many. */
#define LONGEST_RERUN 1024

typedef struct Evaluation {
    __global const short16 *row, *centers;
    uint values;
    float margin;
    float cutoff; /* a center whose lower bound is above this is of no interest */
    uint count;
    /*
     * The least lower bounds, in order: one more than can be listed, to tell if there are too many.
     */
    float lower_bounds[RK_WIDEST_ANSWER + 1];
    int listed[RK_WIDEST_ANSWER + 1];
} Evaluation;

void tighten(Evaluation *evaluation, float high)
{
    const float radius = sqrt(fmax(high, 0.0f)) + evaluation->margin;

    evaluation->cutoff = fmin(evaluation->cutoff, radius * radius * (1 + 0x1p-18f));
}

void evaluate(Evaluation *evaluation, int number)
{
    __global const short16 *center = VECTOR_AT(evaluation->centers, number, evaluation->values);
    const float4 row_terms = HEAD_OF(evaluation->row).terms, center_terms = HEAD_OF(center).terms;
    int16 products = 0;

    for (uint i = 1; i <= evaluation->values / 16; i++)
        products += convert_int16(evaluation->row[i]) * convert_int16(center[i]);

    const float low = score(total(products), row_terms, center_terms) + row_terms.SQUARE;
    uint at = min(evaluation->count, (uint)RK_WIDEST_ANSWER);

    if (low > evaluation->cutoff || (at < evaluation->count && low >= evaluation->lower_bounds[at]))
        return;
    tighten(evaluation, high_from_low(low, row_terms, center_terms));
    evaluation->count = at + 1;
    for (; at > 0 && evaluation->lower_bounds[at - 1] > low; at--) {
        evaluation->lower_bounds[at] = evaluation->lower_bounds[at - 1];
        evaluation->listed[at] = evaluation->listed[at - 1];
    }
    evaluation->lower_bounds[at] = low;
    evaluation->listed[at] = number;
}

/*
 * Evaluates a top list's candidates, but for one that has been evaluated. False if they are too
 * many.
 */
bool evaluate_top_list(Evaluation *evaluation, TopList list, uint number, uint parts, uint centers,
                       int evaluated)
{
    if (list.leader != RK_NO_MORE && list.leader != evaluated && list.first <= evaluation->cutoff)
        evaluate(evaluation, list.leader);
    if (list.runner_up != RK_NO_MORE && list.second <= evaluation->cutoff)
        evaluate(evaluation, list.runner_up);
    if (isinf(list.third) || list.third > evaluation->cutoff)
        return true;
    if (centers / (parts * RK_TOP_LISTS) > LONGEST_RERUN)
        return false;
    for (uint left = number / RK_TOP_LISTS * RK_SWEEP_TILE; left < centers;
         left += parts * RK_SWEEP_TILE) {
        for (uint i = 0; i < CENTERS; i++) {
            const int center = (int)(left + top_list_center(number % RK_TOP_LISTS, i));

            if (center < (int)centers && center != list.leader && center != list.runner_up)
                evaluate(evaluation, center);
        }
    }
    return true;
}

/* Lists every center that might be both within a row's radius, and within margin of its nearest. */
__kernel void shortlist(__global const short16 *rows, __global const float4 *row_terms, uint first,
                        uint count, __global const short16 *centers,
                        __global const float4 *center_terms, uint center_count, uint values,
                        __global const TopList *top_lists, uint parts, uint width, float margin,
                        __global int *answers)
{
    const uint row = get_global_id(0);

    if (row >= count)
        return;

    const float4 terms = row_terms[first + row];
    TopList best = {INFINITY, INFINITY, INFINITY, RK_NO_MORE, RK_NO_MORE};
    Evaluation evaluation;

    evaluation.row = VECTOR_AT(rows, first + row, values);
    evaluation.centers = centers;
    evaluation.values = values;
    evaluation.margin = margin;
    evaluation.cutoff = HEAD_OF(evaluation.row).radius * HEAD_OF(evaluation.row).radius;
    evaluation.count = 0;
    for (uint i = 0; i < parts * RK_TOP_LISTS; i++) {
        const TopList list = top_lists[(size_t)i * count + row];

        best = enter(enter(best, list.first, list.leader), list.second, list.runner_up);
    }
    tighten(&evaluation, high_from_low(best.first, terms, center_terms[best.leader]));

    /* A row too long to pack has a square far below zero, and keeps every center. */
    bool complete = terms.SQUARE > -1;

    if (best.second > evaluation.cutoff) {
        evaluation.lower_bounds[0] = best.first;
        evaluation.listed[evaluation.count++] = best.leader;
    } else if (complete) {
        evaluate(&evaluation, best.leader);
        for (uint i = 0; complete && i < parts * RK_TOP_LISTS; i++)
            complete = evaluate_top_list(&evaluation, top_lists[(size_t)i * count + row], i, parts,
                                         center_count, best.leader);
    }
    while (evaluation.count > 0 &&
           evaluation.lower_bounds[evaluation.count - 1] > evaluation.cutoff)
        evaluation.count--;
    complete = complete && evaluation.count <= width;

    answers += (size_t)row * (1 + width);
    answers[0] = as_int(best.first > 0 ? best.first : 0.0f);
    for (uint i = 0; i < width; i++)
        answers[1 + i] = complete && i < evaluation.count ? evaluation.listed[i] : RK_NO_MORE;
    if (!complete)
        answers[1] = RK_TOO_MANY;
}
