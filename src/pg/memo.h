/*
 * memo.h: reusing the result of an immutable function whose arguments repeat from row to row.
 *
 * PostgreSQL folds a call only if its arguments are constants. One that takes a subquery, a
 * parameter or a column of a small table is made again for every row.
 */
#ifndef RINGKM_PG_MEMO_H
#define RINGKM_PG_MEMO_H

#include "fmgr.h"

#pragma GCC visibility push(hidden)

/*
 * Returns what the function would. That must return a varlena or NULL, take only varlenas and types
 * that are passed by value, and leave fn_extra alone.
 */
Datum call_memoized(FunctionCallInfo fcinfo, PGFunction function);

#pragma GCC visibility pop

#endif
