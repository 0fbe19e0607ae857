/*
 * bad_rows.c: the errors for rows of the wrong shape and for invalid rows.
 */
#include "postgres.h"

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"

#include "core/store/space.h"
#include "pg/notice.h"
#include "pg/vector/bad_rows.h"

static const char *row_name(const RowRules *rules)
{
    if (OidIsValid(rules->key_type) && !rules->key.isnull) {
        Oid output;
        bool is_varlena;

        getTypeOutputInfo(rules->key_type, &output, &is_varlena);
        return psprintf("the row with key %s", OidOutputFunctionCall(output, rules->key.value));
    }
    return rules->number > 0 ? psprintf("row %lld", (long long)rules->number) : "the vector";
}

/* Wrong shapes, which no option excuses in a row that is otherwise valid */

static const char *length_text(int length)
{
    return psprintf(length == 1 ? "%d element" : "%d elements", length);
}

static const char *shape_text(const Row *row)
{
    if (row->form != ROW_NESTED)
        return length_text(row->vector.dims);

    StringInfo text = makeStringInfo();

    for (int i = 0; i < ARR_NDIM(row->nested); i++)
        appendStringInfo(text, i == 0 ? "%d" : " x %d", ARR_DIMS(row->nested)[i]);
    appendStringInfoString(text, " elements");
    return text->data;
}

static void check_shape(const RowRules *rules, const Row *row)
{
    bool nested = row->form == ROW_NESTED;

    if (rules->dims > 0 && (nested || row->vector.dims != rules->dims))
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                errmsg("%s has %s, but %s %d", row_name(rules), shape_text(row),
                       rules->dims_from_model ? "the model's centers have" : "earlier rows have",
                       rules->dims),
                errhint("Vectors must have one dimension, and all the same length."));
    if (nested)
        ereport(
            ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
            errmsg("%s has %s, but a vector has one dimension", row_name(rules), shape_text(row)),
            errhint("ARRAY(SELECT unnest(v)) flattens an array v."));
    if (row->form == ROW_TOO_LONG)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%s has %s, but a vector can have at most %d", row_name(rules),
                       shape_text(row), RK_MAX_DIMS));
}

void check_length(RowRules *rules, int dims)
{
    Row row = complete_row(NULL, dims, false);

    check_shape(rules, &row);
    rules->dims = dims;
}

/* Invalid rows, which invalid => 'skip' leaves out */

/* part is what is wrong in the row, as in "element 3 of ", or empty for the row as a whole. */
static void raise_invalid(const RowRules *rules, int sqlstate, const char *part, const char *state,
                          const char *rule)
{
    static const char *const hints[] = {
        [OPTIONS_OF_CALL] = "To leave out such rows, pass ringkm_options(invalid => 'skip').",
        [OPTIONS_OF_MODEL] = "Filter out such rows, or use a model with invalid => 'skip'.",
        [OPTIONS_NONE] = "Filter out such rows, or make them NULL."};

    ereport(ERROR, errcode(sqlstate), errmsg("%s%s is %s", part, row_name(rules), state),
            rule != NULL ? errdetail("%s", rule) : 0, errhint("%s", hints[rules->source]));
}

static const char *element_of(int element)
{
    return psprintf("element %d of ", element + 1);
}

static void raise_for_form(const RowRules *rules, Row row)
{
    if (row.form == ROW_EMPTY)
        raise_invalid(rules, ERRCODE_DATA_EXCEPTION, "", "empty", NULL);
    check_shape(rules, &row);
    Assert(row.form == ROW_HAS_NULL);
    raise_invalid(rules, ERRCODE_NULL_VALUE_NOT_ALLOWED, element_of(row.first_null), "NULL", NULL);
}

static bool is_invalid(const RowRules *rules, Row row)
{
    if (row.form != ROW_COMPLETE)
        return row.form == ROW_EMPTY || row.form == ROW_HAS_NULL;

    RkSpace space = rk_space(rk_kernels(RK_SIMD_PORTABLE), rules->options, row.vector.dims);

    return !space.kernels->inspect(row.vector, rk_space_lowest(&space)).valid;
}

RkVector read_any_row(RowRules *rules, Reader *reader, Datum datum)
{
    reader->names = rules->names;

    Row row = reader->read(reader, datum);

    if (likely(row.form == ROW_COMPLETE && row.vector.dims == rules->dims))
        return row.vector;

    /* A row that is skipped neither sets the length nor must have it, so order has no effect. */
    if (skips_invalid(rules) && is_invalid(rules, row))
        return (RkVector){};
    if (row.form != ROW_COMPLETE || rules->dims > 0)
        raise_for_form(rules, row);
    rules->dims = row.vector.dims;
    return row.vector;
}

static const char *element_text(RkVector vector, int element)
{
    double value = rk_vector_element(vector, element);

    if (vector.is_double)
        return float8out_internal(value);
    return DatumGetCString(DirectFunctionCall1(float4out, Float4GetDatum((float)value)));
}

void reject_values(const RowRules *rules, RkVector vector, RkVerdict verdict)
{
    if (verdict.status == RK_ROW_NO_DIRECTION || skips_invalid(rules))
        return;

    const char *rule = "Elements must be numbers from -1e100 to 1e100.";

    if (verdict.status == RK_ROW_OUTSIDE_DOMAIN)
        rule = rules->options->transform == RK_SQRT
                   ? "The transform sqrt needs elements of 0 or more."
                   : "The transform log1p needs elements above -1.";
    raise_invalid(rules, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, element_of(verdict.element),
                  element_text(vector, verdict.element), rule);
}

void reject_weight(const RowRules *rules, NullableDatum weight)
{
    if (skips_invalid(rules))
        return;
    raise_invalid(
        rules, weight.isnull ? ERRCODE_NULL_VALUE_NOT_ALLOWED : ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
        "the weight of ", weight.isnull ? "NULL" : float8out_internal(DatumGetFloat8(weight.value)),
        "A weight must be a number from 0 to 1e100.");
}

void report_all_skipped(const RowRules *rules, int64 kept, int64 skipped)
{
    if (kept == 0 && skipped > 0 && skips_invalid(rules) && notice_is_due(NOTICE_ALL_SKIPPED))
        ereport(NOTICE, errmsg("every row was skipped"),
                errdetail_plural("There was %lld row.", "There were %lld rows.", skipped,
                                 (long long)skipped),
                errhint("With invalid => 'error', the first invalid row is named."));
}
