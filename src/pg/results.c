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

/* Looking the columns up takes longer than most of these functions do. */
static TupleDesc result_columns(FunctionCallInfo fcinfo)
{
    FmgrInfo *function = fcinfo->flinfo;

    if (function->fn_extra == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
        TupleDesc columns;

        if (get_call_result_type(fcinfo, NULL, &columns) == TYPEFUNC_COMPOSITE)
            function->fn_extra = BlessTupleDesc(columns);
        MemoryContextSwitchTo(caller);
    }
    return function->fn_extra;
}

Datum result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls, int count)
{
    TupleDesc columns = result_columns(fcinfo);

    if (columns == NULL || columns->natts != count)
        elog(ERROR, "the result type of a ringkm function has been altered");
    return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}
