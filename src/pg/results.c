/*
 * results.c: arrays that are filled in place, and composite results.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"

#include "pg/results.h"

ArrayType *zeroed_array(Oid element_type, size_t element_size, int length)
{
    size_t size = ARR_OVERHEAD_NONULLS(1) + element_size * length;
    ArrayType *array = palloc0(size);

    SET_VARSIZE(array, size);
    array->ndim = 1;
    array->elemtype = element_type;
    ARR_DIMS(array)[0] = length;
    ARR_LBOUND(array)[0] = 1;
    return array;
}

Datum result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls, int count)
{
    TupleDesc columns;

    if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE ||
        columns->natts != count)
        elog(ERROR, "the result type of a ringkm function has been altered");
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}
