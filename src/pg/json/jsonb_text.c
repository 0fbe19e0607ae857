/*
 * jsonb_text.c: the text of a jsonb value. Unlike jsonb_out, this answers interrupts and keeps no
 * second copy of each number.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "pg/json/json.h"

static void append_scalar(StringInfo text, const JsonbValue *value)
{
    char *copy = NULL;

    if (value->type == jbvString) {
        copy = pnstrdup(value->val.string.val, value->val.string.len);
        escape_json(text, copy);
    } else if (value->type == jbvNumeric) {
        copy =
            DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
        appendStringInfoString(text, copy);
    } else if (value->type == jbvBool) {
        appendStringInfoString(text, value->val.boolean ? "true" : "false");
    } else {
        appendStringInfoString(text, "null");
    }
    if (copy != NULL)
        pfree(copy);
}

char *jsonb_text(Jsonb *json)
{
    JsonbIterator *iterator = JsonbIteratorInit(&json->root);
    JsonbIteratorToken token;
    JsonbValue value;
    StringInfoData text;
    bool needs_comma = false;

    if (JB_ROOT_IS_SCALAR(json))
        return JsonbToCString(NULL, &json->root, 0);
    initStringInfo(&text);
    while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE) {
        bool opens = token == WJB_BEGIN_ARRAY || token == WJB_BEGIN_OBJECT;
        bool closes = token == WJB_END_ARRAY || token == WJB_END_OBJECT;

        CHECK_FOR_INTERRUPTS();
        if (needs_comma && !closes)
            appendStringInfoChar(&text, ',');
        if (opens)
            appendStringInfoChar(&text, token == WJB_BEGIN_ARRAY ? '[' : '{');
        else if (closes)
            appendStringInfoChar(&text, token == WJB_END_ARRAY ? ']' : '}');
        else
            append_scalar(&text, &value);
        if (token == WJB_KEY)
            appendStringInfoChar(&text, ':');
        needs_comma = !opens && token != WJB_KEY;
    }
    return text.data;
}
