/*
 * options_json.c: reads and writes options as a JSON object, and builds one from named arguments.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/varlena.h"

#include "core/base/vector.h"
#include "pg/memo.h"
#include "pg/options/options_table.h"

#define MAX_NAME_MEGABYTES 4
#define MAX_TYPOS 3

static const char *describe_choices(const char *const *choices)
{
    const char *list = psprintf("\"%s\"", choices[0]);

    for (int i = 1; choices[i]; i++)
        list = psprintf("%s%s\"%s\"", list, choices[i + 1] ? ", " : " or ", choices[i]);
    return list;
}

static const char *describe_allowed(const OptionSpec *spec)
{
    switch (spec->type) {
    case TYPE_CHOICE:
        return describe_choices(spec->choices);
    case TYPE_BOOLEAN:
        return "true or false";
    case TYPE_INTEGER:
        return psprintf("a whole number from %lld to %lld", (long long)spec->least,
                        (long long)spec->most);
    case TYPE_REAL:
        return spec->limit < DBL_MAX ? psprintf("a number from 0 to %g", spec->limit)
                                     : "a finite number that is not negative";
    case TYPE_NAMES:
        return psprintf("an array of 1 to %d strings, at most %d MB in all", RK_MAX_DIMS,
                        MAX_NAME_MEGABYTES);
    }
    pg_unreachable();
}

/* found is the value, or a few words about it. */
static void option_reject(OptionId id, const char *found, Node *escontext)
{
    save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
               errmsg("invalid value for option \"%s\": %s", option_table[id].name, found),
               errdetail("It must be %s.", describe_allowed(&option_table[id])));
}

static const char *closest_name(const char *name)
{
    const char *closest = NULL;
    int length = (int)strlen(name);
    int fewest_typos = Min(MAX_TYPOS, length / 2) + 1;

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const char *known = option_table[id].name;
        int typos = varstr_levenshtein(name, length, known, (int)strlen(known), 1, 1, 1, true);

        if (pg_strcasecmp(name, known) == 0)
            return known;
        if (typos < fewest_typos) {
            fewest_typos = typos;
            closest = known;
        }
    }
    return closest;
}

/* OPTION_COUNT after a soft error. */
static OptionId find_option(const char *name, Node *escontext)
{
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (strcmp(name, option_table[id].name) == 0)
            return id;
    }

    const char *closest = closest_name(name);

    save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
               errmsg("unknown option \"%s\"", name),
               errdetail("The options are %s.", options_list_names(OPTION_BIT(OPTION_COUNT) - 1)),
               closest ? errhint("Perhaps you meant \"%s\".", closest) : 0);
    return OPTION_COUNT;
}

static bool take_choice(JsonReader *reader, const OptionSpec *spec, int32 *field)
{
    const char *word = json_peek_string(reader);

    for (int32 i = 0; word && spec->choices[i]; i++) {
        if (pg_strcasecmp(word, spec->choices[i]) == 0) {
            *field = i;
            return json_take(reader, JSON_TOKEN_STRING);
        }
    }
    return false;
}

static bool take_integer(JsonReader *reader, const OptionSpec *spec, void *field)
{
    int64 value;

    if (!json_take_integer(reader, spec->least, spec->most, &value))
        return false;
    if (spec->size == sizeof(int64))
        *(int64 *)field = value;
    else
        *(int32 *)field = (int32)value;
    return true;
}

static bool take_names(JsonReader *reader, DimNames *names)
{
    StringInfoData text;
    int32 count = 0;

    if (!json_take(reader, JSON_TOKEN_ARRAY_START))
        return false;
    initStringInfo(&text);
    while (json_next_element(reader)) {
        const char *name = json_peek_string(reader);

        if (!name) {
            option_reject(OPTION_DIM_NAMES,
                          psprintf("an array that holds %s", json_describe_next(reader)),
                          reader->escontext);
            return false;
        }
        if (++count > RK_MAX_DIMS || text.len + strlen(name) >= (size_t)MAX_NAME_MEGABYTES << 20)
            option_reject(OPTION_DIM_NAMES, "too large an array", reader->escontext);
        appendBinaryStringInfo(&text, name, (int)strlen(name) + 1);
        json_take(reader, JSON_TOKEN_STRING);
    }
    if (count == 0)
        option_reject(OPTION_DIM_NAMES, "an empty array", reader->escontext);
    *names = (DimNames){.count = count, .bytes = text.len, .text = text.data};
    return true;
}

static bool take_value(JsonReader *reader, const OptionSpec *spec, void *field)
{
    switch (spec->type) {
    case TYPE_CHOICE:
        return take_choice(reader, spec, field);
    case TYPE_BOOLEAN:
        return json_take_bool(reader, field);
    case TYPE_INTEGER:
        return take_integer(reader, spec, field);
    case TYPE_REAL:
        return json_take_double(reader, 0, spec->limit, field);
    case TYPE_NAMES:
        return take_names(reader, field);
    }
    pg_unreachable();
}

GivenOptions options_read(JsonReader *reader)
{
    GivenOptions given = {};

    if (json_take(reader, JSON_TOKEN_NULL))
        return given;
    if (!json_take(reader, JSON_TOKEN_OBJECT_START))
        save_error(reader->escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                   errmsg("options must be a JSON object, not %s", json_describe_next(reader)),
                   errhint("Write them as in ringkm_options(metric => 'cosine', seed => 7)."));

    while (json_next_key(reader)) {
        OptionId id = find_option(reader->key.data, reader->escontext);

        if (id == OPTION_COUNT)
            break;
        if (given.set & OPTION_BIT(id))
            json_reader_fail(reader, psprintf("option \"%s\" appears twice", reader->key.data));
        if (json_take(reader, JSON_TOKEN_NULL))
            continue;
        if (!take_value(reader, &option_table[id], option_field(&given.values, id)))
            option_reject(id, json_describe_next(reader), reader->escontext);
        given.set |= OPTION_BIT(id);
    }
    return given;
}

static GivenOptions options_from_text(char *text)
{
    JsonReader reader = json_reader_start(text, "jsonb", NULL);

    return options_read(&reader);
}

GivenOptions options_from_jsonb(Jsonb *given)
{
    if (!given)
        return (GivenOptions){};
    return options_from_text(jsonb_text(given));
}

static void write_names(JsonWriter *writer, const char *key, const DimNames *names)
{
    const char *name = names->text;

    if (names->count == 0)
        return;
    json_write_open(writer, key, "[");
    for (int32 i = 0; i < names->count; i++, name += strlen(name) + 1)
        json_write_string(writer, NULL, name);
    json_write_close(writer, "]");
}

static void write_value(JsonWriter *writer, const OptionSpec *spec, const void *field)
{
    int64 integer;

    switch (spec->type) {
    case TYPE_CHOICE:
        json_write_string(writer, spec->name, spec->choices[*(const int32 *)field]);
        break;
    case TYPE_BOOLEAN:
        json_write_bool(writer, spec->name, *(const bool *)field);
        break;
    case TYPE_INTEGER:
        integer = spec->size == sizeof(int64) ? *(const int64 *)field : *(const int32 *)field;
        if (integer >= spec->least)
            json_write_integer(writer, spec->name, integer);
        break;
    case TYPE_REAL:
        json_write_double(writer, spec->name, *(const double *)field);
        break;
    case TYPE_NAMES:
        write_names(writer, spec->name, field);
        break;
    }
}

void options_write(JsonWriter *writer, const char *key, const Options *options, OptionSet set)
{
    json_write_open(writer, key, "{");
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (set & OPTION_BIT(id))
            write_value(writer, &option_table[id], option_field(options, id));
    }
    json_write_close(writer, "}");
}

JsonWriter options_json(const Options *options, OptionSet set)
{
    JsonWriter writer = json_writer_start();

    options_write(&writer, NULL, options, set);
    return writer;
}

Jsonb *options_jsonb(const Options *options, OptionSet set)
{
    JsonWriter writer = json_writer_start_jsonb();

    options_write(&writer, NULL, options, set);
    return json_writer_jsonb(&writer);
}

static void write_names_argument(JsonWriter *writer, const char *key, ArrayType *names)
{
    ArrayIterator iterator = array_create_iterator(names, 0, NULL);
    Datum name;
    bool is_null;

    if (ARR_NDIM(names) > 1)
        option_reject(OPTION_DIM_NAMES, "an array of arrays", NULL);
    json_write_open(writer, key, "[");
    while (array_iterate(iterator, &name, &is_null)) {
        if (is_null)
            json_write_null(writer, NULL);
        else
            json_write_string(writer, NULL, TextDatumGetCString(name));
    }
    json_write_close(writer, "]");
}

/* Refuses only what JSON cannot express. */
static void write_argument(JsonWriter *writer, OptionId id, Datum argument)
{
    const char *key = option_table[id].name;
    const char *digits;

    switch (option_table[id].type) {
    case TYPE_CHOICE:
        json_write_string(writer, key, TextDatumGetCString(argument));
        break;
    case TYPE_BOOLEAN:
        json_write_bool(writer, key, DatumGetBool(argument));
        break;
    case TYPE_INTEGER:
        digits = DatumGetCString(DirectFunctionCall1(numeric_out, argument));
        if (!IsValidJsonNumber(digits, (int)strlen(digits)))
            option_reject(id, digits, NULL);
        json_write_token(writer, key, digits);
        break;
    case TYPE_REAL:
        if (!isfinite(DatumGetFloat8(argument)))
            option_reject(id, psprintf("%g", DatumGetFloat8(argument)), NULL);
        json_write_double(writer, key, DatumGetFloat8(argument));
        break;
    case TYPE_NAMES:
        write_names_argument(writer, key, DatumGetArrayTypeP(argument));
        break;
    }
}

/* The arguments take the way of a JSON literal, so that both get the same checks. */
static Datum options_of_arguments(PG_FUNCTION_ARGS)
{
    JsonWriter arguments = json_writer_start();

    json_write_open(&arguments, NULL, "{");
    for (int id = 0; id < Min(PG_NARGS(), OPTION_COUNT); id++) {
        if (!PG_ARGISNULL(id))
            write_argument(&arguments, id, PG_GETARG_DATUM(id));
    }
    json_write_close(&arguments, "}");

    GivenOptions given = options_from_text(arguments.text.data);

    PG_RETURN_JSONB_P(options_jsonb(&given.values, given.set));
}

PG_FUNCTION_INFO_V1(ringkm_options);
Datum ringkm_options(PG_FUNCTION_ARGS)
{
    return call_memoized(fcinfo, options_of_arguments);
}
