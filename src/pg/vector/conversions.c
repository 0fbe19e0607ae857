/*
 * conversions.c: the SQL that turns other types into vectors and numbers, for hints.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/vector/conversions.h"
#include "pg/vector/number.h"

#define NUMBER_TYPES "smallint, integer, bigint, real, double precision or numeric"

const char *type_name_in_extension(Oid type, const char *extension)
{
    Oid owner = get_extension_oid(extension, true);

    if (!OidIsValid(owner) || getExtensionOfObject(TypeRelationId, type) != owner)
        return "";

    HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for type %u", type);

    const char *name = pstrdup(NameStr(((Form_pg_type)GETSTRUCT(tuple))->typname));

    ReleaseSysCache(tuple);
    return name;
}

static bool is_string_type(Oid type)
{
    char category;
    bool is_preferred;

    get_type_category_preferred(type, &category, &is_preferred);
    return category == TYPCATEGORY_STRING;
}

/* An expression for the value x of this base type as one number, or NULL. */
static const char *as_number(Oid type, const char *x)
{
    switch (type) {
    case BOOLOID:
        return psprintf("%s::boolean::integer", x);
    case DATEOID:
    case TIMEOID:
    case TIMETZOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
    case INTERVALOID:
        return psprintf("extract(epoch FROM %s)", x);
    case MONEYOID:
        return psprintf("%s::numeric", x);
    case OIDOID:
    case BITOID:
        return psprintf("%s::bigint", x);
    case JSONOID:
    case JSONBOID:
        return psprintf("(%s #>> '{}')::float8", x);
    default:
        if (type_is_enum(type))
            return psprintf("array_position(enum_range(NULL::%s), %s)", format_type_be(type), x);
        return is_string_type(type) ? psprintf("%s::float8", x) : NULL;
    }
}

static const char *array_as_vector(Oid element_type, const char *v)
{
    if (is_number_type(element_type))
        return v;
    if (element_type == BOOLOID)
        return psprintf("%s::integer[]", v);
    if (is_string_type(element_type))
        return psprintf("%s::float8[]", v);

    const char *number = as_number(element_type, "e");

    if (number == NULL)
        return NULL;
    return psprintf("(SELECT array_agg(%s ORDER BY i) FROM unnest(%s) WITH ORDINALITY u (e, i))",
                    number, v);
}

/* An expression for the value v of this base type as an array of numbers, or NULL. */
static const char *as_vector(Oid type, const char *v)
{
    Oid element_type = get_element_type(type);
    const char *i = strcmp(v, "i") != 0 ? "i" : "n"; /* a counter must not hide v */

    switch (type) {
    case JSONOID:
    case JSONBOID:
        return psprintf("translate(%s::text, '[]', '{}')::float8[]", v);
    case BITOID:
    case VARBITOID:
        return psprintf("string_to_array(%s::text, NULL)::integer[]", v);
    case BYTEAOID:
        return psprintf("(SELECT array_agg(get_byte(%s, %s - 1) ORDER BY %s) "
                        "FROM generate_series(1, length(%s)) %s)",
                        v, i, i, v, i);
    case POINTOID:
        return psprintf("ARRAY[%s[0], %s[1]]", v, v);
    default:
        break;
    }
    if (OidIsValid(element_type))
        return array_as_vector(getBaseType(element_type), v);
    if (is_string_type(type))
        return psprintf("string_to_array(btrim(%s, '[]{}() '), ',')::float8[]", v);
    if (strcmp(type_name_in_extension(type, "cube"), "cube") == 0)
        return psprintf("(SELECT array_agg(%s -> %s ORDER BY %s) "
                        "FROM generate_series(1, cube_dim(%s)) %s)",
                        v, i, i, v, i);
    if (type_name_in_extension(type, "vector")[0] != '\0')
        return psprintf("%s::vector::real[]", v);
    return NULL;
}

static const char *vector_hint(Oid type)
{
    const char *vector = as_vector(type, "v");
    const char *number = is_number_type(type) ? "x" : as_number(type, "x");

    if (vector != NULL)
        return psprintf("For a column v, write %s.", vector);
    if (number != NULL)
        return psprintf("For a single column x, write ARRAY[%s].", number);
    return "Take the numbers out of it, and write them as ARRAY[x, y] or ROW(x, y).";
}

void reject_vector_type(Oid type)
{
    const char *hint = vector_hint(getBaseType(type));

    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("type %s is not a vector", format_type_be(type)),
            errdetail("A vector is an array or a row of " NUMBER_TYPES
                      ", or pgvector's vector, halfvec or sparsevec."),
            errhint("%s", hint));
    pg_unreachable();
}

static const char *field_hint(Oid type, const char *x)
{
    const char *number = as_number(type, x);
    const char *vector = as_vector(type, x);

    if (is_string_type(type))
        return psprintf("If %s holds numbers, write %s. If it holds categories, write "
                        "(%s = 'value')::integer for each.",
                        x, number, x);
    if (number != NULL)
        return psprintf("In place of the field %s, write %s.", x, number);
    if (vector != NULL)
        return psprintf("To join %s to the numbers a and b, write ARRAY[a, b]::float8[] || "
                        "%s::float8[].",
                        x, vector);
    return "Leave the field out, or put the numbers that it holds in its place.";
}

void reject_field_type(int position, const char *name, Oid type)
{
    /* A stored ringkm_vector can outlive the type of a field. */
    if (!get_typisdefined(type))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("field %d of the vector is not a number", position + 1),
                errhint("Leave the field out."));

    const char *hint = field_hint(getBaseType(type), name != NULL ? quote_identifier(name) : "x");

    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("field %d of the vector has type %s", position + 1, format_type_be(type)),
            errdetail("Each field must be " NUMBER_TYPES "."), errhint("%s", hint));
    pg_unreachable();
}

void check_literal(const char *text)
{
    /* An array's text starts with a bracket only to give its bounds, which end in "=". */
    if (text[strspn(text, " \t\r\n")] == '[' && strchr(text, '=') == NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("an untyped vector must be in braces, not square brackets"),
                errhint("For a literal v, write %s.", as_vector(JSONOID, "v")));
}
