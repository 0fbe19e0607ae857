/*
 * arguments.h: reading a function's arguments, and the errors about them that many functions share.
 */
#ifndef RINGKM_PG_ARGUMENTS_H
#define RINGKM_PG_ARGUMENTS_H

#include "fmgr.h"

#pragma GCC visibility push(hidden)

/* By field: a whole copy would stall on the executor's one-byte store just before it. */
static inline NullableDatum argument_at(FunctionCallInfo fcinfo, int position)
{
    return (NullableDatum){PG_GETARG_DATUM(position), PG_ARGISNULL(position)};
}

void check_not_null(NullableDatum argument, const char *name);

/* Raises the error for an argument that is not the same throughout a group. */
void reject_varying(const char *name);

/* The memory for a transition function's state. */
MemoryContext aggregate_memory(FunctionCallInfo fcinfo);

#pragma GCC visibility pop

#endif
