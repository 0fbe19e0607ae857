/*
 * reader.h: from a datum of any vector type to the numbers that the core takes.
 */
#ifndef RINGKM_PG_READER_H
#define RINGKM_PG_READER_H

#include "access/tupdesc.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "core/base/vector.h"
#include "pg/vector/fields.h"

#pragma GCC visibility push(hidden)

typedef enum RowForm {
    ROW_COMPLETE,
    ROW_EMPTY,
    ROW_HAS_NULL,
    ROW_TOO_LONG,
    ROW_NESTED /* an array of more than one dimension */
} RowForm;

/* Lasts until the next read, and no longer than the datum or the current memory context. */
typedef struct Row {
    RowForm form;
    RkVector vector;         /* only a complete row has values; a nested one has no dims */
    int first_null;          /* from 0 */
    const ArrayType *nested; /* of a nested row */
} Row;

static inline Row complete_row(const void *values, int dims, bool is_double)
{
    return (Row){.form = ROW_COMPLETE, .vector = {values, dims, is_double}};
}

static inline Row row_with_null(int dims, int first_null)
{
    return (Row){.form = ROW_HAS_NULL, .vector.dims = dims, .first_null = first_null};
}

typedef struct Reader Reader;
struct Reader {
    Row (*read)(Reader *reader, Datum datum); /* the datum is not NULL */
    Oid element_type;                         /* of an array */
    bool is_array;
    bool is_float_array;  /* of real or double precision */
    ElementNames names;   /* that the next read matches fields to */
    MemoryContext memory; /* for all that follows */
    void *buffer;         /* for values that need converting */
    size_t buffer_size;
    struct RecordLayout *layout; /* of the last composite value */
};

/* Raises an error if the type is no vector. The reader keeps memory in the current context. */
void reader_init(Reader *reader, Oid type);

/* The same for a ringkm_vector, by the element type in its header. */
void reader_init_for_elements(Reader *reader, Oid element_type);

/* Leaves the reader zeroed, as it may also be before. */
void reader_free(Reader *reader);

/* For the read functions: room for this many doubles. */
void *reader_buffer(Reader *reader, int dims);

/* What follows the varlena header of a one-dimensional array without NULLs. */
typedef struct FlatArrayHeader {
    int32 ndim;
    int32 dataoffset;
    Oid elemtype;
    int32 length;
    int32 lower_bound;
} FlatArrayHeader;

/* Points to the elements of such an array, in place and perhaps unaligned; otherwise NULL. */
static inline const char *flat_array_elements(const struct varlena *array, int *length)
{
    const char *body = VARDATA_ANY(array);
    FlatArrayHeader header;

    if (VARSIZE_ANY_EXHDR(array) <= sizeof(header))
        return NULL;
    memcpy(&header, body, sizeof(header));
    if (header.ndim != 1 || header.dataoffset != 0 || header.length > RK_MAX_DIMS)
        return NULL;
    *length = header.length;
    return body + sizeof(header);
}

/* A float array that lies in its tuple needs no call or copy. For all else, values is NULL. */
static inline RkVector reader_read_in_place(const Reader *reader, Datum datum)
{
    const struct varlena *array = (const struct varlena *)DatumGetPointer(datum);
    const char *values = NULL;
    int dims = 0;

    if (reader->is_float_array && !VARATT_IS_EXTERNAL(array) && !VARATT_IS_COMPRESSED(array))
        values = flat_array_elements(array, &dims);
    return (RkVector){values, dims, reader->element_type == FLOAT8OID};
}

#pragma GCC visibility pop

#endif
