/*
 * request.c: resolving a group's arguments once, and seeing that they stay the same.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "pg/fit/request.h"
#include "pg/model/digest.h"

static void copy_options(Request *request, Datum options)
{
    struct varlena *value = (struct varlena *)DatumGetPointer(options);

    request->given_options = DatumGetJsonbPCopy(options);
    if (VARATT_IS_EXTERNAL_ONDISK(value) || VARATT_IS_COMPRESSED(value))
        request->toasted_options = (struct varlena *)DatumGetPointer(datumCopy(options, false, -1));
}

static const char *subject_name(Task task)
{
    if (task_takes_model(task))
        return "the model";
    return task == TASK_CLUSTER ? "k" : "threshold";
}

static void resolve_k(Request *request, Datum k)
{
    request->k = DatumGetInt64(k);
    request->options = options_for_kmeans(request->given_options);
    options_check_k(&request->options, request->k);
}

static void resolve_model(Request *request, Datum model, bool in_place)
{
    request->stored_model = in_place ? DatumGetStoredModel(model) : model_copy(model);
    request->digest = model_digest(PointerGetDatum(request->stored_model));
    request->model = model_open(request->stored_model);
    if (request->task == TASK_REFINE)
        request->options = options_for_refine(request->given_options, &request->model.options);
    else if (request->task == TASK_EXTEND)
        request->options = options_for_extend(request->given_options, &request->model.options);
    else
        request->options = request->model.options;
    options_check_dims(&request->options, request->model.core.dims);
}

Request *request_create(Task task, Arguments arguments)
{
    Request *request = palloc0(sizeof(Request));

    if (!task_takes_model(task))
        check_not_null(arguments.subject, subject_name(task));
    request->task = task;
    if (!arguments.options.isnull)
        copy_options(request, arguments.options.value);
    if (task == TASK_CLUSTER)
        resolve_k(request, arguments.subject.value);
    else if (task == TASK_INCREMENTAL)
        request->options =
            options_for_threshold(request->given_options, DatumGetFloat8(arguments.subject.value));
    else if (!arguments.subject.isnull)
        resolve_model(request, arguments.subject.value, arguments.outlast_request);
    return request;
}

static bool same_subject(const Request *request, NullableDatum subject)
{
    if (subject.isnull)
        return request_is_void(request);
    if (request->task == TASK_CLUSTER)
        return DatumGetInt64(subject.value) == request->k;
    if (request->task == TASK_INCREMENTAL)
        return DatumGetFloat8(subject.value) == request->options.how.threshold;
    return request_has_model(request) &&
           model_digests_equal(remembered_digest(subject.value), request->digest);
}

static bool same_options(const Request *request, NullableDatum options)
{
    const Jsonb *given = request->given_options;

    if (options.isnull || given == NULL)
        return options.isnull && given == NULL;
    if (request->toasted_options != NULL &&
        datumIsEqual(options.value, PointerGetDatum(request->toasted_options), false, -1))
        return true;

    struct varlena *value = PG_DETOAST_DATUM_PACKED(options.value);
    size_t size = VARSIZE_ANY_EXHDR(value);

    return size == VARSIZE(given) - VARHDRSZ && memcmp(VARDATA_ANY(value), &given->root, size) == 0;
}

void request_check_constant(const Request *request, NullableDatum subject, NullableDatum options)
{
    if (!same_subject(request, subject))
        reject_varying(subject_name(request->task));
    if (!same_options(request, options))
        reject_varying("the options");
}

static void write_part(StringInfo out, const void *data, size_t size)
{
    appendBinaryStringInfo(out, (const char *)&size, sizeof(size));
    if (size > 0)
        appendBinaryStringInfo(out, data, (int)size);
    appendStringInfoSpaces(out, (int)(MAXALIGN(out->len) - out->len));
}

static void write_varlena(StringInfo out, const void *value)
{
    write_part(out, value, value != NULL ? VARSIZE_ANY(value) : 0);
}

StringInfo request_serialize(const Request *request)
{
    const Model *model = &request->model;
    Request flat = *request;
    StringInfo out = makeStringInfo();

    flat.stored_model = NULL;
    flat.model = (Model){.core.dims = model->core.dims, .options = model->options};
    write_part(out, &flat, sizeof(flat));
    write_part(out, request->options.dim_names.text, request->options.dim_names.bytes);
    write_part(out, model->options.dim_names.text, model->options.dim_names.bytes);
    write_varlena(out, request->given_options);
    write_varlena(out, request->toasted_options);
    return out;
}

/* NULL for an empty part. */
static void *read_part(char **cursor)
{
    size_t size = *(size_t *)*cursor;
    char *data = *cursor + sizeof(size);

    *cursor += MAXALIGN(sizeof(size) + size);
    return size > 0 ? data : NULL;
}

Request request_restore(char *serialized)
{
    Request request;

    memcpy(&request, serialized + sizeof(size_t), sizeof(request));
    read_part(&serialized);
    request.options.dim_names.text = read_part(&serialized);
    request.model.options.dim_names.text = read_part(&serialized);
    request.given_options = read_part(&serialized);
    request.toasted_options = read_part(&serialized);
    return request;
}

/* A parameter changes only between scans, and a new scan starts new groups. */
static bool may_vary(List *expressions, int position)
{
    if (position >= list_length(expressions))
        return false;

    Node *expression = list_nth(expressions, position);

    return contain_var_clause(expression) || contain_volatile_functions(expression) ||
           contain_subplans(expression);
}

bool arguments_may_vary(List *expressions)
{
    return may_vary(expressions, 1) || may_vary(expressions, 2);
}

CallSite *call_site_create(Task task, List *expressions, MemoryContext memory)
{
    MemoryContext caller = MemoryContextSwitchTo(memory);
    CallSite *site = palloc0(sizeof(CallSite));

    site->task = task;
    site->may_vary = arguments_may_vary(expressions);
    reader_init(&site->reader, exprType(linitial(expressions)));
    MemoryContextSwitchTo(caller);
    return site;
}

const Request *call_site_request(CallSite *site, Arguments arguments, MemoryContext group_memory)
{
    const Request *first = site->first_request;

    if (first != NULL && same_subject(first, arguments.subject) &&
        same_options(first, arguments.options))
        return first;

    MemoryContext caller =
        MemoryContextSwitchTo(first == NULL ? GetMemoryChunkContext(site) : group_memory);
    Request *request = request_create(site->task, arguments);

    MemoryContextSwitchTo(caller);
    if (first == NULL)
        site->first_request = request;
    return request;
}
