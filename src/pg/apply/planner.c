/*
 * planner.c: has Memoize know a model by its digest.
 *
 * Memoize caches the inner side of a lateral join by the outer values that it uses. It hashes and
 * compares their bytes, not by the type's functions, so it would read a whole model for each row.
 * It takes those values from the relation's lateral_vars, which nothing else reads once paths are
 * being made, and any expression will do there.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/apply/planner.h"
#include "pg/model/digest.h"

static set_rel_pathlist_hook_type next_hook;

/* InvalidOid if the catalog lacks ours, or the user may not call it. */
static Oid digest_function(Oid model_type)
{
    Oid schema = get_func_namespace(lookup_type_cache(model_type, TYPECACHE_HASH_PROC)->hash_proc);
    Oid function =
        GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("ringkm_model_digest"),
                        PointerGetDatum(buildoidvector(&model_type, 1)), ObjectIdGetDatum(schema));
    FmgrInfo found;

    if (!OidIsValid(function))
        return InvalidOid;
    fmgr_info(function, &found);
    if (found.fn_addr != ringkm_model_digest ||
        !DatumGetBool(DirectFunctionCall2(has_function_privilege_id, ObjectIdGetDatum(function),
                                          CStringGetTextDatum("EXECUTE"))))
        return InvalidOid;
    return function;
}

static Node *cache_key(Node *value)
{
    Oid type = exprType(value);
    Oid function = is_model_type(type) ? digest_function(getBaseType(type)) : InvalidOid;

    if (!OidIsValid(function))
        return value;
    return (Node *)makeFuncExpr(function, UUIDOID, list_make1(value), InvalidOid, InvalidOid,
                                COERCE_EXPLICIT_CALL);
}

static void set_cache_keys(PlannerInfo *root, RelOptInfo *relation, Index index,
                           RangeTblEntry *entry)
{
    List *keys = NIL;
    ListCell *cell;

    if (next_hook != NULL)
        next_hook(root, relation, index, entry);
    foreach(cell, relation->lateral_vars)
    {
        keys = lappend(keys, cache_key(lfirst(cell)));
    }
    relation->lateral_vars = keys;
}

void planner_install_hook(void)
{
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = set_cache_keys;
}

/*
 * The planner calls this for the functions that use a model, before it makes any path. That loads
 * the library, so the hook is there in time for a connection's first statement too.
 */
PG_FUNCTION_INFO_V1(ringkm_model_support);
Datum ringkm_model_support(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(NULL);
}
