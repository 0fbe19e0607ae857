/*
 * vector_type.c: ringkm_vector, one concrete type for any vector, since Citus ships no aggregate
 * over "any". A value is an array of any type of number, so the casts from arrays copy nothing.
 * A row with named fields becomes a named vector; see pg/vector/record.h.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/results.h"
#include "pg/vector/bad_rows.h"
#include "pg/vector/record.h"

/* Keeps the length of a row and the place of its first NULL, for the reader to find again. */
static Datum array_of(Row row)
{
    int dims = row.vector.dims, lower_bound = 1;
    Datum *values = palloc0(sizeof(Datum) * dims);
    bool *nulls = palloc0(sizeof(bool) * dims);

    if (row.form == ROW_HAS_NULL)
        nulls[row.first_null] = true;
    for (int i = 0; row.form != ROW_COMPLETE && i < dims; i++)
        values[i] = Float8GetDatum(0);
    for (int i = 0; row.form == ROW_COMPLETE && i < dims; i++)
        values[i] = Float8GetDatum(rk_vector_element(row.vector, i));
    return PointerGetDatum(construct_md_array(values, nulls, 1, &dims, &lower_bound, FLOAT8OID,
                                              sizeof(double), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static Datum copy_as_array(RkVector vector)
{
    size_t size = vector.is_double ? sizeof(double) : sizeof(float);
    ArrayType *array = zeroed_array(vector.is_double ? FLOAT8OID : FLOAT4OID, size, vector.dims);

    memcpy(ARR_DATA_PTR(array), vector.values, size * vector.dims);
    return PointerGetDatum(array);
}

/* Nothing records that a stored value names a domain, so that could be dropped from under it. */
static Datum with_element_type(Datum datum, Oid type)
{
    ArrayType *array = DatumGetArrayTypePCopy(datum);

    ARR_ELEMTYPE(array) = type;
    return PointerGetDatum(array);
}

typedef struct Conversion {
    Reader reader;
    bool has_domain_elements;
} Conversion;

static pg_noinline void start_conversion(FmgrInfo *function)
{
    MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
    Conversion *conversion = palloc(sizeof(Conversion));
    Oid type = get_fn_expr_argtype(function, 0);

    reader_init(&conversion->reader, type);
    conversion->has_domain_elements =
        get_base_element_type(type) != conversion->reader.element_type;
    function->fn_extra = conversion;
    MemoryContextSwitchTo(caller);
}

static Datum convert_first_argument(FunctionCallInfo fcinfo)
{
    if (unlikely(fcinfo->flinfo->fn_extra == NULL))
        start_conversion(fcinfo->flinfo);

    Conversion *conversion = fcinfo->flinfo->fn_extra;
    Reader *reader = &conversion->reader;

    if (likely(reader->is_array))
        return conversion->has_domain_elements
                   ? with_element_type(PG_GETARG_DATUM(0), reader->element_type)
                   : PG_GETARG_DATUM(0);

    ArrayType *named = named_vector_of(reader, PG_GETARG_DATUM(0));

    if (named != NULL)
        return PointerGetDatum(named);

    Row row = reader->read(reader, PG_GETARG_DATUM(0));

    /* These two are errors whatever the options. */
    if (row.form == ROW_TOO_LONG || row.form == ROW_NESTED)
        read_any_row(&(RowRules){.options = &(RkOptions){}}, reader, PG_GETARG_DATUM(0));
    return row.form == ROW_COMPLETE ? copy_as_array(row.vector) : array_of(row);
}

PG_FUNCTION_INFO_V1(ringkm_vector);
Datum ringkm_vector(PG_FUNCTION_ARGS)
{
    return convert_first_argument(fcinfo);
}

/* The second argument is for ringkm_pass_add, which finds it in the expression. */
PG_FUNCTION_INFO_V1(ringkm_pass_row);
Datum ringkm_pass_row(PG_FUNCTION_ARGS)
{
    return convert_first_argument(fcinfo);
}

PG_FUNCTION_INFO_V1(ringkm_vector_in);
Datum ringkm_vector_in(PG_FUNCTION_ARGS)
{
    ArrayType *vector = vector_from_text(PG_GETARG_CSTRING(0), fcinfo->context);

    fcinfo->isnull = vector == NULL;
    PG_RETURN_POINTER(vector);
}

/* The text is read as doubles, so a real needs all the digits of one. */
PG_FUNCTION_INFO_V1(ringkm_vector_out);
Datum ringkm_vector_out(PG_FUNCTION_ARGS)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
    Datum shown = PointerGetDatum(array);
    Reader reader;

    if (ARR_ELEMTYPE(array) == NAMED_VECTOR_ELEMENTS)
        PG_RETURN_CSTRING(named_vector_to_text(array));
    reader_init_for_elements(&reader, ARR_ELEMTYPE(array));

    Row row = reader.read(&reader, shown);

    if (row.form == ROW_COMPLETE)
        shown = array_of(row);
    PG_RETURN_CSTRING(OidOutputFunctionCall(F_ARRAY_OUT, shown));
}
