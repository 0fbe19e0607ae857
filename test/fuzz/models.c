/*
 * models.c: runs libFuzzer on the text or the binary reader of models, inside a backend.
 *
 * An input must be refused with a proper error, or else be a model that survives every round trip
 * and can be used.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/core.h"
#include "pg/host.h"
#include "pg/job.h"
#include "pg/model/model.h"
#include "pg/soft_errors.h"

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8_t *, size_t));
extern Datum ringkm_model_in(PG_FUNCTION_ARGS), ringkm_model_out(PG_FUNCTION_ARGS);
extern Datum ringkm_model_recv(PG_FUNCTION_ARGS), ringkm_model_send(PG_FUNCTION_ARGS);
extern Datum ringkm_model_to_jsonb(PG_FUNCTION_ARGS), ringkm_model_from_jsonb(PG_FUNCTION_ARGS);

/* Using a wider model would only slow the search down. */
#define MOST_USED_DIMS 200

/* Enough for a labeler to go on from the judge to a screen. */
#define LABELLED_ROWS 12

static bool is_binary;
static bool may_refuse;

static Datum receive(const char *bytes, size_t size)
{
    StringInfoData message = {palloc(size + 1), (int)size, (int)size + 1, 0};

    memcpy(message.data, bytes, size);
    message.data[size] = '\0';
    return DirectFunctionCall1(ringkm_model_recv, PointerGetDatum(&message));
}

static Datum parse(const char *bytes, size_t size)
{
    /* The server checks a client's text before any type sees it. */
    pg_verifymbstr(bytes, (int)size, false);
#if PG_VERSION_NUM >= 160000
    /* The reader goes on for a while after a soft error. It must never raise one instead. */
    const bool could_refuse = may_refuse;
    ErrorSaveContext soft = {.type = T_ErrorSaveContext, .details_wanted = true};
    Datum ignored;

    may_refuse = false;
    DirectInputFunctionCallSafe(ringkm_model_in, pnstrdup(bytes, size), InvalidOid, -1,
                                (Node *)&soft, &ignored);
    may_refuse = could_refuse;
#endif
    return DirectFunctionCall1(ringkm_model_in, CStringGetDatum(pnstrdup(bytes, size)));
}

static void check_same(Datum value, Datum again)
{
    const char *a = DatumGetPointer(value), *b = DatumGetPointer(again);

    if (VARSIZE(a) != VARSIZE(b) || memcmp(a, b, VARSIZE(a)) != 0)
        elog(ERROR, "two ways to one value gave different bytes");
}

static void label_center(RkLabeler *labeler, const RkModel *model, int position)
{
    double *center = palloc(sizeof(double) * model->dims);
    RkMatch *matches = palloc(sizeof(RkMatch) * model->cluster_count);

    rk_model_center(model, position, center);
    if (rk_labeler_load(labeler, (RkVector){center, model->dims, true}).status != RK_ROW_USABLE)
        return;
    rk_labeler_nearest(labeler, model->cluster_count, matches);

    const RkMatch match = rk_labeler_match(labeler);

    if (match.distance != matches[0].distance || match.cluster != rk_labeler_cluster(labeler))
        elog(ERROR, "the ways of labelling a row disagree");
}

static void label_own_centers(const RkModel *model)
{
    Job *job = palloc0(sizeof(Job));

    job_begin(job, &fit_host, CurrentMemoryContext);

    RkLabeler *labeler = rk_labeler_create(job->arena, model);

    for (int row = 0; row < LABELLED_ROWS; row++)
        label_center(labeler, model, model->cluster_count - 1 - row % model->cluster_count);
}

static void read_and_use(const char *bytes, size_t size)
{
    may_refuse = true;

    Datum model = is_binary ? receive(bytes, size) : parse(bytes, size);

    may_refuse = false;

    const char *text = DatumGetCString(DirectFunctionCall1(ringkm_model_out, model));
    const bytea *binary = DatumGetByteaP(DirectFunctionCall1(ringkm_model_send, model));
    const Model opened = model_open(DatumGetStoredModel(model));

    check_same(model, parse(text, strlen(text)));
    check_same(model, receive(VARDATA(binary), VARSIZE(binary) - VARHDRSZ));

    const Datum jsonb = DirectFunctionCall1(ringkm_model_to_jsonb, model);

    check_same(jsonb, DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
    check_same(model, DirectFunctionCall1(ringkm_model_from_jsonb, jsonb));

    /* A distance may be out of range. */
    may_refuse = true;
    if (opened.core.dims <= MOST_USED_DIMS)
        label_own_centers(&opened.core);
}

static int try_input(const uint8_t *bytes, size_t size)
{
    /* With blocks this small, most chunks come from malloc, where the sanitizer guards them. */
    MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "input", 0, 1024, 1024);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    PG_TRY();
    {
        read_and_use((const char *)bytes, size);
    }
    PG_CATCH();
    {
        if (!may_refuse || geterrcode() == ERRCODE_INTERNAL_ERROR) {
            EmitErrorReport();
            abort();
        }
        FlushErrorState();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return 0;
}

/* Takes whether the inputs are binary, and libFuzzer's command line. That ends the process. */
PG_FUNCTION_INFO_V1(fuzz_models);
Datum fuzz_models(PG_FUNCTION_ARGS)
{
    Datum *words;
    int count;

    is_binary = PG_GETARG_BOOL(0);
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &words, NULL,
                      &count);

    char **arguments = palloc0(sizeof(char *) * (count + 1));

    for (int i = 0; i < count; i++)
        arguments[i] = TextDatumGetCString(words[i]);
    PG_RETURN_INT32(LLVMFuzzerRunDriver(&count, &arguments, try_input));
}
