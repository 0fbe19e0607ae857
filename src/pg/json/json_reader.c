/*
 * json_reader.c: takes JSON values from PostgreSQL's lexer, in the order a caller asks for them.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/json/json.h"
#include "pg/json/json_compat.h"

#define MAX_QUOTED_BYTES 40

static bool has_failed(const JsonReader *reader)
{
    return SOFT_ERROR_OCCURRED(reader->escontext);
}

static void advance(JsonReader *reader)
{
    JsonTokenType consumed = reader->lexer->token_type;
    JsonParseErrorType error = has_failed(reader) ? JSON_SUCCESS : json_lex(reader->lexer);

    if (error != JSON_SUCCESS)
        json_errsave_error(error, reader->lexer, reader->escontext);
    if (has_failed(reader))
        reader->lexer->token_type = JSON_TOKEN_INVALID;
    reader->just_opened = consumed == JSON_TOKEN_OBJECT_START || consumed == JSON_TOKEN_ARRAY_START;
    CHECK_FOR_INTERRUPTS();
}

JsonReader json_reader_start(char *text, const char *type_name, Node *escontext)
{
    JsonReader reader = {.lexer = make_json_lexer(text, strlen(text), GetDatabaseEncoding()),
                         .type_name = type_name,
                         .escontext = escontext};

    initStringInfo(&reader.key);
    advance(&reader);
    return reader;
}

void json_reader_finish(JsonReader *reader)
{
    json_expect(reader, reader->lexer->token_type == JSON_TOKEN_END, "the end of the text");
}

bool json_take(JsonReader *reader, JsonTokenType type)
{
    if (reader->lexer->token_type != type)
        return false;
    advance(reader);
    return true;
}

bool json_take_bool(JsonReader *reader, bool *value)
{
    *value = json_take(reader, JSON_TOKEN_TRUE);
    return *value || json_take(reader, JSON_TOKEN_FALSE);
}

/* Also accepts 7.0 and 1e3. Only the latter form goes through a double. */
static bool parse_integer(const char *start, const char *end, int64 *value)
{
    char *rest;

    errno = 0;
    *value = strtoi64(start, &rest, 10);
    if (rest < end && *rest == '.')
        rest += 1 + strspn(rest + 1, "0");
    if (rest == end)
        return errno == 0;
    if (strcspn(start, "eE,]}") >= (size_t)(end - start))
        return false;

    double number = strtod(start, NULL);

    if (fabs(number) >= 0x1p53 || number != rint(number))
        return false;
    *value = (int64)number;
    return true;
}

bool json_take_integer(JsonReader *reader, int64 least, int64 most, int64 *value)
{
    const JsonLexContext *lexer = reader->lexer;

    return lexer->token_type == JSON_TOKEN_NUMBER &&
           parse_integer(lexer->token_start, lexer->token_terminator, value) && *value >= least &&
           *value <= most && json_take(reader, JSON_TOKEN_NUMBER);
}

bool json_take_double(JsonReader *reader, double least, double most, double *value)
{
    if (reader->lexer->token_type != JSON_TOKEN_NUMBER)
        return false;

    /* The backend's LC_NUMERIC is always C. Adding 0 turns -0 into 0. */
    *value = strtod(reader->lexer->token_start, NULL) + 0.0;
    return *value >= least && *value <= most && json_take(reader, JSON_TOKEN_NUMBER);
}

const char *json_peek_string(const JsonReader *reader)
{
    return reader->lexer->token_type == JSON_TOKEN_STRING ? reader->lexer->strval->data : NULL;
}

static bool next_member(JsonReader *reader, JsonTokenType end, const char *expected)
{
    if (json_take(reader, end))
        return false;
    if (!reader->just_opened)
        json_expect(reader, json_take(reader, JSON_TOKEN_COMMA), expected);
    return !has_failed(reader);
}

bool json_next_element(JsonReader *reader)
{
    return next_member(reader, JSON_TOKEN_ARRAY_END, "\",\" or \"]\"");
}

bool json_next_key(JsonReader *reader)
{
    if (!next_member(reader, JSON_TOKEN_OBJECT_END, "\",\" or \"}\""))
        return false;

    const char *key = json_peek_string(reader);

    if (key == NULL) {
        json_expect(reader, false, "a key");
        return false;
    }

    /* No valid key is long, and the rest are only quoted in errors. */
    resetStringInfo(&reader->key);
    appendBinaryStringInfo(&reader->key, key,
                           pg_mbcliplen(key, reader->lexer->strval->len, MAX_QUOTED_BYTES));
    advance(reader);
    json_expect(reader, json_take(reader, JSON_TOKEN_COLON), "\":\"");
    return !has_failed(reader);
}

const char *json_describe_next(const JsonReader *reader)
{
    const JsonLexContext *lexer = reader->lexer;

    if (lexer->token_type == JSON_TOKEN_OBJECT_START)
        return "an object";
    if (lexer->token_type == JSON_TOKEN_ARRAY_START)
        return "an array";
    if (lexer->token_type == JSON_TOKEN_END || lexer->token_type == JSON_TOKEN_INVALID)
        return "the end of the text";

    int length = (int)(lexer->token_terminator - lexer->token_start);
    int shown = pg_mbcliplen(lexer->token_start, length, MAX_QUOTED_BYTES);
    bool is_punctuation = strchr(",:]}", *lexer->token_start) != NULL;

    return psprintf(is_punctuation ? "\"%.*s%s\"" : "%.*s%s", shown, lexer->token_start,
                    shown < length ? "..." : "");
}

void json_reader_fail(const JsonReader *reader, const char *detail)
{
    save_error(reader->escontext, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
               errmsg("invalid input syntax for type %s", reader->type_name),
               errdetail("Line %d: %s.", reader->lexer->line_number, detail));
}

void json_expect(const JsonReader *reader, bool found, const char *expected)
{
    if (found)
        return;

    const char *place = reader->key.len > 0 ? psprintf(" after \"%s\"", reader->key.data) : "";

    json_reader_fail(reader, psprintf("expected %s%s, but found %s", expected, place,
                                      json_describe_next(reader)));
}

JsonObject json_open_object(JsonReader *reader, const char *const *keys, int count, int required)
{
    json_expect(reader, json_take(reader, JSON_TOKEN_OBJECT_START), "an object");
    return (JsonObject){.keys = keys, .key_count = count, .required_count = required};
}

bool json_next_known_key(JsonReader *reader, JsonObject *object, int *position)
{
    if (!json_next_key(reader)) {
        for (int i = 0; i < object->required_count; i++) {
            if (!(object->seen & 1U << i))
                json_reader_fail(reader, psprintf("key \"%s\" is missing", object->keys[i]));
        }
        return false;
    }

    for (int i = 0; i < object->key_count; i++) {
        if (strcmp(reader->key.data, object->keys[i]) != 0)
            continue;
        if (object->seen & 1U << i)
            json_reader_fail(reader, psprintf("key \"%s\" appears twice", object->keys[i]));
        object->seen |= 1U << i;
        *position = i;
        return true;
    }
    json_reader_fail(reader, psprintf("key \"%s\" is unknown", reader->key.data));
    return false;
}

void json_open_array(JsonReader *reader)
{
    json_expect(reader, json_take(reader, JSON_TOKEN_ARRAY_START), "an array");
}

int64 json_read_integer(JsonReader *reader, int64 least, int64 most)
{
    int64 value = 0;

    if (!json_take_integer(reader, least, most, &value))
        json_expect(
            reader, false,
            psprintf("a whole number from %lld to %lld", (long long)least, (long long)most));
    return value;
}

double json_read_double(JsonReader *reader)
{
    double value = 0;

    json_expect(reader, json_take_double(reader, -DBL_MAX, DBL_MAX, &value), "a finite number");
    return value;
}

const char *json_read_string(JsonReader *reader)
{
    const char *found = json_peek_string(reader);
    const char *string = found != NULL ? pstrdup(found) : "";

    json_expect(reader, json_take(reader, JSON_TOKEN_STRING), "a string");
    return string;
}
