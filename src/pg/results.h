/*
 * results.h: building the arrays and rows that functions return.
 */
#ifndef RINGKM_PG_RESULTS_H
#define RINGKM_PG_RESULTS_H

#include "fmgr.h"
#include "utils/array.h"

#pragma GCC visibility push(hidden)

/* A one-dimensional array of zeros, to be filled in through ARR_DATA_PTR. */
ArrayType *zeroed_array(Oid element_type, size_t element_size, int length);

/* A value of the composite type that the function is declared to return. Uses its fn_extra. */
Datum result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls, int count);

#pragma GCC visibility pop

#endif
