/*
 * record.h: one row, checked and in its narrowest lossless form.
 *
 * The form depends on the values alone, whatever type they came in, so equal rows have equal bytes.
 */
#ifndef RINGKM_RECORD_H
#define RINGKM_RECORD_H

#include "core/space.h"

typedef struct RkRecord {
    const char *data; /* at an even address */
    uint32_t bytes;
    int form;
} RkRecord;

/* Sets the form and size that a valid vector's record will have. */
RkVerdict rk_record_plan(const RkSpace *space, RkVector vector, RkRecord *record);

/* Decodes and prepares the row, into row->values. False if it has no direction. */
bool rk_record_read(const RkSpace *space, RkRecord record, RkRow *row);

/* A quick test on a valid vector. If it fails, only rk_record_read can tell. */
bool rk_surely_has_direction(const RkSpace *space, RkVector vector, RkRecord plan);

#endif
