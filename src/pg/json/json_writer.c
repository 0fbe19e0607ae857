/*
 * json_writer.c: writes JSON in filled lines, since psql pads every row to the longest line.
 */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "pg/json/jsonb_builder.h"

/* Leaves room for the brackets and comma that may follow a value. */
#define LAST_COLUMN 95

JsonWriter json_writer_start(void)
{
    JsonWriter writer = {};

    initStringInfo(&writer.text);
    return writer;
}

JsonWriter json_writer_start_text(void)
{
    JsonWriter writer = json_writer_start();

    appendStringInfoSpaces(&writer.text, VARHDRSZ);
    writer.line_start = VARHDRSZ;
    return writer;
}

text *json_writer_text(JsonWriter *writer)
{
    SET_VARSIZE(writer->text.data, writer->text.len);
    return (text *)writer->text.data;
}

JsonWriter json_writer_start_jsonb(void)
{
    return (JsonWriter){.jsonb = jsonb_builder_create(false)};
}

Jsonb *json_writer_jsonb(JsonWriter *writer)
{
    return jsonb_builder_finish(writer->jsonb);
}

JsonWriter json_writer_start_measuring(void)
{
    return (JsonWriter){.jsonb = jsonb_builder_create(true)};
}

static void start_line(JsonWriter *writer)
{
    CHECK_FOR_INTERRUPTS();
    appendStringInfoChar(&writer->text, '\n');
    writer->line_start = writer->text.len;
    writer->lines++;
    appendStringInfoSpaces(&writer->text, writer->depth);
}

static void write_member(JsonWriter *writer, const char *key, const char *token, int length)
{
    StringInfo text = &writer->text;
    int width = length + (key ? (int)(strlen(key) + strlen("\"\": ")) : 0);
    int column = text->len - writer->line_start + (writer->needs_comma ? 2 : 0);

    if (writer->needs_comma)
        appendStringInfoCharMacro(text, ',');
    if (writer->needs_line || column + width > LAST_COLUMN)
        start_line(writer);
    else if (writer->needs_comma)
        appendStringInfoCharMacro(text, ' ');

    if (key) {
        appendStringInfoCharMacro(text, '"');
        appendStringInfoString(text, key);
        appendStringInfoString(text, "\": ");
    }
    appendBinaryStringInfo(text, token, length);
    writer->needs_comma = true;
    writer->needs_line = false;
}

void json_write_token(JsonWriter *writer, const char *key, const char *token)
{
    Assert(writer->jsonb == NULL);
    write_member(writer, key, token, (int)strlen(token));
}

void json_write_null(JsonWriter *writer, const char *key)
{
    if (writer->jsonb)
        jsonb_add_null(writer->jsonb, key);
    else
        json_write_token(writer, key, "null");
}

void json_write_bool(JsonWriter *writer, const char *key, bool value)
{
    if (writer->jsonb)
        jsonb_add_bool(writer->jsonb, key, value);
    else
        json_write_token(writer, key, value ? "true" : "false");
}

void json_write_integer(JsonWriter *writer, const char *key, int64 value)
{
    char digits[MAXINT8LEN + 1];

    if (writer->jsonb)
        jsonb_add_integer(writer->jsonb, key, value);
    else
        write_member(writer, key, digits, pg_lltoa(value, digits));
}

void json_write_double(JsonWriter *writer, const char *key, double value)
{
    char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

    if (writer->jsonb)
        jsonb_add_double(writer->jsonb, key, value);
    else
        write_member(writer, key, digits, double_to_shortest_decimal_bufn(value, digits));
}

void json_write_string(JsonWriter *writer, const char *key, const char *value)
{
    StringInfoData quoted;

    if (writer->jsonb) {
        jsonb_add_string(writer->jsonb, key, value);
        return;
    }
    initStringInfo(&quoted);
    escape_json(&quoted, value);
    write_member(writer, key, quoted.data, quoted.len);
    pfree(quoted.data);
}

void json_write_open(JsonWriter *writer, const char *key, const char *bracket)
{
    if (writer->jsonb)
        jsonb_open(writer->jsonb, key);
    else
        json_write_token(writer, key, bracket);
    writer->needs_comma = false;
    writer->depth++;
}

void json_write_close(JsonWriter *writer, const char *bracket)
{
    if (!writer->jsonb)
        appendStringInfoString(&writer->text, bracket);
    else if (*bracket == ']')
        jsonb_close_array(writer->jsonb);
    else
        jsonb_close_object(writer->jsonb);
    writer->needs_comma = true;
    writer->depth--;
}

void json_write_break(JsonWriter *writer)
{
    writer->needs_line = true;
}

int json_writer_discard(JsonWriter *writer)
{
    StringInfo text = &writer->text;
    int finished = writer->line_start;

    text->len -= finished;
    memmove(text->data, text->data + finished, text->len + 1);
    writer->line_start = 0;
    return finished;
}
