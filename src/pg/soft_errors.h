/*
 * soft_errors.h: errors that an input function may report without raising them.
 *
 * From PostgreSQL 16, pg_input_is_valid and COPY ... ON_ERROR pass a node, the escontext, that
 * takes the error. Given NULL, and in PostgreSQL 15, the error is raised.
 */
#ifndef RINGKM_PG_SOFT_ERRORS_H
#define RINGKM_PG_SOFT_ERRORS_H

#include "fmgr.h"
#include "nodes/nodes.h"

#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#else
#define errsave(escontext, ...) ereport(ERROR, __VA_ARGS__)
#define SOFT_ERROR_OCCURRED(escontext) false
#define InputFunctionCallSafe(function, text, parameter, typmod, escontext, result)                \
    (*(result) = InputFunctionCall(function, text, parameter, typmod), true)
#endif

/* Keeps an earlier error, so a caller need only stop where going on would be unsafe. */
#define save_error(escontext, ...)                                                                 \
    do {                                                                                           \
        if (!SOFT_ERROR_OCCURRED(escontext))                                                       \
            errsave(escontext, __VA_ARGS__);                                                       \
    } while (0)

#endif
