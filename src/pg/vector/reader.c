/*
 * reader.c: reading arrays, composite values, untyped literals and pgvector's types as vectors.
 *
 * Values go to the core as float where that loses nothing, and otherwise as double.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "commands/extension.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/vector/numeric.h"
#include "pg/vector/reader.h"

#define NUMBER_TYPES "smallint, integer, bigint, real, double precision or numeric"

static void *buffer_for(Reader *reader, int dims)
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

static Row complete_row(const void *values, int dims, bool is_double)
{
    return (Row){.form = ROW_COMPLETE, .vector = {values, dims, is_double}};
}

static Row too_long_row(int dims)
{
    return (Row){.form = ROW_TOO_LONG, .vector.dims = dims};
}

static Row row_with_null(int dims, int first_null)
{
    return (Row){.form = ROW_HAS_NULL, .vector.dims = dims, .first_null = first_null};
}

/* Single numbers */

static bool is_number_type(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
           type == FLOAT8OID || type == NUMERICOID;
}

static double number_value(Oid type, Datum number)
{
    switch (type) {
    case INT2OID:
        return DatumGetInt16(number);
    case INT4OID:
        return DatumGetInt32(number);
    case INT8OID:
        return (double)DatumGetInt64(number);
    case FLOAT4OID:
        return DatumGetFloat4(number);
    case FLOAT8OID:
        return DatumGetFloat8(number);
    case NUMERICOID:
        return numeric_value(number);
    default:
        Assert(type == UNKNOWNOID);
        return DatumGetFloat8(DirectFunctionCall1(float8in, number));
    }
}

/* Arrays */

/* An array with a one-byte header is not aligned. */
typedef int16 UnalignedInt16 pg_attribute_aligned(1);
typedef int32 UnalignedInt32 pg_attribute_aligned(1);
typedef int64 UnalignedInt64 pg_attribute_aligned(1);

static Row convert_smallints(Reader *reader, const UnalignedInt16 *elements, int dims)
{
    float *values = buffer_for(reader, dims);

    for (int i = 0; i < dims; i++)
        values[i] = elements[i];
    return complete_row(values, dims, false);
}

static Row convert_integers(Reader *reader, const UnalignedInt32 *elements, int dims)
{
    const uint32 largest_exact = 1 << 24;
    float *floats = buffer_for(reader, dims);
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
    double *values = buffer_for(reader, dims);

    for (int i = 0; i < dims; i++)
        values[i] = (double)elements[i];
    return complete_row(values, dims, true);
}

static Row convert_numerics(Reader *reader, ArrayType *array, int dims)
{
    double *values = buffer_for(reader, dims);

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

    double *values = buffer_for(reader, dims);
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
    return read_array(reader,
                      OidInputFunctionCall(F_ARRAY_IN, DatumGetCString(text), FLOAT8OID, -1));
}

/* Composite values */

typedef struct RecordLayout {
    uint64 identifier; /* changes when the type is altered */
    TupleDesc columns;
    int dims;
    Oid *base_types; /* InvalidOid for a dropped column */
    Datum *fields;
    bool *nulls;
} RecordLayout;

static RecordLayout *describe_record(Oid type, int32 typmod, uint64 identifier)
{
    RecordLayout *layout = palloc0(sizeof(RecordLayout));
    TupleDesc columns = lookup_rowtype_tupdesc_copy(type, typmod);

    layout->identifier = identifier;
    layout->columns = columns;
    layout->base_types = palloc0(sizeof(Oid) * columns->natts);
    layout->fields = palloc(sizeof(Datum) * columns->natts);
    layout->nulls = palloc(sizeof(bool) * columns->natts);

    for (int i = 0; i < columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(columns, i);

        if (column->attisdropped)
            continue;
        layout->dims++;
        layout->base_types[i] = getBaseType(column->atttypid);
        if (!is_number_type(layout->base_types[i]) && column->atttypid != UNKNOWNOID)
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("field %d of the vector has type %s", layout->dims,
                           format_type_be(column->atttypid)),
                    errhint("Each field must be " NUMBER_TYPES "."));
    }
    return layout;
}

static RecordLayout *layout_of(Reader *reader, HeapTupleHeader record)
{
    Oid type = HeapTupleHeaderGetTypeId(record);
    int32 typmod = HeapTupleHeaderGetTypMod(record);
    uint64 identifier = assign_record_type_identifier(type, typmod);
    RecordLayout *old = reader->layout;

    if (old != NULL && old->identifier == identifier)
        return old;

    MemoryContext caller = MemoryContextSwitchTo(reader->memory);

    reader->layout = describe_record(type, typmod, identifier);
    MemoryContextSwitchTo(caller);
    if (old != NULL) {
        FreeTupleDesc(old->columns);
        pfree(old->base_types);
        pfree(old->fields);
        pfree(old->nulls);
        pfree(old);
    }
    return reader->layout;
}

static Row read_record(Reader *reader, Datum datum)
{
    HeapTupleHeader record = DatumGetHeapTupleHeader(datum);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(record), .t_data = record};
    RecordLayout *layout = layout_of(reader, record);

    if (layout->dims == 0)
        return (Row){.form = ROW_EMPTY};

    double *values = buffer_for(reader, layout->dims);
    int dims = 0;

    heap_deform_tuple(&tuple, layout->columns, layout->fields, layout->nulls);
    for (int i = 0; i < layout->columns->natts; i++) {
        if (layout->base_types[i] == InvalidOid)
            continue;
        if (layout->nulls[i])
            return row_with_null(layout->dims, dims);
        values[dims++] = number_value(layout->base_types[i], layout->fields[i]);
    }
    return complete_row(values, dims, true);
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
    float *values = buffer_for(reader, dims);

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

    float *values = memset(buffer_for(reader, dims), 0, sizeof(float) * dims);

    for (int i = 0; i < count; i++)
        memcpy(&values[positions[i]], nonzeros + sizeof(float) * i, sizeof(float));
    return complete_row(values, dims, false);
}

/* Anyone can name a type "vector", so go by the extension that it belongs to. */
static bool choose_pgvector(Reader *reader, Oid type)
{
    Oid pgvector = get_extension_oid("vector", true);

    if (!OidIsValid(pgvector) || getExtensionOfObject(TypeRelationId, type) != pgvector)
        return false;

    HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for type %u", type);

    const char *name = NameStr(((Form_pg_type)GETSTRUCT(tuple))->typname);

    if (strcmp(name, "vector") == 0)
        reader->read = read_vector;
    else if (strcmp(name, "halfvec") == 0)
        reader->read = read_halfvec;
    else if (strcmp(name, "sparsevec") == 0)
        reader->read = read_sparsevec;
    ReleaseSysCache(tuple);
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
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("type %s is not a vector", format_type_be(type)),
                errdetail("A vector is an array or a row of " NUMBER_TYPES
                          ", or pgvector's vector, halfvec or sparsevec."),
                is_number_type(base_type) ? errhint("For a single column x, write ARRAY[x].") : 0);
    }
}
