/*
 * record.c: chooses a row's form.
 */
#include "core/store/record.h"

#include <math.h>

static RkVerdict first_fault(RkVector vector, double lowest)
{
    for (int i = 0;; i++) {
        double value = rk_vector_element(vector, i);

        if (isnan(value))
            return (RkVerdict){RK_ROW_NOT_A_NUMBER, i};
        if (fabs(value) > RK_MAX_MAGNITUDE)
            return (RkVerdict){RK_ROW_TOO_LARGE, i};
        if (value < lowest)
            return (RkVerdict){RK_ROW_OUTSIDE_DOMAIN, i};
    }
}

RkVerdict rk_record_plan(const RkSpace *space, RkVector vector, double *scratch, RkPlan *plan)
{
    const double lowest = rk_space_lowest(space);
    const int most = vector.dims / 3;
    uint16_t *indices = (uint16_t *)(scratch + most + RK_BATCH + 4);
    /* Short rows gain nothing from positions, and the dense loops are the faster. */
    const int count =
        vector.dims >= 32 ? space->kernels->compact(vector, most, indices, scratch) : -1;
    const RkVector values = count < 0 ? vector : (RkVector){scratch, count, vector.is_double};
    const RkInspection seen = space->kernels->inspect(values, lowest);

    plan->values = values;
    plan->indices = count < 0 ? NULL : indices;
    plan->record.form = count < 0 ? seen.type : seen.type | RK_FORM_SPARSE;
    plan->record.bytes =
        (uint32_t)values.dims * (rk_value_bytes(seen.type) + (count < 0 ? 0 : sizeof *indices));
    return seen.valid ? (RkVerdict){RK_ROW_USABLE, 0} : first_fault(vector, lowest);
}

static inline RkVerdict make_record(const RkSpace *space, RkVector vector, bool in_place,
                                    char *data, RkRecord *record)
{
    double *scratch = __builtin_alloca(sizeof(double) * RK_PLAN_SCRATCH(vector.dims));
    RkPlan plan;
    const RkVerdict verdict = rk_record_plan(space, vector, scratch, &plan);
    const int type = vector.is_double ? RK_FORM_DOUBLE : RK_FORM_FLOAT;

    if (verdict.status != RK_ROW_USABLE)
        return verdict;
    *record = in_place && !plan.indices
                  ? (RkRecord){vector.values, rk_value_bytes(type) * vector.dims, type}
                  : rk_record_write(space, &plan, data);
    return verdict;
}

RkVerdict rk_record_encode(const RkSpace *space, RkVector vector, char *data, RkRecord *record)
{
    return make_record(space, vector, false, data, record);
}

RkVerdict rk_record_view(const RkSpace *space, RkVector vector, char *data, RkRecord *record)
{
    return make_record(space, vector, true, data, record);
}

bool rk_surely_has_direction(const RkSpace *space, RkVector vector, RkRecord plan)
{
    if (!space->metric->is_angular)
        return true;
    if (plan.form & RK_FORM_SPARSE)
        return plan.bytes > 0;

    /* Neighbours this unlike, in one part of the row, stay unlike through any transform. */
    for (int i = 1; i < vector.dims; i++) {
        double a = rk_vector_element(vector, i - 1), b = rk_vector_element(vector, i);

        if (i != space->split_at && fabs(a - b) > 1e-3 * (fabs(a) + fabs(b)))
            return true;
    }
    return false;
}

void rk_record_spread(const RkSpace *space, RkRecord record, double *dense, double *scratch)
{
    RkRow row = {.values = record.form & RK_FORM_SPARSE ? scratch : dense};

    memset(dense, 0, sizeof(double) * space->stride);
    rk_record_read(space, record, &row);
    if (row.indices)
        space->kernels->scatter(row.values, row.indices, row.count, row.fill, dense, space->dims);
}

void rk_record_expand(const RkSpace *space, RkRecord record, double *values)
{
    const RkSpace bare =
        rk_space(space->kernels, &(RkOptions){.metric = RK_EUCLIDEAN}, space->dims);

    rk_record_spread(&bare, record, values, values + space->stride);
}

static bool is_below(RkVector vector, double bound)
{
    for (int i = 0; i < vector.dims; i++)
        if (fabs(rk_vector_element(vector, i)) >= bound)
            return false;
    return true;
}

bool rk_is_tiny(RkVector vector)
{
    return is_below(vector, RK_TINY);
}

/* log1p leaves such values as they are. */
bool rk_row_is_tiny(const RkSpace *space, RkVector vector)
{
    return is_below(vector, space->transform == RK_SQRT ? RK_TINY * RK_TINY : RK_TINY);
}
