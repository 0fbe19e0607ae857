/*
 * partial.c: a partial result as an expanded object, as a flat value and as text.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "pg/base64.h"
#include "pg/host.h"
#include "pg/model/model_io.h"
#include "pg/notice.h"
#include "pg/shard/partial.h"

/* Stands for this layout, and reads as another number in another byte order. */
#define MAGIC 0x726b7001

/* In base64 this still fits the 1 GB of a text. */
#define MAX_FLAT_BYTES 750000000

typedef struct FlatHeading {
    uint32 magic;
    uint32 serialized_request_size;
    int32 dims;
    int32 met_no_direction;
    int64 skipped;
} FlatHeading;

/* Then come a model or only options, in binary form, and at the next multiple of 8 the request. */
typedef struct SerializedRequestHeading {
    uint16 has_model;
    uint16 is_verbatim; /* its names are in the encoding of the database that wrote it, not UTF-8 */
    uint32 size;
} SerializedRequestHeading;

void partial_reject(void)
{
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("invalid totals of a step"),
            errdetail("They were edited, or come from another version of ringkm or byte order."));
    pg_unreachable();
}

/* The serialized request */

Bytes partial_serialized_request(const RkShardRequest *request, const Options *options)
{
    int encoding = model_portable_encoding(options);
    SerializedRequestHeading heading = {.has_model = request->model != NULL,
                                        .is_verbatim = encoding != PG_UTF8};
    RkWriter writer = {};
    StringInfoData serialized_request;

    initStringInfo(&serialized_request);
    appendStringInfoSpaces(&serialized_request, sizeof(heading));
    if (request->model != NULL)
        model_send(&serialized_request, &(Model){.core = *request->model, .options = *options},
                   encoding);
    else
        model_send_options(&serialized_request, options, encoding);
    heading.size = serialized_request.len - sizeof(heading);
    memcpy(serialized_request.data, &heading, sizeof(heading));

    /* A zero byte follows, as a StringInfo must end in one. */
    do
        appendStringInfoChar(&serialized_request, 0);
    while (serialized_request.len % sizeof(double) != 0);
    rk_shard_request_write(&writer, request);
    enlargeStringInfo(&serialized_request, (int)writer.size);
    writer = (RkWriter){serialized_request.data, serialized_request.len};
    rk_shard_request_write(&writer, request);
    return (Bytes){writer.data, writer.size};
}

static void read_serialized_request(Partial *partial)
{
    RkReader reader = {partial->serialized_request.data, partial->serialized_request.size};
    SerializedRequestHeading heading;

    if (!RK_GET(&reader, heading))
        partial_reject();

    const char *data = rk_skip(&reader, TYPEALIGN(sizeof(double), (size_t)heading.size + 1));

    if (data == NULL || data[heading.size] != 0)
        partial_reject();

    StringInfoData message = {.data = unconstify(char *, data), .len = (int)heading.size};
    int encoding = heading.is_verbatim ? PG_SQL_ASCII : PG_UTF8;

    if (heading.has_model) {
        partial->model = model_open(model_receive(&message, encoding));
        partial->request.model = &partial->model.core;
    } else {
        partial->model.options = model_receive_options(&message, 0, encoding);
    }
    partial->request.options = &partial->model.options.core;
    if (!rk_shard_request_read(&reader, &partial->request))
        partial_reject();
    partial->rules = (RowRules){.options = partial->request.options,
                                .source = OPTIONS_OF_MODEL,
                                .dims = partial->request.dims,
                                .dims_from_model = heading.has_model,
                                .names = {&partial->model.options.dim_names}};
}

/* Waking and resting */

static void merge_totals(RkPartial *core, Bytes totals)
{
    RkReader reader = {totals.data, totals.size};

    if (!rk_partial_merge(core, &reader) || reader.left > 0)
        partial_reject();
}

static pg_noinline void wake(Partial *partial)
{
    options_check_dims(&partial->model.options, partial->rules.dims);
    host_begin_sharing();
    job_begin(&partial->job, &fit_host, partial->header.eoh_context);
    partial->core = rk_partial_create(partial->job.arena, &partial->request, partial->rules.dims);
    merge_totals(partial->core, partial->resting);
    if (partial->resting.data != NULL)
        pfree(unconstify(char *, partial->resting.data));
    partial->resting = (Bytes){};
}

/* Unless more are asked for, a parallel query's processes are threads enough. */
static pg_noinline void flush(Partial *partial)
{
    int share = host_begin_sharing();
    int most_threads = IsInParallelMode() && fit_host.threads == 0 ? 1 : share;

    JOB_RUN(&partial->job, rk_partial_flush(partial->core, most_threads));
}

static void rest(Partial *partial)
{
    RkWriter writer = {};

    if (partial->core == NULL)
        return;
    flush(partial);
    rk_partial_write(&writer, partial->core);
    if (partial->serialized_request.size + writer.size > MAX_FLAT_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the totals of a pass take more than 750 MB"),
                errhint("Ask for fewer clusters."));
    writer = (RkWriter){MemoryContextAlloc(partial->header.eoh_context, writer.size), 0};
    rk_partial_write(&writer, partial->core);
    partial->resting = (Bytes){writer.data, writer.size};
    partial->core = NULL;
    partial->terms = 0;
    job_end(&partial->job);
}

/* Resting carries the sums' digits, which makes room for as many terms again. */
static inline RkPartial *core_for_term(Partial *partial)
{
    if (unlikely(++partial->terms == RK_MOST_TERMS))
        rest(partial);
    if (unlikely(partial->core == NULL))
        wake(partial);
    return partial->core;
}

RkPartial *partial_totals(Partial *partial)
{
    if (partial->rules.dims == 0)
        return NULL;
    return core_for_term(partial);
}

/* The expanded object */

static Size flat_size(ExpandedObjectHeader *header)
{
    Partial *partial = (Partial *)header;

    rest(partial);
    return VARHDRSZ + sizeof(FlatHeading) + partial->serialized_request.size +
           partial->resting.size;
}

static void flatten_into(ExpandedObjectHeader *header, void *flat, Size size)
{
    const Partial *partial = (const Partial *)header;
    FlatHeading heading = {MAGIC, partial->serialized_request.size, partial->rules.dims,
                           partial->met_no_direction, partial->skipped};
    RkWriter writer = {flat, VARHDRSZ};

    SET_VARSIZE(flat, size);
    RK_PUT(&writer, heading);
    rk_put(&writer, partial->serialized_request.data, partial->serialized_request.size);
    rk_put(&writer, partial->resting.data, partial->resting.size);
}

static const ExpandedObjectMethods methods = {flat_size, flatten_into};

Partial *partial_create(Bytes serialized_request, MemoryContext parent)
{
    MemoryContext memory =
        AllocSetContextCreate(parent, "ringkm partial", ALLOCSET_START_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Partial *partial = palloc0(sizeof(Partial));

    EOH_init_header(&partial->header, &methods, memory);
    if (serialized_request.size > 0) {
        partial->serialized_request =
            (Bytes){memcpy(palloc(serialized_request.size), serialized_request.data,
                           serialized_request.size),
                    serialized_request.size};
        read_serialized_request(partial);
    }
    MemoryContextSwitchTo(caller);
    return partial;
}

typedef struct FlatParts {
    FlatHeading heading;
    Bytes serialized_request, totals;
} FlatParts;

static FlatParts split_flat(Bytes flat)
{
    RkReader reader = {flat.data, flat.size};
    FlatHeading heading;

    if (!RK_GET(&reader, heading) || heading.magic != MAGIC ||
        heading.serialized_request_size > reader.left || heading.dims < 0 ||
        heading.dims > RK_MAX_DIMS || heading.skipped < 0)
        partial_reject();

    Bytes serialized_request = {rk_skip(&reader, heading.serialized_request_size),
                                heading.serialized_request_size};

    return (FlatParts){heading, serialized_request, {reader.data, reader.left}};
}

Partial *partial_expand(Bytes flat, MemoryContext parent)
{
    Partial *partial = partial_create(split_flat(flat).serialized_request, parent);

    partial_merge(partial, flat);
    return partial;
}

Bytes partial_flatten(Datum partial)
{
    struct varlena *flat = PG_DETOAST_DATUM_PACKED(partial);

    return (Bytes){VARDATA_ANY(flat), VARSIZE_ANY_EXHDR(flat)};
}

Partial *partial_of(Datum datum, MemoryContext parent)
{
    if (likely(VARATT_IS_EXTERNAL_EXPANDED_RW(DatumGetPointer(datum))))
        return (Partial *)DatumGetEOHP(datum);
    return partial_expand(partial_flatten(datum), parent);
}

/* Adding */

static inline bool keep_row(Partial *partial, Datum datum)
{
    RkVector vector = read_row(&partial->rules, &partial->reader, datum);

    if (unlikely(vector.values == NULL))
        return false;

    RkVerdict verdict = rk_partial_add(core_for_term(partial), vector);

    if (unlikely(verdict.status != RK_ROW_USABLE)) {
        reject_values(&partial->rules, vector, verdict);
        partial->met_no_direction |= verdict.status == RK_ROW_NO_DIRECTION;
        return false;
    }
    if (unlikely(rk_partial_is_full(partial->core)))
        flush(partial);
    return true;
}

void partial_add(Partial *partial, NullableDatum vector)
{
    if (unlikely(partial->serialized_request.size == 0))
        return;
    partial->rules.number++;
    if (vector.isnull || !keep_row(partial, vector.value))
        partial->skipped++;
}

static void merge_dims(Partial *partial, int dims)
{
    int ours = partial->rules.dims;

    if (ours > 0 && ours != dims)
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                errmsg("some rows have length %d, but others have length %d", Min(ours, dims),
                       Max(ours, dims)),
                errhint("Vectors must have one dimension, and all the same length."));
    partial->rules.dims = dims;
}

bool partial_merge(Partial *partial, Bytes flat)
{
    FlatParts other = split_flat(flat);

    if (other.serialized_request.size != partial->serialized_request.size)
        return false;
    if (other.serialized_request.size == 0)
        return true;
    if (memcmp(other.serialized_request.data, partial->serialized_request.data,
               other.serialized_request.size) != 0)
        return false;
    if (pg_add_s64_overflow(partial->skipped, other.heading.skipped, &partial->skipped))
        partial_reject();
    partial->met_no_direction |= other.heading.met_no_direction != 0;
    if (other.heading.dims > 0) {
        merge_dims(partial, other.heading.dims);
        merge_totals(core_for_term(partial), other.totals);
    }
    return true;
}

void partial_report(const Partial *partial)
{
    if (partial->met_no_direction)
        notice_no_direction(&partial->model.options);
}

/* Text. The bytes are checked when they are used. */

PG_FUNCTION_INFO_V1(ringkm_partial_in);
Datum ringkm_partial_in(PG_FUNCTION_ARGS)
{
    StringInfoData flat;

    initStringInfo(&flat);
    appendStringInfoSpaces(&flat, VARHDRSZ);
    if (!append_from_base64(&flat, PG_GETARG_CSTRING(0)))
        errsave(fcinfo->context, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid input syntax for type ringkm_partial"),
                errdetail("It must be in base64."));
    SET_VARSIZE(flat.data, flat.len);
    PG_RETURN_POINTER(flat.data);
}

PG_FUNCTION_INFO_V1(ringkm_partial_out);
Datum ringkm_partial_out(PG_FUNCTION_ARGS)
{
    Bytes flat = partial_flatten(PG_GETARG_DATUM(0));
    StringInfoData text;

    initStringInfo(&text);
    append_base64(&text, flat.data, flat.size);
    PG_RETURN_CSTRING(text.data);
}
