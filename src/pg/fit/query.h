/*
 * query.h: running a user's SELECT of a key and a vector, a row at a time.
 */
#ifndef RINGKM_PG_QUERY_H
#define RINGKM_PG_QUERY_H

#include "pg/vector/reader.h"

#pragma GCC visibility push(hidden)

/* The datums, and whatever it allocates in the current memory context, last for the call. */
typedef void (*RowHandler)(void *argument, NullableDatum key, NullableDatum vector);

/*
 * Runs the query with the caller's rights and snapshot. Keys are handed over as key_type. Before
 * the first row, reader is set up for the vectors, in the current memory context.
 */
void query_scan(const char *query, Oid key_type, Reader *reader, RowHandler handler,
                void *argument);

#pragma GCC visibility pop

#endif
