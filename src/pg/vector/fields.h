/*
 * fields.h: which of a row's fields are a vector's elements, and in what order.
 */
#ifndef RINGKM_PG_FIELDS_H
#define RINGKM_PG_FIELDS_H

#include "lib/stringinfo.h"

#include "pg/options/options.h"

#pragma GCC visibility push(hidden)

/* What a call names its elements. Either list may be NULL or empty. */
typedef struct ElementNames {
    const DimNames *current;
    const DimNames *former; /* those of the model that a fit starts from */
} ElementNames;

typedef struct Field {
    const char *name;
    Oid type;        /* as declared; InvalidOid if that is not known */
    Oid number_type; /* its base type, or InvalidOid if it is no number */
    int position;    /* among the fields, from 0 */
    int column;      /* where its value lies, which also counts dropped columns */
} Field;

typedef struct Fields {
    int count;
    Field *all;
    const Field **by_name; /* sorted; NULL if the row is anonymous */

    /* The latest choice, and the names that it was made for. */
    int dims; /* -1 if there is none */
    const Field **elements;
    StringInfoData current, former;
} Fields;

/* Keeps the array, and takes more memory in the current context. */
Fields fields_create(Field *all, int count, bool anonymous);

/*
 * Sets dims and elements: the named fields if the row has them all, or else all fields in order.
 * Raises an error if one is no number, or if the names show that order to be wrong.
 */
void fields_choose(Fields *fields, ElementNames names);

#pragma GCC visibility pop

#endif
