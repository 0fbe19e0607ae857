/*
 * bad_rows.h: what becomes of a row that cannot be used. Fitting and labelling share these rules.
 *
 * Each function raises an error, or returns if the row is only to be left out.
 */
#ifndef RINGKM_PG_BAD_ROWS_H
#define RINGKM_PG_BAD_ROWS_H

#include "core/options.h"
#include "pg/reader.h"

#pragma GCC visibility push(hidden)

typedef struct RowRules {
    const RkOptions *options;
    int dims;               /* 0 until a row or a model has set them */
    bool dims_from_model;   /* rather than from an earlier row */
    bool options_are_fixed; /* they are a model's, and the call takes no others */

    /* How an error names the row at hand: by its key, or else by its number, if that is not 0. */
    int64 number;
    Oid key_type;
    NullableDatum key;
} RowRules;

static inline bool row_fits(const RowRules *rules, const Row *row)
{
    return row->form == ROW_COMPLETE && row->vector.dims == rules->dims;
}

/* For a row that does not fit. */
void reject_form(const RowRules *rules, Row row);

/* For a row that the core did not find usable. */
void reject_values(const RowRules *rules, RkVector vector, RkVerdict verdict);

static inline bool weight_is_valid(NullableDatum weight)
{
    return !weight.isnull && DatumGetFloat8(weight.value) >= 0 &&
           DatumGetFloat8(weight.value) <= RK_MAX_MAGNITUDE;
}

void reject_weight(const RowRules *rules, NullableDatum weight);

#pragma GCC visibility pop

#endif
