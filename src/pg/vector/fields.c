/*
 * fields.c: matching a row's fields to dim_names.
 */
#include "postgres.h"

#include "pg/vector/conversions.h"
#include "pg/vector/fields.h"

#define MATCHING_HINT                                                                              \
    "Give the fields the names in dim_names, or write ROW(...) to match them by position."

/* Names that differ only in case sort together, so that either comparison can search them. */

static int compare_ignoring_case(const void *a, const void *b)
{
    return pg_strcasecmp((*(const Field *const *)a)->name, (*(const Field *const *)b)->name);
}

static int compare_names(const void *a, const void *b)
{
    int order = compare_ignoring_case(a, b);

    return order != 0 ? order
                      : strcmp((*(const Field *const *)a)->name, (*(const Field *const *)b)->name);
}

Fields fields_create(Field *all, int count, bool anonymous)
{
    Fields fields = {
        .count = count, .all = all, .dims = -1, .elements = palloc(sizeof(Field *) * count)};

    initStringInfo(&fields.current);
    initStringInfo(&fields.former);
    if (anonymous)
        return fields;

    fields.by_name = palloc(sizeof(Field *) * count);
    for (int i = 0; i < count; i++)
        fields.by_name[i] = &all[i];
    qsort(fields.by_name, count, sizeof(Field *), compare_names);
    return fields;
}

/* A place in by_name, or NULL. */
static const Field **search(const Fields *fields, const char *name,
                            int (*compare)(const void *, const void *))
{
    const Field *key = &(Field){.name = name};

    return bsearch(&key, fields->by_name, fields->count, sizeof(Field *), compare);
}

static const char **split(const DimNames *names)
{
    const char **list = palloc(sizeof(char *) * names->count);
    const char *name = names->text;

    for (int i = 0; i < names->count; i++, name += strlen(name) + 1)
        list[i] = name;
    return list;
}

static bool is_ambiguous(const Fields *fields, const Field **found)
{
    return (found > fields->by_name && compare_names(found, found - 1) == 0) ||
           (found + 1 < fields->by_name + fields->count && compare_names(found, found + 1) == 0);
}

/* The field of each name, or NULL unless each has one of its own. */
static const Field **match_by_name(const Fields *fields, const DimNames *names)
{
    if (names == NULL || names->count == 0)
        return NULL;

    const char **list = split(names);
    const Field **elements = palloc(sizeof(Field *) * names->count);
    bool *taken = palloc0(sizeof(bool) * fields->count);
    const char *ambiguous = NULL;
    bool in_order = names->count == fields->count;

    for (int i = 0; i < names->count; i++) {
        const Field **found = search(fields, list[i], compare_names);

        if (found == NULL || taken[(*found)->position])
            return NULL;
        if (is_ambiguous(fields, found))
            ambiguous = list[i];
        in_order = in_order && *found == &fields->all[i];
        taken[(*found)->position] = true;
        elements[i] = *found;
    }
    if (ambiguous != NULL && !in_order)
        ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
                errmsg("the row has more than one field named \"%s\"", ambiguous),
                errhint(MATCHING_HINT));
    return elements;
}

static bool stands_in_place(const Fields *fields, const char **list, int position)
{
    return pg_strcasecmp(list[position], fields->all[position].name) == 0;
}

/* Some names may be those of fields. Unless these stand in the same places, order is no guide. */
static void check_order(const Fields *fields, const DimNames *names)
{
    if (names == NULL || names->count == 0)
        return;

    const char **list = split(names);
    const char *missing = NULL;
    const Field *misplaced = NULL;

    for (int i = 0; i < names->count; i++) {
        const Field **found = search(fields, list[i], compare_ignoring_case);

        if (missing == NULL && search(fields, list[i], compare_names) == NULL)
            missing = list[i];
        if (found != NULL && misplaced == NULL &&
            (names->count != fields->count || !(stands_in_place(fields, list, i) ||
                                                stands_in_place(fields, list, (*found)->position))))
            misplaced = *found;
    }
    if (misplaced != NULL)
        ereport(ERROR, errcode(missing ? ERRCODE_UNDEFINED_COLUMN : ERRCODE_AMBIGUOUS_COLUMN),
                missing ? errmsg("the row has no field \"%s\", which dim_names lists", missing)
                        : errmsg("dim_names repeats a name, so fields cannot be matched by name"),
                names->count != fields->count
                    ? errdetail("It has the field \"%s\", but not one for each element.",
                                misplaced->name)
                    : errdetail("Its field \"%s\" is not in the place that dim_names gives it.",
                                misplaced->name),
                errhint(MATCHING_HINT));
}

/* Sets elements, and returns how many; or 0 if the fields go by position. */
static int choose_by_name(Fields *fields, ElementNames names)
{
    const Field **current = match_by_name(fields, names.current);
    const Field **former = match_by_name(fields, names.former);

    if (current == NULL && former == NULL) {
        check_order(fields, names.current);
        check_order(fields, names.former);
        return 0;
    }

    int dims = current != NULL ? names.current->count : names.former->count;

    Assert(current == NULL || former == NULL || names.former->count == dims);
    if (current != NULL && former != NULL && memcmp(current, former, sizeof(Field *) * dims) != 0)
        ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
                errmsg("option \"dim_names\" picks other fields than the model's dim_names"),
                errhint("Leave the option out, or write ROW(...) to match fields by position."));
    memcpy(fields->elements, current != NULL ? current : former, sizeof(Field *) * dims);
    return dims;
}

static inline bool is_copy_of(const StringInfoData *copy, const DimNames *names)
{
    int bytes = names != NULL ? names->bytes : 0;

    return copy->len == bytes && (bytes == 0 || memcmp(copy->data, names->text, bytes) == 0);
}

static void copy_names(StringInfo copy, const DimNames *names)
{
    resetStringInfo(copy);
    if (names != NULL && names->bytes > 0)
        appendBinaryStringInfo(copy, names->text, names->bytes);
}

static pg_noinline void choose(Fields *fields, ElementNames names)
{
    /* The fields may outlive an error. */
    fields->dims = -1;

    int dims = fields->by_name != NULL ? choose_by_name(fields, names) : 0;

    if (dims == 0) {
        for (; dims < fields->count; dims++)
            fields->elements[dims] = &fields->all[dims];
    }
    for (int i = 0; i < dims; i++) {
        const Field *field = fields->elements[i];

        if (!OidIsValid(field->number_type))
            reject_field_type(field->position, fields->by_name != NULL ? field->name : NULL,
                              field->type);
    }
    copy_names(&fields->current, names.current);
    copy_names(&fields->former, names.former);
    fields->dims = dims;
}

void fields_choose(Fields *fields, ElementNames names)
{
    if (fields->dims < 0 ||
        (fields->by_name != NULL && !(is_copy_of(&fields->current, names.current) &&
                                      is_copy_of(&fields->former, names.former))))
        choose(fields, names);
}
