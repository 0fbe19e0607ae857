/*
 * json.h: reading and writing JSON one value at a time.
 *
 * The reader pulls tokens from PostgreSQL's lexer. It builds no tree and never recurses, so neither
 * the size nor the depth of its input matters. Both directions answer interrupts.
 *
 * After a soft error the reader finds no more tokens, so every loop over them ends by itself.
 */
#ifndef RINGKM_PG_JSON_H
#define RINGKM_PG_JSON_H

#include "common/jsonapi.h"
#include "lib/stringinfo.h"
#include "utils/jsonb.h"

#include "pg/soft_errors.h"

#pragma GCC visibility push(hidden)

typedef struct JsonReader {
    JsonLexContext *lexer; /* its current token is the next to be read */
    const char *type_name; /* for errors */
    Node *escontext;
    StringInfoData key; /* the last one read */
    bool just_opened;
} JsonReader;

JsonReader json_reader_start(char *text, const char *type_name, Node *escontext);
void json_reader_finish(JsonReader *reader);

/* Each of these consumes the next token if that is what it asks for, and says whether it did. */
bool json_take(JsonReader *reader, JsonTokenType type);
bool json_take_bool(JsonReader *reader, bool *value);
bool json_take_integer(JsonReader *reader, int64 least, int64 most, int64 *value);
bool json_take_double(JsonReader *reader, double least, double most, double *value);

/* The next token's contents if it is a string, or else NULL. Valid until the token is consumed. */
const char *json_peek_string(const JsonReader *reader);

/* In an open array or object: moves to its next member, or consumes its end and returns false. */
bool json_next_element(JsonReader *reader);
bool json_next_key(JsonReader *reader);

/* The next value in a few words, for a message. */
const char *json_describe_next(const JsonReader *reader);

/* Reports a syntax error with this detail and the line number. */
void json_reader_fail(const JsonReader *reader, const char *detail);

/* Unless found, fails with what was expected and what is there instead. */
void json_expect(const JsonReader *reader, bool found, const char *expected);

/* Each of these consumes the next token, or fails if it is anything else. */
int64 json_read_integer(JsonReader *reader, int64 least, int64 most);
double json_read_double(JsonReader *reader);
const char *json_read_string(JsonReader *reader);
void json_open_array(JsonReader *reader);

/* An object being read that may have only these keys, of which the first few are required. */
typedef struct JsonObject {
    const char *const *keys;
    int key_count;
    int required_count;
    uint32 seen;
} JsonObject;

#define JSON_OPEN_OBJECT(reader, keys, required)                                                   \
    json_open_object(reader, keys, lengthof(keys), required)

JsonObject json_open_object(JsonReader *reader, const char *const *keys, int count, int required);

/* Finds the position of the next key among the object's, or returns false at its end. */
bool json_next_known_key(JsonReader *reader, JsonObject *object, int *position);

/* As jsonb_out, but for the spacing. */
char *jsonb_text(Jsonb *json);

typedef struct JsonbBuilder JsonbBuilder;

/* Builds jsonb; or else fills lines of at most 100 columns, unless a single string is longer. */
typedef struct JsonWriter {
    JsonbBuilder *jsonb;
    StringInfoData text;
    int line_start;
    int depth;
    bool needs_comma;
    bool needs_line;
    int64 lines;
} JsonWriter;

JsonWriter json_writer_start(void);

/* For json_writer_text, which then need not copy the text. */
JsonWriter json_writer_start_text(void);
text *json_writer_text(JsonWriter *writer);

/* For json_writer_jsonb. The value must be an array or an object. */
JsonWriter json_writer_start_jsonb(void);
Jsonb *json_writer_jsonb(JsonWriter *writer);

/* Keeps nothing, and only refuses what cannot fit in jsonb, far sooner than building it would. */
JsonWriter json_writer_start_measuring(void);

/* Refuses a value that would take this many bytes as jsonb, if that is too many. */
void jsonb_check_size(int64 bytes);

/* Only as text. */
void json_write_token(JsonWriter *writer, const char *key, const char *token);

/* key is a constant that needs no escapes. It is NULL inside an array and at the top. */
void json_write_null(JsonWriter *writer, const char *key);
void json_write_bool(JsonWriter *writer, const char *key, bool value);
void json_write_integer(JsonWriter *writer, const char *key, int64 value);
void json_write_double(JsonWriter *writer, const char *key, double value);
void json_write_string(JsonWriter *writer, const char *key, const char *value);

void json_write_open(JsonWriter *writer, const char *key, const char *bracket);
void json_write_close(JsonWriter *writer, const char *bracket);

/* Makes the next value start a line. */
void json_write_break(JsonWriter *writer);

/* Forgets the finished lines, and returns how many bytes they took. */
int json_writer_discard(JsonWriter *writer);

#pragma GCC visibility pop

#endif
