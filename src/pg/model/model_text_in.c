/*
 * model_text_in.c: reads a model from its text. docs/model-format.md has the format.
 *
 * Keys come in any order, so centers are read before their length is known. This file checks the
 * syntax, and what the text says twice; model_check.c checks the meaning.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "pg/base64.h"
#include "pg/memo.h"
#include "pg/model/model_io.h"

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
            length = model_read_center(json, &reader->draft);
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
    RkTrial trial = {};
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
        model_check_format(reader->format, json->escontext);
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
        model_read_doubles(json, &reader->draft.deviations);
        break;
    case KEY_TRIALS:
        read_elements(reader, read_trial);
        break;
    case KEY_TOTALS:
        read_elements(reader, read_totals_line);
        break;
    }
}

static void check_restated(const TextReader *reader, const char *key, const char *stated,
                           const char *actual)
{
    if (pg_strcasecmp(stated, actual) != 0)
        model_reject(reader->json.escontext,
                     "By the model's threshold and options, \"%s\" must be \"%s\".", key, actual);
}

static void check_sizes(const TextReader *reader)
{
    if (reader->trials_with_sizes == 0)
        return;
    if (reader->trials_with_sizes != DRAFT_COUNT(reader->draft.trials, RkTrial))
        model_reject(reader->json.escontext, "Either every trial has \"sizes\", or none.");
    if (reader->format < FORMAT_SECTIONS)
        model_reject(reader->json.escontext,
                     "A model whose trials have \"sizes\" needs \"format\" %d.", FORMAT_SECTIONS);
}

static void check_centers(const TextReader *reader)
{
    const ModelDraft *draft = &reader->draft;
    const RkCluster *clusters = (const RkCluster *)draft->clusters.data;
    const int32 *lengths = (const int32 *)reader->center_lengths.data;
    int32 count = DRAFT_COUNT(draft->clusters, RkCluster);
    int32 dims = draft->summary.dims;

    if (count != reader->cluster_count)
        model_reject(reader->json.escontext, "\"centers\" has length %d, but \"clusters\" is %d.",
                     count, reader->cluster_count);

    for (int32 i = 0; i < count; i++) {
        const RkCluster *cluster = &clusters[i];
        const uint16 *indices = (const uint16 *)draft->indices.data + cluster->first_index;

        CHECK_FOR_INTERRUPTS();
        if (lengths[i] != SPARSE_CENTER && lengths[i] != dims)
            model_reject(reader->json.escontext, "Center %d has length %d, but \"dims\" is %d.",
                         cluster->number, lengths[i], dims);

        /* A center that lists every element counts as dense, and its indices are not read again. */
        if (lengths[i] == SPARSE_CENTER && !center_is_sparse(&draft->summary, cluster))
            model_check_indices(cluster, indices, dims, reader->json.escontext);
    }
}

/* NULL after a soft error. */
static StoredModel *read_model(char *text, Node *escontext)
{
    TextReader reader = {.json = json_reader_start(text, "ringkm_model", escontext),
                         .draft = model_draft_start(),
                         .method = "",
                         .metric = ""};
    JsonObject object = JSON_OPEN_OBJECT(&reader.json, model_keys, KEY_THRESHOLD);
    int key;

    initStringInfo(&reader.center_lengths);
    while (json_next_known_key(&reader.json, &object, &key))
        read_member(&reader, key);
    json_reader_finish(&reader.json);
    if (SOFT_ERROR_OCCURRED(escontext))
        return NULL;

    Options options = options_resolve(&reader.options, reader.draft.summary.threshold, escontext);

    check_restated(&reader, "method", reader.method, options_method_name(&options));
    check_restated(&reader, "metric", reader.metric, options_metric_name(&options));
    check_sizes(&reader);
    check_centers(&reader);
    return model_draft_finish(&reader.draft, &options, escontext);
}

PG_FUNCTION_INFO_V1(ringkm_model_in);
Datum ringkm_model_in(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(read_model(PG_GETARG_CSTRING(0), fcinfo->context));
}

static Datum model_of_jsonb(PG_FUNCTION_ARGS)
{
    Jsonb *json = PG_GETARG_JSONB_P(0);
    char *text = jsonb_text(json);

    PG_FREE_IF_COPY(json, 0);
    PG_RETURN_POINTER(read_model(text, NULL));
}

PG_FUNCTION_INFO_V1(ringkm_model_from_jsonb);
Datum ringkm_model_from_jsonb(PG_FUNCTION_ARGS)
{
    return call_memoized(fcinfo, model_of_jsonb);
}
