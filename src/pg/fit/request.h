/*
 * request.h: the arguments that hold for a whole group of rows: the subject and the options.
 */
#ifndef RINGKM_PG_REQUEST_H
#define RINGKM_PG_REQUEST_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "pg/arguments.h"
#include "pg/model/model.h"
#include "pg/vector/reader.h"

#pragma GCC visibility push(hidden)

typedef enum Task {
    TASK_CLUSTER,     /* fit k clusters */
    TASK_INCREMENTAL, /* fit clusters within a threshold */
    TASK_REFINE,      /* fit from a model's centers */
    TASK_EXTEND,      /* add rows to a threshold model */
    TASK_APPLY        /* use a model as it is */
} Task;

static inline bool task_takes_model(Task task)
{
    return task != TASK_CLUSTER && task != TASK_INCREMENTAL;
}

typedef struct Arguments {
    NullableDatum subject; /* k, the threshold or the model, by the task */
    NullableDatum options;
    bool outlast_request; /* if so, a model needs no copy */
} Arguments;

/* From the function's arguments, which have the subject at this position and then any options. */
static inline Arguments arguments_at(FunctionCallInfo fcinfo, int position)
{
    NullableDatum none = {.isnull = true};

    return (Arguments){.subject = argument_at(fcinfo, position),
                       .options =
                           PG_NARGS() > position + 1 ? argument_at(fcinfo, position + 1) : none};
}

typedef struct Request {
    Task task;
    int64 k;
    StoredModel *stored_model; /* NULL if the task takes no model, or was given NULL */
    Model model;
    Options options;

    /* For recognising the same arguments again. */
    ModelDigest digest;
    Jsonb *given_options;
    struct varlena *toasted_options; /* as they arrived, if compressed or in a TOAST table */
} Request;

/* Checks the arguments, and copies them into the current memory context. */
Request *request_create(Task task, Arguments arguments);

static inline bool request_has_model(const Request *request)
{
    return request->model.core.dims > 0;
}

/* A NULL model gives a NULL result, whatever the rows. */
static inline bool request_is_void(const Request *request)
{
    return task_takes_model(request->task) && !request_has_model(request);
}

/* Raises an error unless these arguments are the request's. */
void request_check_constant(const Request *request, NullableDatum subject, NullableDatum options);

/*
 * A flat copy for a parallel worker, with what it takes to read rows and to check arguments. Of the
 * model it has only the dims and the options. The restored request points into the copy.
 */
StringInfo request_serialize(const Request *request);
Request request_restore(char *serialized);

/* Of a call's expressions: whether the subject or the options could change within a group. */
bool arguments_may_vary(List *expressions);

/* What an aggregate or window function keeps from one group to the next. */
typedef struct CallSite {
    Task task;
    Reader reader;
    bool may_vary; /* whether the arguments could change within a group */
    Request *first_request;
} CallSite;

/* expressions are the call's: the vector, the subject, and perhaps options and more. */
CallSite *call_site_create(Task task, List *expressions, MemoryContext memory);

/* Groups share the first request. One with other arguments gets its own, in group_memory. */
const Request *call_site_request(CallSite *site, Arguments arguments, MemoryContext group_memory);

#pragma GCC visibility pop

#endif
