/*
 * record.h: one row, checked and in its narrowest lossless form.
 *
 * The form depends on the values alone, whatever type they came in, so equal rows have equal bytes.
 */
#ifndef RINGKM_RECORD_H
#define RINGKM_RECORD_H

#include "core/store/space.h"

typedef struct RkRecord {
    const char *data; /* if it is sparse, at an even address */
    uint32_t bytes;
    int form;
} RkRecord;

/* A record yet to be written. A sparse one is its uint16 positions, then its values. */
typedef struct RkPlan {
    RkRecord record;
    RkVector values;
    const uint16_t *indices;
} RkPlan;

/* The doubles of scratch that a plan needs, and points into. */
#define RK_PLAN_SCRATCH(dims) ((dims) / 2 + 2 * RK_BATCH)

RkVerdict rk_record_plan(const RkSpace *space, RkVector vector, double *scratch, RkPlan *plan);

static inline RkRecord rk_record_write(const RkSpace *space, const RkPlan *plan, char *data)
{
    const size_t index_bytes = plan->indices ? sizeof(uint16_t) * plan->values.dims : 0;

    if (plan->indices)
        memcpy(data, plan->indices, index_bytes);
    space->kernels->encode(plan->values, plan->record.form & RK_FORM_TYPE, data + index_bytes);
    return (RkRecord){data, plan->record.bytes, plan->record.form};
}

/* Both steps. data has room for dims doubles; the record is set only if the vector is valid. */
RkVerdict rk_record_encode(const RkSpace *space, RkVector vector, char *data, RkRecord *record);

/* The same for a record that is only to be read: a dense one is the vector itself, as it lies. */
RkVerdict rk_record_view(const RkSpace *space, RkVector vector, char *data, RkRecord *record);

static inline uint32_t rk_value_bytes(int type)
{
    return 2U << type;
}

/* How many values it holds. */
static inline int rk_record_count(RkRecord record, int dims)
{
    return record.form & RK_FORM_SPARSE
               ? (int)(record.bytes /
                       (uint32_t)(sizeof(uint16_t) + rk_value_bytes(record.form & RK_FORM_TYPE)))
               : dims;
}

/* Decodes and prepares the row, into row->values. False if it has no direction. */
static inline bool rk_record_read(const RkSpace *space, RkRecord record, RkRow *row)
{
    const int type = record.form & RK_FORM_TYPE;

    row->indices = NULL;
    row->count = rk_record_count(record, space->dims);
    row->fill = 0;
    if (record.form & RK_FORM_SPARSE) {
        row->indices = (const uint16_t *)record.data;
        record.data += sizeof(uint16_t) * row->count;
    }
    space->kernels->decode(record.data, type, row->count, row->values);
    return (!space->transform && !space->unit_length && !space->metric->prepare) ||
           rk_space_prepare(space, row);
}

/* All of the prepared row's columns, padded. scratch has room for as many. */
void rk_record_spread(const RkSpace *space, RkRecord record, double *dense, double *scratch);

/* Writes the values as they were given, dense and padded. values has room for twice that. */
void rk_record_expand(const RkSpace *space, RkRecord record, double *values);

/* Whether every value of a center is below RK_TINY. */
bool rk_is_tiny(RkVector vector);
/* The same for a row, once it is transformed. */
bool rk_row_is_tiny(const RkSpace *space, RkVector vector);

/* A quick test on a valid vector. If it fails, only rk_record_read can tell. */
bool rk_surely_has_direction(const RkSpace *space, RkVector vector, RkRecord plan);

#endif
