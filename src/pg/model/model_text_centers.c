/*
 * model_text_centers.c: reads a center from a model's text, in any of its forms.
 */
#include "postgres.h"

#include "libpq/pqformat.h"

#include "core/base/vector.h"
#include "pg/base64.h"
#include "pg/model/model_io.h"

static void check_length(JsonReader *json, int32 length)
{
    if (length > RK_MAX_DIMS)
        json_reader_fail(json,
                         psprintf("\"%s\" has more than %d elements", json->key.data, RK_MAX_DIMS));
}

void model_read_doubles(JsonReader *json, StringInfo array)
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
        model_read_doubles(json, array);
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

/* Zeros are dropped at once: they take more memory than text. */
int32 model_read_center(JsonReader *json, ModelDraft *draft)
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
