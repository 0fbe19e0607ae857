/*
 * record.c: the fields of composite values and of named vectors.
 *
 * After its array header, a named vector has a double for each field, then a byte for each that is
 * 1 for NULL, and then its description: each field's type and name. The type of a number is always
 * double precision.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "pg/soft_errors.h"
#include "pg/vector/number.h"
#include "pg/vector/record.h"

#define NAMES_KEYWORD " AS "

/* Lies in a memory context of its own. */
typedef struct RecordLayout {
    Fields fields;
    StringInfoData description;

    /* Of a composite value. */
    uint64 identifier; /* changes when the type is altered */
    TupleDesc columns;
    Datum *values;
    bool *nulls;
} RecordLayout;

void record_layout_free(Reader *reader)
{
    if (reader->layout != NULL)
        MemoryContextDelete(GetMemoryChunkContext(reader->layout));
    reader->layout = NULL;
}

/* Switches to its context, which an error frees with the caller's until it is finished. */
static RecordLayout *start_layout(void)
{
    MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "ringkm fields", ALLOCSET_SMALL_SIZES));

    RecordLayout *layout = palloc0(sizeof(RecordLayout));

    initStringInfo(&layout->description);
    return layout;
}

static void finish_layout(Reader *reader, RecordLayout *layout)
{
    MemoryContext memory = MemoryContextSwitchTo(MemoryContextGetParent(CurrentMemoryContext));

    record_layout_free(reader);
    MemoryContextSetParent(memory, reader->memory);
    reader->layout = layout;
}

static void describe_field(StringInfo description, const char *name, Oid type)
{
    appendBinaryStringInfo(description, (const char *)&type, sizeof(type));
    appendBinaryStringInfo(description, name, (int)strlen(name) + 1);
}

/* Composite values */

static pg_noinline void describe_record(Reader *reader, Oid type, int32 typmod, uint64 identifier)
{
    RecordLayout *layout = start_layout();
    TupleDesc columns = lookup_rowtype_tupdesc_copy(type, typmod);
    Field *fields = palloc(sizeof(Field) * columns->natts);
    bool anonymous = type == RECORDOID;
    int count = 0;

    for (int i = 0; i < columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(columns, i);
        const char *name = NameStr(column->attname);
        char default_name[NAMEDATALEN];

        if (column->attisdropped)
            continue;

        Oid base_type = getBaseType(column->atttypid);
        bool is_number = is_number_type(base_type) || base_type == UNKNOWNOID;

        fields[count] =
            (Field){name, column->atttypid, is_number ? base_type : InvalidOid, count, i};
        describe_field(&layout->description, name, is_number ? FLOAT8OID : column->atttypid);

        /* PostgreSQL calls the fields of ROW(...) f1, f2 and so on. */
        snprintf(default_name, sizeof(default_name), "f%d", ++count);
        anonymous = anonymous && strcmp(name, default_name) == 0;
    }
    layout->fields = fields_create(fields, count, anonymous);
    layout->identifier = identifier;
    layout->columns = columns;
    layout->values = palloc(sizeof(Datum) * columns->natts);
    layout->nulls = palloc(sizeof(bool) * columns->natts);
    finish_layout(reader, layout);
}

/* The result has the record's values and nulls. */
static inline RecordLayout *deform_record(Reader *reader, Datum datum)
{
    HeapTupleHeader record = DatumGetHeapTupleHeader(datum);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(record), .t_data = record};
    Oid type = HeapTupleHeaderGetTypeId(record);
    int32 typmod = HeapTupleHeaderGetTypMod(record);
    uint64 identifier = assign_record_type_identifier(type, typmod);

    if (unlikely(reader->layout == NULL || reader->layout->identifier != identifier))
        describe_record(reader, type, typmod, identifier);

    RecordLayout *layout = reader->layout;

    heap_deform_tuple(&tuple, layout->columns, layout->values, layout->nulls);
    return layout;
}

Row read_record(Reader *reader, Datum datum)
{
    RecordLayout *layout = deform_record(reader, datum);

    fields_choose(&layout->fields, reader->names);

    int dims = layout->fields.dims;

    if (dims == 0)
        return (Row){.form = ROW_EMPTY};

    double *values = reader_buffer(reader, dims);

    for (int i = 0; i < dims; i++) {
        const Field *field = layout->fields.elements[i];

        if (layout->nulls[field->column])
            return row_with_null(dims, i);
        values[i] = number_value(field->number_type, layout->values[field->column]);
    }
    return complete_row(values, dims, true);
}

/* Named vectors */

typedef struct Parts {
    int count;
    double *values;
    bool *nulls;
    char *description;
    int description_bytes;
} Parts;

static Parts parts_of(const ArrayType *vector)
{
    Parts parts = {.count = ARR_DIMS(vector)[0], .values = (double *)ARR_DATA_PTR(vector)};

    Assert(ARR_ELEMTYPE(vector) == NAMED_VECTOR_ELEMENTS);
    parts.nulls = (bool *)(parts.values + parts.count);
    parts.description = (char *)(parts.nulls + parts.count);
    parts.description_bytes = (int)((const char *)vector + VARSIZE(vector) - parts.description);
    return parts;
}

/* With all values 0. */
static ArrayType *create_vector(int count, const StringInfoData *description)
{
    size_t size =
        ARR_OVERHEAD_NONULLS(1) + (sizeof(double) + sizeof(bool)) * count + description->len;
    ArrayType *vector = palloc0(size);

    SET_VARSIZE(vector, size);
    ARR_NDIM(vector) = 1;
    ARR_ELEMTYPE(vector) = NAMED_VECTOR_ELEMENTS;
    ARR_DIMS(vector)[0] = count;
    memcpy(parts_of(vector).description, description->data, description->len);
    return vector;
}

ArrayType *named_vector_of(Reader *reader, Datum datum)
{
    if (reader->read != read_record)
        return NULL;

    const RecordLayout *layout = deform_record(reader, datum);

    if (layout->fields.by_name == NULL || layout->fields.count == 0)
        return NULL;

    ArrayType *vector = create_vector(layout->fields.count, &layout->description);
    Parts parts = parts_of(vector);

    for (int i = 0; i < parts.count; i++) {
        const Field *field = &layout->fields.all[i];

        parts.nulls[i] = layout->nulls[field->column] || !OidIsValid(field->number_type);
        if (!parts.nulls[i])
            parts.values[i] = number_value(field->number_type, layout->values[field->column]);
    }
    return vector;
}

/* The names point into the description. */
static Field *described_fields(const char *description, int count)
{
    Field *fields = palloc(sizeof(Field) * count);

    for (int i = 0; i < count; i++) {
        const char *name = description + sizeof(Oid);
        Oid type;

        memcpy(&type, description, sizeof(type));
        fields[i] = (Field){name, type, type == FLOAT8OID ? type : InvalidOid, i, i};
        description = name + strlen(name) + 1;
    }
    return fields;
}

static pg_noinline void describe_vector(Reader *reader, Parts parts)
{
    RecordLayout *layout = start_layout();

    appendBinaryStringInfo(&layout->description, parts.description, parts.description_bytes);
    layout->fields =
        fields_create(described_fields(layout->description.data, parts.count), parts.count, false);
    finish_layout(reader, layout);
}

Row read_named_vector(Reader *reader, Datum datum)
{
    Parts parts = parts_of(DatumGetArrayTypeP(datum));

    if (reader->layout == NULL || reader->layout->description.len != parts.description_bytes ||
        memcmp(reader->layout->description.data, parts.description, parts.description_bytes) != 0)
        describe_vector(reader, parts);

    Fields *fields = &reader->layout->fields;

    fields_choose(fields, reader->names);

    double *values = reader_buffer(reader, fields->dims);

    for (int i = 0; i < fields->dims; i++) {
        if (parts.nulls[fields->elements[i]->column])
            return row_with_null(fields->dims, i);
        values[i] = parts.values[fields->elements[i]->column];
    }
    return complete_row(values, fields->dims, true);
}

static char *array_text(ArrayBuildState *elements)
{
    return OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(elements, CurrentMemoryContext));
}

char *named_vector_to_text(const ArrayType *vector)
{
    Parts parts = parts_of(vector);
    const Field *fields = described_fields(parts.description, parts.count);
    ArrayBuildState *values = NULL, *names = NULL;

    for (int i = 0; i < parts.count; i++) {
        values = accumArrayResult(values, Float8GetDatum(parts.values[i]), parts.nulls[i],
                                  FLOAT8OID, CurrentMemoryContext);
        names = accumArrayResult(names, CStringGetTextDatum(fields[i].name),
                                 !OidIsValid(fields[i].number_type), TEXTOID, CurrentMemoryContext);
    }
    return psprintf("%s" NAMES_KEYWORD "%s", array_text(values), array_text(names));
}

/* NULL if escontext has taken an error. */
static ArrayType *parse_array(char *input, Oid type, Node *escontext)
{
    FmgrInfo array_input;
    Datum array = 0;

    fmgr_info(F_ARRAY_IN, &array_input);
    if (SOFT_ERROR_OCCURRED(escontext) ||
        !InputFunctionCallSafe(&array_input, input, type, -1, escontext, &array))
        return NULL;
    return DatumGetArrayTypeP(array);
}

typedef struct Elements {
    int count; /* 0 unless there is an array of one dimension */
    Datum *values;
    bool *nulls;
} Elements;

static Elements parse_elements(char *input, Oid type, Node *escontext)
{
    ArrayType *array = parse_array(input, type, escontext);
    Elements elements = {};
    int16 length;
    bool by_value;
    char alignment;

    get_typlenbyvalalign(type, &length, &by_value, &alignment);
    if (array != NULL && ARR_NDIM(array) == 1)
        deconstruct_array(array, type, length, by_value, alignment, &elements.values,
                          &elements.nulls, &elements.count);
    return elements;
}

ArrayType *vector_from_text(char *input, Node *escontext)
{
    char *keyword = strstr(input, NAMES_KEYWORD);

    if (keyword == NULL)
        return parse_array(input, FLOAT8OID, escontext);

    Elements values = parse_elements(pnstrdup(input, keyword - input), FLOAT8OID, escontext);
    Elements names = parse_elements(keyword + strlen(NAMES_KEYWORD), TEXTOID, escontext);
    StringInfoData description;

    if (values.count != names.count || names.count == 0 || names.count > MaxTupleAttributeNumber) {
        save_error(
            escontext, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid input syntax for type ringkm_vector"),
            errdetail("It needs one name for each of 1 to %d fields.", MaxTupleAttributeNumber));
        return NULL;
    }

    initStringInfo(&description);
    for (int i = 0; i < names.count; i++)
        describe_field(&description, names.nulls[i] ? "" : TextDatumGetCString(names.values[i]),
                       names.nulls[i] ? InvalidOid : FLOAT8OID);

    ArrayType *vector = create_vector(names.count, &description);
    Parts parts = parts_of(vector);

    for (int i = 0; i < parts.count; i++) {
        parts.nulls[i] = values.nulls[i];
        parts.values[i] = values.nulls[i] ? 0 : DatumGetFloat8(values.values[i]);
    }
    return vector;
}
