/*
 * memo.c: a hash table of a call site's results, by the bytes of its arguments.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/base/xxh.h"
#include "pg/memo.h"
#include "pg/model/digest.h"

/* One that is no constant. */
typedef struct Argument {
    int position;
    bool by_value;
    bool is_model;
    ModelDigest digest;
} Argument;

/* Calls with equal keys have equal arguments. */
typedef struct Key {
    int count;
    Bytes *parts; /* one for each argument; empty for NULL */
} Key;

typedef struct Entry {
    Key key;
    NullableDatum result;
} Entry;

typedef struct Memo {
    Argument *arguments;
    Key key;              /* of the call at hand */
    MemoryContext memory; /* of the entries; NULL while there are none */
    HTAB *entries;
    const Entry *latest; /* or NULL */
} Memo;

static uint32 hash_key(const void *key, Size size)
{
    uint64 hash = 0;

    for (int i = 0; i < ((const Key *)key)->count; i++) {
        Bytes part = ((const Key *)key)->parts[i];

        hash = XXH3_64bits_withSeed(part.data, part.size, hash);
    }
    return (uint32)hash;
}

static int keys_differ(const void *left, const void *right, Size size)
{
    for (int i = 0; i < ((const Key *)left)->count; i++) {
        Bytes a = ((const Key *)left)->parts[i], b = ((const Key *)right)->parts[i];

        if (a.size != b.size || memcmp(a.data, b.data, a.size) != 0)
            return true;
    }
    return false;
}

static Memo *create_memo(const FuncExpr *call)
{
    Memo *memo = palloc0(sizeof(Memo));

    memo->arguments = palloc(sizeof(Argument) * list_length(call->args));
    memo->key.parts = palloc(sizeof(Bytes) * list_length(call->args));
    for (int i = 0; i < list_length(call->args); i++) {
        const Node *expression = list_nth(call->args, i);
        Oid type = exprType(expression);

        Assert(get_typbyval(type) || get_typlen(type) == -1);
        if (!IsA(expression, Const))
            memo->arguments[memo->key.count++] =
                (Argument){i, get_typbyval(type), is_model_type(type)};
    }
    return memo;
}

/* A value in a TOAST table is known by its pointer, which holds for the transaction. */
static Bytes identify(Argument *argument, const NullableDatum *given)
{
    if (given->isnull)
        return (Bytes){"", 0};
    if (argument->by_value)
        return (Bytes){(const char *)&given->value, sizeof(Datum)};
    if (argument->is_model) {
        argument->digest = remembered_digest(given->value);
        return (Bytes){(const char *)&argument->digest, sizeof(ModelDigest)};
    }

    struct varlena *value = (struct varlena *)DatumGetPointer(given->value);

    if (VARATT_IS_EXTERNAL(value) && !VARATT_IS_EXTERNAL_ONDISK(value))
        value = pg_detoast_datum(value);
    return (Bytes){(const char *)value, VARSIZE_ANY(value)};
}

/* Earlier results may still be in use, so they are left for the caller's context to free. */
static void start_entries(Memo *memo, MemoryContext parent)
{
    MemoryContext memory = AllocSetContextCreate(parent, "ringkm memo", ALLOCSET_START_SMALL_SIZES);
    HASHCTL layout = {.keysize = sizeof(Key),
                      .entrysize = sizeof(Entry),
                      .hash = hash_key,
                      .match = keys_differ,
                      .hcxt = memory};
    HTAB *entries = hash_create("ringkm results", 16, &layout,
                                HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);

    if (memo->memory != NULL)
        MemoryContextSetParent(memo->memory, CurrentMemoryContext);
    memo->memory = memory;
    memo->entries = entries;
    memo->latest = NULL;
}

static const Entry *add_entry(Memo *memo, NullableDatum result)
{
    if (memo->memory == NULL ||
        MemoryContextMemAllocated(memo->memory, true) > (size_t)work_mem * 1024)
        start_entries(memo, GetMemoryChunkContext(memo));

    MemoryContext caller = MemoryContextSwitchTo(memo->memory);
    Key key = {memo->key.count, palloc(sizeof(Bytes) * memo->key.count)};

    for (int i = 0; i < key.count; i++) {
        Bytes part = memo->key.parts[i];

        key.parts[i] = (Bytes){memcpy(palloc(part.size), part.data, part.size), part.size};
    }
    if (!result.isnull)
        result.value = datumCopy(result.value, false, -1);
    MemoryContextSwitchTo(caller);

    Entry *entry = hash_search(memo->entries, &key, HASH_ENTER, NULL);

    entry->result = result;
    return entry;
}

Datum call_memoized(FunctionCallInfo fcinfo, PGFunction function)
{
    FmgrInfo *site = fcinfo->flinfo;

    if (site == NULL || site->fn_expr == NULL || !IsA(site->fn_expr, FuncExpr))
        return function(fcinfo);

    Memo *memo = site->fn_extra;

    /* Most sites are called only once, so the first call keeps nothing. */
    if (memo == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(site->fn_mcxt);

        site->fn_extra = create_memo((const FuncExpr *)site->fn_expr);
        MemoryContextSwitchTo(caller);
        return function(fcinfo);
    }

    for (int i = 0; i < memo->key.count; i++)
        memo->key.parts[i] =
            identify(&memo->arguments[i], &fcinfo->args[memo->arguments[i].position]);
    if (memo->latest == NULL || keys_differ(&memo->key, &memo->latest->key, sizeof(Key)))
        memo->latest =
            memo->memory != NULL ? hash_search(memo->entries, &memo->key, HASH_FIND, NULL) : NULL;
    if (memo->latest == NULL) {
        Datum result = function(fcinfo);

        memo->latest = add_entry(memo, (NullableDatum){result, fcinfo->isnull});
    }
    fcinfo->isnull = memo->latest->result.isnull;
    return memo->latest->result.value;
}
