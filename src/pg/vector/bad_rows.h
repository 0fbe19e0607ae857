/*
 * bad_rows.h: what becomes of a row that cannot be used. Fitting and labelling share these rules.
 *
 * Rejecting a row raises an error, or returns if the row is only to be left out.
 */
#ifndef RINGKM_PG_BAD_ROWS_H
#define RINGKM_PG_BAD_ROWS_H

#include "core/model/options.h"
#include "pg/vector/reader.h"

#pragma GCC visibility push(hidden)

/* Where a call's options come from, and so how its user could have invalid rows left out. */
typedef enum OptionSource { OPTIONS_OF_CALL, OPTIONS_OF_MODEL, OPTIONS_NONE } OptionSource;

typedef struct RowRules {
    const RkOptions *options;
    OptionSource source;
    int dims;             /* 0 until a row or a model has set them */
    bool dims_from_model; /* rather than from an earlier row */
    ElementNames names;

    /* How an error names the row at hand: by its key, or else by its number, if that is not 0. */
    int64 number;
    Oid key_type;
    NullableDatum key;
} RowRules;

static inline bool skips_invalid(const RowRules *rules)
{
    return rules->options->invalid == RK_INVALID_SKIP;
}

RkVector read_any_row(RowRules *rules, Reader *reader, Datum datum);

/* The datum is not NULL. The result's values are NULL if the row is left out for its form. */
static inline RkVector read_row(RowRules *rules, Reader *reader, Datum datum)
{
    RkVector vector = reader_read_in_place(reader, datum);

    if (likely(vector.values != NULL && vector.dims == rules->dims))
        return vector;
    return read_any_row(rules, reader, datum);
}

/* For valid rows that were read elsewhere: sets the length, or checks that they have it. */
void check_length(RowRules *rules, int dims);

/* For a row that the core did not find usable. */
void reject_values(const RowRules *rules, RkVector vector, RkVerdict verdict);

static inline bool weight_is_valid(NullableDatum weight)
{
    return !weight.isnull && DatumGetFloat8(weight.value) >= 0 &&
           DatumGetFloat8(weight.value) <= RK_MAX_MAGNITUDE;
}

void reject_weight(const RowRules *rules, NullableDatum weight);

/* Gives a notice if invalid => 'skip' is in force, and there were rows but none was kept. */
void report_all_skipped(const RowRules *rules, int64 kept, int64 skipped);

#pragma GCC visibility pop

#endif
