/*
 * model_text_out.c: writes a model as text, json or jsonb. docs/model-format.md has the format.
 */
#include "postgres.h"

#include <math.h>

#include "access/detoast.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/base64.h"
#include "pg/model/model_io.h"

static void write_sizes(JsonWriter *writer, const int64_t *sizes, int64 count)
{
    json_write_open(writer, "sizes", "[");
    for (int64 i = 0; i < count; i++)
        json_write_integer(writer, NULL, sizes[i]);
    json_write_close(writer, "]");
}

void model_write_trials(JsonWriter *writer, const char *key, const RkModel *model)
{
    const int64_t *sizes = model->trial_sizes;

    json_write_open(writer, key, "[");
    for (int32 i = 0; i < model->trial_count; i++) {
        const RkTrial *trial = &model->trials[i];

        json_write_break(writer);
        json_write_open(writer, NULL, "{");
        json_write_integer(writer, "k", trial->k);
        json_write_double(writer, "cost", trial->cost);
        if (isnan(trial->silhouette))
            json_write_null(writer, "silhouette");
        else
            json_write_double(writer, "silhouette", trial->silhouette);
        if (sizes != NULL) {
            write_sizes(writer, sizes, trial->k);
            sizes += trial->k;
        }
        json_write_close(writer, "}");
    }
    json_write_close(writer, "]");
}

static void write_doubles(JsonWriter *writer, const char *key, const double *values, uint32 count)
{
    json_write_open(writer, key, "[");
    for (uint32 i = 0; i < count; i++)
        json_write_double(writer, NULL, values[i]);
    json_write_close(writer, "]");
}

/* As numbers; or encoded, as one string of their big-endian bytes in base64. */
static void write_values(JsonWriter *writer, const char *key, const double *values, uint32 count,
                         bool encoded)
{
    StringInfoData bytes, token;

    if (!encoded) {
        write_doubles(writer, key, values, count);
        return;
    }
    initStringInfo(&bytes);
    for (uint32 i = 0; i < count; i++)
        pq_sendfloat8(&bytes, values[i]);
    initStringInfo(&token);
    appendStringInfoChar(&token, '"');
    append_base64(&token, bytes.data, bytes.len);
    appendStringInfoChar(&token, '"');
    json_write_token(writer, key, token.data);
    pfree(bytes.data);
    pfree(token.data);
}

/* As strings that each fill a line. */
static void write_totals(JsonWriter *writer, Bytes totals)
{
    const size_t line_bytes = 69;
    StringInfoData line;

    initStringInfo(&line);
    json_write_open(writer, "totals", "[");
    for (size_t at = 0; at < totals.size; at += line_bytes) {
        resetStringInfo(&line);
        append_base64(&line, totals.data + at, Min(line_bytes, totals.size - at));
        json_write_string(writer, NULL, line.data);
    }
    json_write_close(writer, "]");
    pfree(line.data);
}

/* Everything up to the first center. */
static void write_head(JsonWriter *writer, const Model *opened)
{
    const RkModel *model = &opened->core;
    const Options *options = &opened->options;

    json_write_open(writer, NULL, "{");
    json_write_integer(writer, "format", model_format(opened));
    json_write_string(writer, "method", options_method_name(options));
    json_write_string(writer, "metric", options_metric_name(options));
    json_write_integer(writer, "clusters", model->cluster_count);
    json_write_integer(writer, "dims", model->dims);
    json_write_break(writer);
    json_write_integer(writer, "rows", model->rows);
    json_write_integer(writer, "skipped", model->skipped);
    json_write_double(writer, "cost", model->cost);
    json_write_integer(writer, "iterations", model->iterations);
    json_write_bool(writer, "converged", model->converged);
    if (model->kind == RK_THRESHOLD_MODEL)
        json_write_double(writer, "threshold", model->threshold);

    json_write_break(writer);
    options_write(writer, "options", options, options_in_scope(options));
    if (model->deviations) {
        json_write_break(writer);
        write_doubles(writer, "deviations", model->deviations, model->dims);
    }
    if (model->trial_count > 0) {
        json_write_break(writer);
        model_write_trials(writer, "trials", model);
    }
    if (opened->totals.size > 0) {
        json_write_break(writer);
        write_totals(writer, opened->totals);
    }
    json_write_break(writer);
    json_write_open(writer, "centers", "[");
}

/* At most, with its comma. */
static int64 index_length(const RkModel *model)
{
    char digits[MAXINT8LEN + 1];

    return pg_ltoa(model->dims, digits) + (int64)strlen(", ");
}

static int64 zeros_length(const RkModel *model, const RkCluster *cluster)
{
    return (model->dims - cluster->stored) * (int64)strlen("0, ");
}

/* A zero is cheaper as text than in memory, so some sparse centers are written in full. */
static bool sparse_text_is_shorter(const RkModel *model, const RkCluster *cluster)
{
    return (int64)strlen("{\"indices\": [], \"values\": }") +
               cluster->stored * index_length(model) <
           zeros_length(model, cluster);
}

static void write_sparse_center(JsonWriter *writer, const RkModel *model, const RkCluster *cluster,
                                bool encoded)
{
    json_write_open(writer, "center", "{");
    json_write_open(writer, "indices", "[");
    for (uint32 i = 0; i < cluster->stored; i++)
        json_write_integer(writer, NULL, model->indices[cluster->first_index + i] + 1);
    json_write_close(writer, "]");
    write_values(writer, "values", model->values + cluster->first_value, cluster->stored, encoded);
    json_write_close(writer, "}");
}

/* scratch has room for one center. */
static void write_cluster(JsonWriter *writer, const RkModel *model, int32 position, bool encoded,
                          double *scratch)
{
    const RkCluster *cluster = &model->clusters[position];

    json_write_break(writer);
    json_write_open(writer, NULL, "{");
    json_write_integer(writer, "cluster", cluster->number);
    json_write_integer(writer, "size", cluster->size);
    json_write_double(writer, "weight", cluster->weight);
    json_write_double(writer, "cost", cluster->cost);
    json_write_double(writer, "radius", cluster->radius);
    if (encoded ? center_is_sparse(model, cluster) : sparse_text_is_shorter(model, cluster)) {
        write_sparse_center(writer, model, cluster, encoded);
    } else {
        rk_model_center(model, position, scratch);
        write_values(writer, "center", scratch, model->dims, encoded);
    }
    json_write_close(writer, "}");
}

/* At most 17 digits and a point; a number far from 1 adds leading zeros or an exponent. */
static int number_length_bound(double value)
{
    double magnitude = fabs(value);

    if (magnitude == 0)
        return 1;
    return (value < 0) + (magnitude >= 1 && magnitude < 1e15 ? 18 : 23);
}

/* A center takes the shorter of its two forms, and line breaks add less than a tenth. */
static int64 cluster_length_bound(const RkModel *model, const RkCluster *cluster, bool encoded)
{
    const int64 keys_and_statistics = 220;
    const double *values = model->values + cluster->first_value;
    int64 length = Min(cluster->stored * index_length(model), zeros_length(model, cluster));

    CHECK_FOR_INTERRUPTS();
    if (encoded)
        length =
            cluster->stored * (11 + (center_is_sparse(model, cluster) ? index_length(model) : 0));
    for (uint32 i = 0; i < cluster->stored && !encoded; i++)
        length += number_length_bound(values[i]) + (int64)strlen(", ");
    return (keys_and_statistics + length) * 11 / 10;
}

/* The bytes of the text in a dump, only as closely as it takes to judge the limit. */
static int64 dump_size(const Model *model, bool encoded)
{
    const int64 limit = MAX_MODEL_BYTES;
    JsonWriter writer = json_writer_start();
    double *scratch = palloc(sizeof(double) * model->core.dims);

    /* Quoting at most doubles dim_names. In the rest, COPY adds a byte to each line. */
    write_head(&writer, model);

    int64 bytes = writer.text.len;
    int64 bound = 2 * bytes + writer.lines;

    for (int32 i = 0; i < model->core.cluster_count; i++)
        bound += cluster_length_bound(&model->core, &model->core.clusters[i], encoded);

    /* Measuring the text costs as much as writing it, and the bound spares most models that. */
    for (int32 i = 0; i < model->core.cluster_count && bound > limit && bytes <= limit; i++) {
        write_cluster(&writer, &model->core, i, encoded, scratch);
        bytes += json_writer_discard(&writer);
    }
    pfree(scratch);
    pfree(writer.text.data);
    return bound <= limit ? bound : bytes + writer.text.len + writer.lines;
}

bool model_can_be_dumped(const Model *model)
{
    return dump_size(model, true) <= MAX_MODEL_BYTES || dump_size(model, false) <= MAX_MODEL_BYTES;
}

static void write_model(JsonWriter *writer, const Model *model, bool encoded)
{
    double *scratch = palloc(sizeof(double) * model->core.dims);

    write_head(writer, model);
    for (int32 i = 0; i < model->core.cluster_count; i++)
        write_cluster(writer, &model->core, i, encoded, scratch);
    json_write_close(writer, "]");
    json_write_close(writer, "}");
    pfree(scratch);
}

static void write_argument_as_text(JsonWriter *writer, FunctionCallInfo fcinfo)
{
    StoredModel *stored = PG_GETARG_STORED_MODEL(0);
    Model model = model_open(stored);

    write_model(writer, &model,
                text_may_be_too_long(VARSIZE(stored)) &&
                    dump_size(&model, false) > MAX_MODEL_BYTES);
    PG_FREE_IF_COPY(stored, 0);
}

PG_FUNCTION_INFO_V1(ringkm_model_out);
Datum ringkm_model_out(PG_FUNCTION_ARGS)
{
    JsonWriter writer = json_writer_start();

    write_argument_as_text(&writer, fcinfo);
    PG_RETURN_CSTRING(writer.text.data);
}

PG_FUNCTION_INFO_V1(ringkm_model_to_json);
Datum ringkm_model_to_json(PG_FUNCTION_ARGS)
{
    JsonWriter writer = json_writer_start_text();

    write_argument_as_text(&writer, fcinfo);
    PG_RETURN_TEXT_P(json_writer_text(&writer));
}

/* A large model takes more bytes as jsonb than stored, but not eight times as many. */
PG_FUNCTION_INFO_V1(ringkm_model_to_jsonb);
Datum ringkm_model_to_jsonb(PG_FUNCTION_ARGS)
{
    int64 stored_bytes = (int64)toast_raw_datum_size(PG_GETARG_DATUM(0));

    jsonb_check_size(stored_bytes);

    StoredModel *stored = PG_GETARG_STORED_MODEL(0);
    Model model = model_open(stored);

    if (8 * stored_bytes > JENTRY_OFFLENMASK) {
        JsonWriter measure = json_writer_start_measuring();

        write_model(&measure, &model, false);
    }

    JsonWriter writer = json_writer_start_jsonb();

    write_model(&writer, &model, false);
    PG_FREE_IF_COPY(stored, 0);
    PG_RETURN_JSONB_P(json_writer_jsonb(&writer));
}
