/*
 * model_text_in.c: reads a model from its text. docs/model-format.md has the format.
 *
 * Keys come in any order, so centers are read before their length is known. This file checks the
 * syntax, and what the text says twice; model_check.c checks the meaning.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "core/vector.h"
#include "pg/base64.h"
#include "pg/model/model_io.h"

/* In place of the length of a center that came as indices and values. */
#define SPARSE_CENTER (-1)

typedef struct TextReader {
    JsonReader json;
    ModelDraft draft;
    StringInfoData center_lengths; /* an int32 for each cluster */
    GivenOptions options;
    const char *method;
    const char *metric;
    int64 format;
    int32 cluster_count;
    int32 trials_with_sizes;
} TextReader;

static int32 read_int32(JsonReader *json)
{
    return (int32)json_read_integer(json, 0, PG_INT32_MAX);
}

static int64 read_int64(JsonReader *json)
{
    return json_read_integer(json, 0, PG_INT64_MAX);
}

static void check_length(JsonReader *json, int32 length)
{
    if (length > RK_MAX_DIMS)
        json_reader_fail(json,
                         psprintf("\"%s\" has more than %d elements", json->key.data, RK_MAX_DIMS));
}

static void read_doubles(JsonReader *json, StringInfo array)
{
    json_open_array(json);
    for (int32 length = 1; json_next_element(json); length++) {
        double value = json_read_double(json);

        check_length(json, length);
        DRAFT_APPEND(*array, value);
    }
}

/* An array of numbers, or one string of their big-endian bytes in base64. */
static void read_values(JsonReader *json, StringInfo array)
{
    const char *text = json_peek_string(json);
    StringInfoData bytes;

    if (text == NULL) {
        read_doubles(json, array);
        return;
    }
    initStringInfo(&bytes);
    json_expect(json, append_from_base64(&bytes, text) && bytes.len % sizeof(double) == 0,
                "whole doubles in base64");
    check_length(json, bytes.len / (int)sizeof(double));
    for (int left = bytes.len / (int)sizeof(double); left > 0; left--) {
        double value = pq_getmsgfloat8(&bytes);

        DRAFT_APPEND(*array, value);
    }
    pfree(bytes.data);
    json_take(json, JSON_TOKEN_STRING);
}

static void read_indices(JsonReader *json, StringInfo array)
{
    json_open_array(json);
    for (int32 length = 1; json_next_element(json); length++) {
        uint16 index = json_read_integer(json, 1, RK_MAX_DIMS) - 1;

        check_length(json, length);
        DRAFT_APPEND(*array, index);
    }
}

static void read_sparse_center(JsonReader *json, ModelDraft *draft)
{
    static const char *const keys[] = {"indices", "values"};
    JsonObject object = JSON_OPEN_OBJECT(json, keys, lengthof(keys));
    int key;

    while (json_next_known_key(json, &object, &key)) {
        if (key == 0)
            read_indices(json, &draft->indices);
        else
            read_values(json, &draft->values);
    }
    if (DRAFT_COUNT(draft->indices, uint16) != DRAFT_COUNT(draft->values, double))
        json_reader_fail(json, "\"indices\" and \"values\" differ in length");
}

/* Returns its length. Zeros are dropped at once: they take more memory than text. */
static int32 read_center(JsonReader *json, ModelDraft *draft)
{
    int32 length = 0;

    if (json_peek_string(json) != NULL) {
        const int32 before = DRAFT_COUNT(draft->values, double);

        read_values(json, &draft->values);
        for (; length < DRAFT_COUNT(draft->values, double) - before; length++) {
            uint16 index = length;

            DRAFT_APPEND(draft->indices, index);
        }
        return length;
    }
    if (!json_take(json, JSON_TOKEN_ARRAY_START)) {
        json_expect(json, json->lexer->token_type == JSON_TOKEN_OBJECT_START,
                    "an array or an object");
        read_sparse_center(json, draft);
        return SPARSE_CENTER;
    }
    while (json_next_element(json)) {
        double value = json_read_double(json);
        uint16 index = length++;

        check_length(json, length);
        if (value != 0) {
            DRAFT_APPEND(draft->values, value);
            DRAFT_APPEND(draft->indices, index);
        }
    }
    return length;
}

static void read_cluster(TextReader *reader)
{
    enum { NUMBER, SIZE, WEIGHT, COST, RADIUS, CENTER };
    static const char *const keys[] = {"cluster", "size", "weight", "cost", "radius", "center"};
    JsonReader *json = &reader->json;
    JsonObject object = JSON_OPEN_OBJECT(json, keys, lengthof(keys));
    RkCluster cluster = model_draft_cluster(&reader->draft);
    int32 length = 0;
    int key;

    while (json_next_known_key(json, &object, &key)) {
        if (key == NUMBER)
            cluster.number = read_int32(json);
        else if (key == SIZE)
            cluster.size = read_int64(json);
        else if (key == WEIGHT)
            cluster.weight = json_read_double(json);
        else if (key == COST)
            cluster.cost = json_read_double(json);
        else if (key == RADIUS)
            cluster.radius = json_read_double(json);
        else
            length = read_center(json, &reader->draft);
    }
    cluster.stored = DRAFT_COUNT(reader->draft.values, double) - cluster.first_value;
    DRAFT_APPEND(reader->draft.clusters, cluster);
    DRAFT_APPEND(reader->center_lengths, length);
}

/* Returns how many there are. */
static int64 read_sizes(JsonReader *json, StringInfo array)
{
    int64 count = 0;

    for (json_open_array(json); json_next_element(json); count++) {
        int64 size = read_int64(json);

        DRAFT_APPEND(*array, size);
    }
    return count;
}

static void read_trial(TextReader *reader)
{
    enum { K, COST, SILHOUETTE, SIZES };
    static const char *const keys[] = {"k", "cost", "silhouette", "sizes"};
    JsonReader *json = &reader->json;
    JsonObject object = JSON_OPEN_OBJECT(json, keys, SIZES);
    RkTrial trial = {0};
    int64 size_count = -1;
    int key;

    while (json_next_known_key(json, &object, &key)) {
        if (key == K)
            trial.k = read_int32(json);
        else if (key == COST)
            trial.cost = json_read_double(json);
        else if (key == SILHOUETTE)
            trial.silhouette = json_take(json, JSON_TOKEN_NULL) ? NAN : json_read_double(json);
        else if (!json_take(json, JSON_TOKEN_NULL))
            size_count = read_sizes(json, &reader->draft.sections[SECTION_TRIAL_SIZES]);
    }
    if (size_count >= 0 && size_count != trial.k)
        json_reader_fail(json, psprintf("\"sizes\" has length %lld, but \"k\" is %lld",
                                        (long long)size_count, (long long)trial.k));
    reader->trials_with_sizes += size_count >= 0;
    DRAFT_APPEND(reader->draft.trials, trial);
}

static void read_totals_line(TextReader *reader)
{
    JsonReader *json = &reader->json;
    const char *line = json_peek_string(json);

    json_expect(json, line != NULL && append_from_base64(&reader->draft.totals, line),
                "a string in base64");
    json_take(json, JSON_TOKEN_STRING);
}

static void read_elements(TextReader *reader, void (*read_one)(TextReader *))
{
    json_open_array(&reader->json);
    while (json_next_element(&reader->json))
        read_one(reader);
}

typedef enum ModelKey {
    KEY_FORMAT,
    KEY_METHOD,
    KEY_METRIC,
    KEY_CLUSTERS,
    KEY_DIMS,
    KEY_ROWS,
    KEY_SKIPPED,
    KEY_COST,
    KEY_ITERATIONS,
    KEY_CONVERGED,
    KEY_OPTIONS,
    KEY_CENTERS,
    KEY_THRESHOLD, /* from here on, optional */
    KEY_DEVIATIONS,
    KEY_TRIALS,
    KEY_TOTALS
} ModelKey;

static const char *const model_keys[] = {"format",     "method",     "metric",  "clusters",
                                         "dims",       "rows",       "skipped", "cost",
                                         "iterations", "converged",  "options", "centers",
                                         "threshold",  "deviations", "trials",  "totals"};

static void read_member(TextReader *reader, ModelKey key)
{
    JsonReader *json = &reader->json;
    RkModel *summary = &reader->draft.summary;

    if (key >= KEY_THRESHOLD && json_take(json, JSON_TOKEN_NULL))
        return;

    switch (key) {
    case KEY_FORMAT:
        reader->format = read_int64(json);
        model_check_format(reader->format);
        break;
    case KEY_METHOD:
        reader->method = json_read_string(json);
        break;
    case KEY_METRIC:
        reader->metric = json_read_string(json);
        break;
    case KEY_CLUSTERS:
        reader->cluster_count = read_int32(json);
        break;
    case KEY_DIMS:
        summary->dims = read_int32(json);
        break;
    case KEY_ROWS:
        summary->rows = read_int64(json);
        break;
    case KEY_SKIPPED:
        summary->skipped = read_int64(json);
        break;
    case KEY_COST:
        summary->cost = json_read_double(json);
        break;
    case KEY_ITERATIONS:
        summary->iterations = read_int32(json);
        break;
    case KEY_CONVERGED:
        json_expect(json, json_take_bool(json, &summary->converged), "true or false");
        break;
    case KEY_OPTIONS:
        reader->options = options_read(json);
        break;
    case KEY_CENTERS:
        read_elements(reader, read_cluster);
        break;
    case KEY_THRESHOLD:
        json_expect(json, json_take_double(json, DBL_TRUE_MIN, DBL_MAX, &summary->threshold),
                    "a positive, finite number");
        break;
    case KEY_DEVIATIONS:
        read_doubles(json, &reader->draft.deviations);
        break;
    case KEY_TRIALS:
        read_elements(reader, read_trial);
        break;
    case KEY_TOTALS:
        read_elements(reader, read_totals_line);
        break;
    }
}

static void check_restated(const char *key, const char *stated, const char *actual)
{
    if (pg_strcasecmp(stated, actual) != 0)
        model_reject("By the model's threshold and options, \"%s\" must be \"%s\".", key, actual);
}

static void check_sizes(const TextReader *reader)
{
    if (reader->trials_with_sizes == 0)
        return;
    if (reader->trials_with_sizes != DRAFT_COUNT(reader->draft.trials, RkTrial))
        model_reject("Either every trial has \"sizes\", or none.");
    if (reader->format < FORMAT_SECTIONS)
        model_reject("A model whose trials have \"sizes\" needs \"format\" %d.", FORMAT_SECTIONS);
}

static void check_centers(const TextReader *reader)
{
    const ModelDraft *draft = &reader->draft;
    const RkCluster *clusters = (const RkCluster *)draft->clusters.data;
    const int32 *lengths = (const int32 *)reader->center_lengths.data;
    int32 count = DRAFT_COUNT(draft->clusters, RkCluster);
    int32 dims = draft->summary.dims;

    if (count != reader->cluster_count)
        model_reject("\"centers\" has length %d, but \"clusters\" is %d.", count,
                     reader->cluster_count);

    for (int32 i = 0; i < count; i++) {
        const RkCluster *cluster = &clusters[i];
        const uint16 *indices = (const uint16 *)draft->indices.data + cluster->first_index;

        CHECK_FOR_INTERRUPTS();
        if (lengths[i] != SPARSE_CENTER && lengths[i] != dims)
            model_reject("Center %d has length %d, but \"dims\" is %d.", cluster->number,
                         lengths[i], dims);

        /* A center that lists every element counts as dense, and its indices are not read again. */
        if (lengths[i] == SPARSE_CENTER && !center_is_sparse(&draft->summary, cluster))
            model_check_indices(cluster, indices, dims);
    }
}

PG_FUNCTION_INFO_V1(ringkm_model_in);
Datum ringkm_model_in(PG_FUNCTION_ARGS)
{
    TextReader reader = {.json = json_reader_start(PG_GETARG_CSTRING(0), "ringkm_model"),
                         .draft = model_draft_start(),
                         .method = "",
                         .metric = ""};
    JsonObject object = JSON_OPEN_OBJECT(&reader.json, model_keys, KEY_THRESHOLD);
    int key;

    initStringInfo(&reader.center_lengths);
    while (json_next_known_key(&reader.json, &object, &key))
        read_member(&reader, key);
    json_reader_finish(&reader.json);

    Options options = options_resolve(&reader.options, reader.draft.summary.threshold);

    check_restated("method", reader.method, options_method_name(&options));
    check_restated("metric", reader.metric, options_metric_name(&options));
    check_sizes(&reader);
    check_centers(&reader);
    PG_RETURN_POINTER(model_draft_finish(&reader.draft, &options));
}
