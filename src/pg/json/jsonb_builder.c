/*
 * jsonb_builder.c: values are appended as they come, and a container gets its header as it closes.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "common/shortest_dec.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/json/jsonb_builder.h"

/* A value in a container that is still open, or such a container itself. */
typedef struct Member {
    const char *key;
    JEntry type;
    int start, end; /* in bytes, without the padding before it */
    int parent;     /* among the members */
} Member;

struct JsonbBuilder {
    StringInfoData bytes;
    StringInfoData members;
    int innermost; /* the member that is being filled */

    bool only_measures;
    int64 least_size;
};

void jsonb_check_size(int64 bytes)
{
    if (bytes > JENTRY_OFFLENMASK)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("model is too large for jsonb"),
                errdetail("A jsonb value takes at most 256 MB."),
                errhint("Cast the model to json or text, or read it with ringkm_centers."));
}

JsonbBuilder *jsonb_builder_create(bool only_measures)
{
    JsonbBuilder *builder = palloc0(sizeof(JsonbBuilder));

    builder->only_measures = only_measures;
    initStringInfo(&builder->members);
    initStringInfo(&builder->bytes);
    appendStringInfoSpaces(&builder->bytes, VARHDRSZ);
    return builder;
}

/* Measuring */

static void count_member(JsonbBuilder *builder, const char *key, size_t size)
{
    CHECK_FOR_INTERRUPTS();
    builder->least_size +=
        (int64)(sizeof(JEntry) + size + (key ? sizeof(JEntry) + strlen(key) : 0));
    jsonb_check_size(builder->least_size);
}

/*
 * A numeric takes 6 bytes or more, and 2 for each digit in base 10,000. With its padding that is 8
 * up to one digit, 12 up to three, and 16 for all that a double has. In doubt, this is the smaller.
 */
static size_t least_padded_size(double value)
{
    const double rounding = 1e12 * DBL_EPSILON / 2;
    double digits = fabs(value), error = rounding;

    if (digits < DBL_MIN)
        return 8;

    /* Brings the first three digits before the point. */
    while (digits < 1e8 || digits >= 1e12) {
        digits = digits < 1e8 ? digits * 1e4 : digits / 1e4;
        error += rounding;
    }

    int64 whole = (int64)(digits + 0.5);

    if (fabs(digits - (double)whole) > error)
        return 16;
    return whole % 100000000 != 0 ? 12 : 8;
}

/* Only an array's next element makes sure of the padding. Its header covers that of the last. */
static void count_number(JsonbBuilder *builder, const char *key, double value)
{
    count_member(builder, key, least_padded_size(value) - (key != NULL ? 2 : 0));
}

/* Scalars */

static Member *member_at(const JsonbBuilder *builder, int position)
{
    return (Member *)builder->members.data + position;
}

static int member_count(const JsonbBuilder *builder)
{
    return builder->members.len / (int)sizeof(Member);
}

static int size_of(const Member *member)
{
    return member->end - member->start;
}

static bool is_aligned(JEntry type)
{
    return type == JENTRY_ISNUMERIC || type == JENTRY_ISCONTAINER;
}

static void add(JsonbBuilder *builder, const char *key, JEntry type, const void *data, int size)
{
    StringInfo bytes = &builder->bytes;

    if (builder->only_measures) {
        count_member(builder, key, size);
        return;
    }
    CHECK_FOR_INTERRUPTS();
    while (is_aligned(type) && bytes->len % sizeof(int32) != 0)
        appendStringInfoCharMacro(bytes, 0);

    Member member = {key, type, bytes->len, bytes->len + size, builder->innermost};

    jsonb_check_size(member.end - VARHDRSZ);
    appendBinaryStringInfoNT(bytes, data, size);
    appendBinaryStringInfoNT(&builder->members, (const char *)&member, sizeof(member));
}

static void add_numeric(JsonbBuilder *builder, const char *key, Numeric number)
{
    add(builder, key, JENTRY_ISNUMERIC, number, (int)VARSIZE(number));
    pfree(number);
}

void jsonb_add_null(JsonbBuilder *builder, const char *key)
{
    add(builder, key, JENTRY_ISNULL, "", 0);
}

void jsonb_add_bool(JsonbBuilder *builder, const char *key, bool value)
{
    add(builder, key, value ? JENTRY_ISBOOL_TRUE : JENTRY_ISBOOL_FALSE, "", 0);
}

void jsonb_add_integer(JsonbBuilder *builder, const char *key, int64 value)
{
    if (builder->only_measures)
        count_number(builder, key, (double)value);
    else
        add_numeric(builder, key, int64_to_numeric(value));
}

/* float8_numeric would keep only 15 digits. */
void jsonb_add_double(JsonbBuilder *builder, const char *key, double value)
{
    char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

    if (builder->only_measures) {
        count_number(builder, key, value);
        return;
    }
    double_to_shortest_decimal_buf(value, digits);
    add_numeric(
        builder, key,
        DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(digits),
                                            ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
}

void jsonb_add_string(JsonbBuilder *builder, const char *key, const char *value)
{
    add(builder, key, JENTRY_ISSTRING, value, (int)strlen(value));
}

/* Containers */

void jsonb_open(JsonbBuilder *builder, const char *key)
{
    add(builder, key, JENTRY_ISCONTAINER, "", 0);
    builder->innermost = member_count(builder) - 1;
}

/* For the child at this position, which lies between these offsets from the end of the header. */
static JEntry entry_of(int position, JEntry type, int start, int end)
{
    return type | (position % JB_OFFSET_STRIDE == 0 ? JENTRY_HAS_OFF | end : (JEntry)(end - start));
}

/* Gives the innermost container its final size, forgets its members, and returns its start. */
static char *end_container(JsonbBuilder *builder, int size)
{
    Member *container = member_at(builder, builder->innermost);

    container->end = container->start + size;
    jsonb_check_size(container->end - VARHDRSZ);
    enlargeStringInfo(&builder->bytes, Max(container->end - builder->bytes.len, 0));
    builder->bytes.len = container->end;
    builder->members.len = (builder->innermost + 1) * (int)sizeof(Member);
    builder->innermost = container->parent;
    return builder->bytes.data + container->start;
}

/* The header's size is a multiple of 4, so the elements move up together and stay aligned. */
void jsonb_close_array(JsonbBuilder *builder)
{
    if (builder->only_measures)
        return;

    const Member *array = member_at(builder, builder->innermost), *elements = array + 1;
    int count = member_count(builder) - builder->innermost - 1;
    int header_size = (int)sizeof(JEntry) * (1 + count);
    int data_size = builder->bytes.len - array->start;
    char *start = end_container(builder, header_size + data_size);
    JsonbContainer *header = (JsonbContainer *)start;

    memmove(start + header_size, start, data_size);
    header->header = JB_FARRAY | count;
    for (int i = 0, offset = 0; i < count; i++) {
        int end = elements[i].end - array->start;

        header->children[i] = entry_of(i, elements[i].type, offset, end);
        offset = end;
    }
}

/* jsonb sorts keys by their length first. */
static int compare_keys(const void *a, const void *b)
{
    const char *left = ((const Member *)a)->key, *right = ((const Member *)b)->key;
    int longer = (int)strlen(left) - (int)strlen(right);

    return longer != 0 ? longer : strcmp(left, right);
}

/* Where an object's value starts, given where the key or value before it ends. */
static int value_offset(const Member *value, int previous_end)
{
    return is_aligned(value->type) ? (int)INTALIGN(previous_end) : previous_end;
}

/*
 * An object holds all its keys and then all its values, in the keys' order. The largest value may
 * be nearly everything, so it moves in place, and only the others are set aside.
 */
void jsonb_close_object(JsonbBuilder *builder)
{
    if (builder->only_measures)
        return;

    Member *members = member_at(builder, builder->innermost + 1);
    int count = member_count(builder) - builder->innermost - 1;
    int header_size = (int)sizeof(JEntry) * (1 + 2 * count);
    int largest = 0, largest_offset = 0, offset = 0;
    StringInfoData others;

    qsort(members, count, sizeof(Member), compare_keys);
    for (int i = 0; i < count; i++) {
        offset += (int)strlen(members[i].key);
        if (size_of(&members[i]) > size_of(&members[largest]))
            largest = i;
    }
    initStringInfo(&others);
    for (int i = 0; i < count; i++) {
        offset = value_offset(&members[i], offset);
        if (i == largest)
            largest_offset = offset;
        else
            appendBinaryStringInfoNT(&others, builder->bytes.data + members[i].start,
                                     size_of(&members[i]));
        offset += size_of(&members[i]);
    }

    JsonbContainer *header = (JsonbContainer *)end_container(builder, header_size + offset);
    char *data = (char *)header + header_size;

    if (count > 0)
        memmove(data + largest_offset, builder->bytes.data + members[largest].start,
                size_of(&members[largest]));
    header->header = JB_FOBJECT | count;
    offset = 0;
    for (int i = 0; i < count; i++) {
        int size = (int)strlen(members[i].key);

        memcpy(data + offset, members[i].key, size);
        header->children[i] = entry_of(i, JENTRY_ISSTRING, offset, offset + size);
        offset += size;
    }
    for (int i = 0; i < count; i++) {
        int start = value_offset(&members[i], offset), size = size_of(&members[i]);

        memset(data + offset, 0, start - offset);
        if (i != largest)
            pq_copymsgbytes(&others, data + start, size);
        header->children[count + i] = entry_of(count + i, members[i].type, offset, start + size);
        offset = start + size;
    }
    pfree(others.data);
}

Jsonb *jsonb_builder_finish(JsonbBuilder *builder)
{
    Jsonb *result = (Jsonb *)builder->bytes.data;

    Assert(!builder->only_measures && member_count(builder) == 1);
    SET_VARSIZE(result, builder->bytes.len);
    pfree(builder->members.data);
    pfree(builder);
    return result;
}
