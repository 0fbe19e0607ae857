/*
 * record.c: chooses a row's form, and reads it back.
 */
#include "core/record.h"

#include <math.h>

static const uint32_t value_bytes[] = {[RK_FORM_INT16] = sizeof(int16_t),
                                       [RK_FORM_FLOAT] = sizeof(float),
                                       [RK_FORM_DOUBLE] = sizeof(double)};

static double element(RkVector vector, int i)
{
    double wide;
    float narrow;

    if (vector.is_double) {
        memcpy(&wide, (const char *)vector.values + sizeof wide * i, sizeof wide);
        return wide;
    }
    memcpy(&narrow, (const char *)vector.values + sizeof narrow * i, sizeof narrow);
    return narrow;
}

static RkVerdict first_fault(RkVector vector, double lowest)
{
    for (int i = 0;; i++) {
        double value = element(vector, i);

        if (isnan(value))
            return (RkVerdict){RK_ROW_NOT_A_NUMBER, i};
        if (fabs(value) > RK_MAX_MAGNITUDE)
            return (RkVerdict){RK_ROW_TOO_LARGE, i};
        if (value < lowest)
            return (RkVerdict){RK_ROW_OUTSIDE_DOMAIN, i};
    }
}

RkVerdict rk_record_plan(const RkSpace *space, RkVector vector, RkRecord *record)
{
    const double lowest = rk_space_lowest(space);
    const RkInspection seen = space->kernels->inspect(vector, lowest);

    if (!seen.valid)
        return first_fault(vector, lowest);

    /* Short rows gain nothing from positions, and the dense loops are the faster. */
    if (vector.dims >= 32 && seen.nonzeros * 3 <= vector.dims) {
        record->form = seen.type | RK_FORM_SPARSE;
        record->bytes = (uint32_t)seen.nonzeros * (sizeof(uint16_t) + value_bytes[seen.type]);
    } else {
        record->form = seen.type;
        record->bytes = (uint32_t)vector.dims * value_bytes[seen.type];
    }
    return (RkVerdict){RK_ROW_USABLE, 0};
}

bool rk_record_read(const RkSpace *space, RkRecord record, RkRow *row)
{
    const int type = record.form & RK_FORM_TYPE;

    row->indices = NULL;
    row->count = space->dims;
    if (record.form & RK_FORM_SPARSE) {
        row->indices = (const uint16_t *)record.data;
        row->count = (int)(record.bytes / (sizeof(uint16_t) + value_bytes[type]));
        record.data += sizeof(uint16_t) * row->count;
    }
    space->kernels->decode(record.data, type, row->count, row->values);
    return rk_space_prepare(space, row);
}

bool rk_surely_has_direction(const RkSpace *space, RkVector vector, RkRecord plan)
{
    if (space->metric == RK_EUCLIDEAN)
        return true;
    if (plan.form & RK_FORM_SPARSE)
        return plan.bytes > 0;

    /* Neighbours this unlike, in one part of the row, stay unlike through any transform. */
    for (int i = 1; i < vector.dims; i++) {
        double a = element(vector, i - 1), b = element(vector, i);

        if (i != space->split_at && fabs(a - b) > 1e-3 * (fabs(a) + fabs(b)))
            return true;
    }
    return false;
}
