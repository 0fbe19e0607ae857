/*
 * arguments.c: the checks of arguments that many functions share.
 */
#include "postgres.h"

#include "pg/arguments.h"

void check_not_null(NullableDatum argument, const char *name)
{
    if (argument.isnull)
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not be NULL", name));
}

void reject_varying(const char *name)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s must be the same for all rows of a group", name),
            errhint("For a result for each value, add it to GROUP BY or PARTITION BY."));
}

MemoryContext aggregate_memory(FunctionCallInfo fcinfo)
{
    MemoryContext memory;

    if (!AggCheckCallContext(fcinfo, &memory))
        elog(ERROR, "ringkm's transition function called outside an aggregate");
    return memory;
}
