/*
 * record.h: reading composite values, and the ringkm_vector that keeps their fields' names.
 */
#ifndef RINGKM_PG_RECORD_H
#define RINGKM_PG_RECORD_H

#include "pg/vector/reader.h"

#pragma GCC visibility push(hidden)

Row read_record(Reader *reader, Datum datum);
void record_layout_free(Reader *reader);

/*
 * A named vector is the ringkm_vector of a row with named fields. Which of them count is known
 * only once it meets a model, so it holds them all. It starts as an array of this type would.
 */
#define NAMED_VECTOR_ELEMENTS RECORDOID

/* NULL unless the reader is of composite values, and this one's fields have names. */
ArrayType *named_vector_of(Reader *reader, Datum datum);
Row read_named_vector(Reader *reader, Datum datum);

/* As in {30,5} AS {age,spend}. A field that is no number is NULL on both sides. */
char *named_vector_to_text(const ArrayType *vector);

/* Reads that, or else an array. NULL if escontext has taken an error. */
ArrayType *vector_from_text(char *input, Node *escontext);

#pragma GCC visibility pop

#endif
