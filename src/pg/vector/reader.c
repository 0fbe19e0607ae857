/*
 * reader.c: choosing a type's reader, and those for arrays, untyped literals and pgvector's types.
 *
 * Values go to the core as float where that loses nothing, and otherwise as double.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/vector/conversions.h"
#include "pg/vector/number.h"
#include "pg/vector/record.h"

void *reader_buffer(Reader *reader, int dims)
{
    size_t size = sizeof(double) * dims;

    if (size > reader->buffer_size) {
        void *larger = MemoryContextAlloc(reader->memory, size);

        if (reader->buffer != NULL)
            pfree(reader->buffer);
        reader->buffer = larger;
        reader->buffer_size = size;
    }
    return reader->buffer;
}

static Row too_long_row(int dims)
{
    return (Row){.form = ROW_TOO_LONG, .vector.dims = dims};
}

/* Arrays */

/* An array with a one-byte header is not aligned. */
typedef int16 UnalignedInt16 pg_attribute_aligned(1);
typedef int32 UnalignedInt32 pg_attribute_aligned(1);
typedef int64 UnalignedInt64 pg_attribute_aligned(1);

static Row convert_smallints(Reader *reader, const UnalignedInt16 *elements, int dims)
{
    float *values = reader_buffer(reader, dims);

    for (int i = 0; i < dims; i++)
        values[i] = elements[i];
    return complete_row(values, dims, false);
}

static Row convert_integers(Reader *reader, const UnalignedInt32 *elements, int dims)
{
    const uint32 largest_exact = 1 << 24;
    float *floats = reader_buffer(reader, dims);
    uint32 inexact = 0;

    for (int i = 0; i < dims; i++) {
        floats[i] = (float)elements[i];
        inexact |= (uint32)elements[i] + largest_exact > 2 * largest_exact;
    }
    if (!inexact)
        return complete_row(floats, dims, false);

    double *doubles = reader->buffer;

    for (int i = 0; i < dims; i++)
        doubles[i] = elements[i];
    return complete_row(doubles, dims, true);
}

static Row convert_bigints(Reader *reader, const UnalignedInt64 *elements, int dims)
{
    double *values = reader_buffer(reader, dims);

    for (int i = 0; i < dims; i++)
        values[i] = (double)elements[i];
    return complete_row(values, dims, true);
}

static Row convert_numerics(Reader *reader, ArrayType *array, int dims)
{
    double *values = reader_buffer(reader, dims);

    numeric_values(ARR_DATA_PTR(array), dims, values);
    return complete_row(values, dims, true);
}

/* Takes any array, an element at a time. */
static Row convert_elements(Reader *reader, ArrayType *array)
{
    if (ARR_NDIM(array) > 1)
        return (Row){.form = ROW_NESTED, .nested = array};

    int dims = ARR_NDIM(array) == 0 ? 0 : ARR_DIMS(array)[0];

    if (dims == 0)
        return (Row){.form = ROW_EMPTY};
    if (dims > RK_MAX_DIMS)
        return too_long_row(dims);

    double *values = reader_buffer(reader, dims);
    ArrayIterator iterator = array_create_iterator(array, 0, NULL);
    Datum element;
    bool is_null;

    for (int i = 0; array_iterate(iterator, &element, &is_null); i++) {
        if (is_null)
            return row_with_null(dims, i);
        values[i] = number_value(reader->element_type, element);
    }
    return complete_row(values, dims, true);
}

static Row read_array(Reader *reader, Datum datum)
{
    struct varlena *array = PG_DETOAST_DATUM_PACKED(datum);
    int dims;
    const void *elements = flat_array_elements(array, &dims);

    if (elements != NULL) {
        switch (reader->element_type) {
        case FLOAT4OID:
        case FLOAT8OID:
            return complete_row(elements, dims, reader->element_type == FLOAT8OID);
        case INT2OID:
            return convert_smallints(reader, elements, dims);
        case INT4OID:
            return convert_integers(reader, elements, dims);
        case INT8OID:
            return convert_bigints(reader, elements, dims);
        default:
            return convert_numerics(reader, DatumGetArrayTypeP(PointerGetDatum(array)), dims);
        }
    }
    return convert_elements(reader, DatumGetArrayTypeP(PointerGetDatum(array)));
}

static Row read_literal(Reader *reader, Datum text)
{
    check_literal(DatumGetCString(text));
    return read_array(reader,
                      OidInputFunctionCall(F_ARRAY_IN, DatumGetCString(text), FLOAT8OID, -1));
}

/* pgvector. Its stored forms are stable, and none holds an empty or non-finite vector. */

/* A vector or halfvec starts with two 16-bit fields: its length, and one that is unused. */
static const void *dense_elements(Datum datum, int *dims)
{
    struct varlena *vector = PG_DETOAST_DATUM_PACKED(datum);
    const UnalignedInt16 *header = (const UnalignedInt16 *)VARDATA_ANY(vector);

    *dims = header[0];
    return header + 2;
}

static Row read_vector(Reader *reader, Datum datum)
{
    int dims;
    const void *elements = dense_elements(datum, &dims);

    return complete_row(elements, dims, false);
}

/* Moved into a float's fields, a half is too small by the difference of the exponent biases. */
static float half_value(uint32 half)
{
    uint32 bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
    float scaled;

    memcpy(&scaled, &bits, sizeof(scaled));
    return scaled * 0x1p112f;
}

static Row read_halfvec(Reader *reader, Datum datum)
{
    int dims;
    const UnalignedInt16 *halves = dense_elements(datum, &dims);
    float *values = reader_buffer(reader, dims);

    for (int i = 0; i < dims; i++)
        values[i] = half_value((uint16)halves[i]);
    return complete_row(values, dims, false);
}

/* Three 32-bit fields (length, count of non-zeros, unused), their positions, and their values. */
static Row read_sparsevec(Reader *reader, Datum datum)
{
    struct varlena *vector = PG_DETOAST_DATUM_PACKED(datum);
    const UnalignedInt32 *header = (const UnalignedInt32 *)VARDATA_ANY(vector);
    int dims = header[0];
    int count = header[1];
    const UnalignedInt32 *positions = header + 3;
    const char *nonzeros = (const char *)(positions + count);

    if (dims > RK_MAX_DIMS)
        return too_long_row(dims);

    float *values = memset(reader_buffer(reader, dims), 0, sizeof(float) * dims);

    for (int i = 0; i < count; i++)
        memcpy(&values[positions[i]], nonzeros + sizeof(float) * i, sizeof(float));
    return complete_row(values, dims, false);
}

static bool choose_pgvector(Reader *reader, Oid type)
{
    const char *name = type_name_in_extension(type, "vector");

    if (strcmp(name, "vector") == 0)
        reader->read = read_vector;
    else if (strcmp(name, "halfvec") == 0)
        reader->read = read_halfvec;
    else if (strcmp(name, "sparsevec") == 0)
        reader->read = read_sparsevec;
    return reader->read != NULL;
}

void reader_init(Reader *reader, Oid type)
{
    if (!OidIsValid(type))
        ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
                errmsg("could not determine the type of the vector"));

    Oid base_type = getBaseType(type);
    Oid element_type = get_element_type(base_type);

    if (OidIsValid(element_type))
        element_type = getBaseType(element_type);
    *reader = (Reader){.element_type = element_type, .memory = CurrentMemoryContext};

    if (is_number_type(element_type)) {
        reader->read = read_array;
        reader->is_array = true;
        reader->is_float_array = element_type == FLOAT4OID || element_type == FLOAT8OID;
    } else if (base_type == UNKNOWNOID) {
        reader->read = read_literal;
        reader->element_type = FLOAT8OID;
    } else if (type_is_rowtype(base_type)) {
        reader->read = read_record;
    } else if (!choose_pgvector(reader, base_type)) {
        reject_vector_type(type);
    }
}

void reader_init_for_elements(Reader *reader, Oid element_type)
{
    if (element_type == NAMED_VECTOR_ELEMENTS)
        *reader = (Reader){.read = read_named_vector, .memory = CurrentMemoryContext};
    else
        reader_init(reader, get_array_type(element_type));
}

void reader_free(Reader *reader)
{
    if (reader->buffer != NULL)
        pfree(reader->buffer);
    record_layout_free(reader);
    *reader = (Reader){};
}
