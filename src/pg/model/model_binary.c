/*
 * model_binary.c: sends and receives a model in network byte order. docs/model-format.md has the
 * format.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/namespace.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/model/model_io.h"

static void send_doubles(StringInfo message, const double *values, uint32 count)
{
    for (uint32 i = 0; i < count; i++)
        pq_sendfloat8(message, values[i]);
}

static void send_cluster(StringInfo message, const RkModel *model, const RkCluster *cluster)
{
    CHECK_FOR_INTERRUPTS();
    pq_sendint32(message, cluster->number);
    pq_sendint64(message, cluster->size);
    pq_sendfloat8(message, cluster->weight);
    pq_sendfloat8(message, cluster->cost);
    pq_sendfloat8(message, cluster->radius);
    pq_sendint16(message, cluster->stored);
    if (center_is_sparse(model, cluster)) {
        for (uint32 i = 0; i < cluster->stored; i++)
            pq_sendint16(message, model->indices[cluster->first_index + i] + 1);
    }
    send_doubles(message, model->values + cluster->first_value, cluster->stored);
}

/* NULL if there is no such conversion, or it lacks a character. */
static char *try_converting(char *text, int from, int to)
{
    Oid conversion = FindDefaultConversionProc(from, to);
    int length = (int)strlen(text), room = length * MAX_CONVERSION_GROWTH + 1;
    char *converted = palloc(room);

    if (!OidIsValid(conversion) ||
        pg_do_encoding_conversion_buf(conversion, from, to, (unsigned char *)text, length,
                                      (unsigned char *)converted, room, true) != length)
        return NULL;
    return converted;
}

int model_portable_encoding(const Options *options)
{
    int own = GetDatabaseEncoding();

    if (own == PG_UTF8)
        return PG_UTF8;

    StringInfoData names = options_json(options, OPTION_BIT(OPTION_DIM_NAMES)).text;

    if (own == PG_SQL_ASCII)
        return pg_verify_mbstr(PG_UTF8, names.data, names.len, true) ? PG_UTF8 : PG_SQL_ASCII;

    /* Some encodings have two codes for one character of Unicode. */
    char *there = try_converting(names.data, own, PG_UTF8);
    char *back = there != NULL ? try_converting(there, PG_UTF8, own) : NULL;

    return back != NULL && strcmp(back, names.data) == 0 ? PG_UTF8 : PG_SQL_ASCII;
}

void model_send_options(StringInfo message, const Options *options, int encoding)
{
    JsonWriter json = options_json(options, options_in_scope(options));

    appendStringInfoString(message, pg_server_to_any(json.text.data, json.text.len, encoding));
    pq_sendbyte(message, 0);
}

void model_send(StringInfo message, const Model *opened, int encoding)
{
    const RkModel *model = &opened->core;
    int32 format = model_format(opened);

    pq_sendint32(message, format);
    pq_sendint16(message, model->dims);
    pq_sendint64(message, model->rows);
    pq_sendint64(message, model->skipped);
    pq_sendfloat8(message, model->cost);
    pq_sendint32(message, model->iterations);
    pq_sendbyte(message, model->converged);
    pq_sendfloat8(message, model->threshold);
    model_send_options(message, &opened->options, encoding);
    if (model->deviations)
        send_doubles(message, model->deviations, model->dims);

    pq_sendint32(message, model->trial_count);
    for (int32 i = 0; i < model->trial_count; i++) {
        CHECK_FOR_INTERRUPTS();
        pq_sendint64(message, model->trials[i].k);
        pq_sendfloat8(message, model->trials[i].cost);
        pq_sendfloat8(message, model->trials[i].silhouette);
    }

    pq_sendint32(message, model->cluster_count);
    for (int32 i = 0; i < model->cluster_count; i++)
        send_cluster(message, model, &model->clusters[i]);
    if (format >= FORMAT_SECTIONS)
        sections_send(message, opened);
    if (opened->totals.size > 0) {
        pq_sendint32(message, opened->totals.size);
        pq_sendbytes(message, opened->totals.data, (int)opened->totals.size);
    }
}

PG_FUNCTION_INFO_V1(ringkm_model_send);
Datum ringkm_model_send(PG_FUNCTION_ARGS)
{
    Model model = model_open(PG_GETARG_STORED_MODEL(0));
    StringInfoData message;

    pq_begintypsend(&message);
    model_send(&message, &model, pg_get_client_encoding());
    PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

static void receive_doubles(StringInfo message, StringInfo array, uint32 count)
{
    for (uint32 i = 0; i < count; i++) {
        double value = pq_getmsgfloat8(message);

        DRAFT_APPEND(*array, value);
    }
}

static void receive_summary(StringInfo message, RkModel *summary)
{
    summary->dims = (int32)pq_getmsgint(message, 2);
    summary->rows = pq_getmsgint64(message);
    summary->skipped = pq_getmsgint64(message);
    summary->cost = pq_getmsgfloat8(message);
    summary->iterations = (int32)pq_getmsgint(message, 4);
    summary->converged = pq_getmsgbyte(message) != 0;
    summary->threshold = pq_getmsgfloat8(message);
    if (!(summary->threshold >= 0 && isfinite(summary->threshold)))
        model_reject(NULL, "\"threshold\" must be positive and finite, not %g.",
                     summary->threshold);
}

Options model_receive_options(StringInfo message, double threshold, int encoding)
{
    const char *text = pq_getmsgrawstring(message);
    JsonReader reader = json_reader_start(pg_any_to_server(text, (int)strlen(text), encoding),
                                          "ringkm_model", NULL);
    GivenOptions given = options_read(&reader);

    json_reader_finish(&reader);
    return options_resolve(&given, threshold, NULL);
}

static void receive_trial(StringInfo message, ModelDraft *draft)
{
    RkTrial trial;

    CHECK_FOR_INTERRUPTS();
    trial.k = pq_getmsgint64(message);
    trial.cost = pq_getmsgfloat8(message);
    trial.silhouette = pq_getmsgfloat8(message);
    DRAFT_APPEND(draft->trials, trial);
}

static void receive_cluster(StringInfo message, ModelDraft *draft)
{
    RkCluster cluster = model_draft_cluster(draft);

    CHECK_FOR_INTERRUPTS();
    cluster.number = (int32)pq_getmsgint(message, 4);
    cluster.size = pq_getmsgint64(message);
    cluster.weight = pq_getmsgfloat8(message);
    cluster.cost = pq_getmsgfloat8(message);
    cluster.radius = pq_getmsgfloat8(message);
    cluster.stored = pq_getmsgint(message, 2);
    if (center_is_sparse(&draft->summary, &cluster)) {
        for (uint32 i = 0; i < cluster.stored; i++) {
            /* A 0 wraps round to an index that no model has. */
            uint16 index = pq_getmsgint(message, 2) - 1;

            DRAFT_APPEND(draft->indices, index);
        }
    }
    receive_doubles(message, &draft->values, cluster.stored);
    DRAFT_APPEND(draft->clusters, cluster);
}

static void receive_totals(StringInfo message, ModelDraft *draft)
{
    int size = (int)pq_getmsgint(message, 4);

    appendBinaryStringInfo(&draft->totals, pq_getmsgbytes(message, size), size);
}

StoredModel *model_receive(StringInfo message, int encoding)
{
    ModelDraft draft = model_draft_start();
    uint32 format = pq_getmsgint(message, 4);

    model_check_format(format, NULL);
    receive_summary(message, &draft.summary);

    Options options = model_receive_options(message, draft.summary.threshold, encoding);

    if (options.core.standardize)
        receive_doubles(message, &draft.deviations, draft.summary.dims);
    for (uint32 left = pq_getmsgint(message, 4); left > 0; left--)
        receive_trial(message, &draft);
    for (uint32 left = pq_getmsgint(message, 4); left > 0; left--)
        receive_cluster(message, &draft);
    if (format >= FORMAT_SECTIONS)
        sections_receive(message, &draft);
    if (message->len - message->cursor > (int)sizeof(int32))
        receive_totals(message, &draft);
    return model_draft_finish(&draft, &options, NULL);
}

PG_FUNCTION_INFO_V1(ringkm_model_recv);
Datum ringkm_model_recv(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(model_receive((StringInfo)PG_GETARG_POINTER(0), pg_get_client_encoding()));
}
