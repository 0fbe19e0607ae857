/*
 * rights.c: who may see, peek at and finish a fit.
 *
 * A fit can read what its role cannot, through a view, and what another session of that role
 * cannot, under row security. So sharing its role is not enough for anything that tells of the
 * rows' values: that also takes the administrator's grant.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/observe/rights.h"

static bool may_execute(Oid role, Oid function)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
#else
    return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

static bool catalog_is_version_1_0(void)
{
    Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
    ScanKeyData key;
    bool is_null = true;

    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum("ringkm"));

    SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
    HeapTuple row = systable_getnext(scan);
    Datum version = row != NULL ? heap_getattr(row, Anum_pg_extension_extversion,
                                               RelationGetDescr(extensions), &is_null)
                                : 0;
    bool is_1_0 = !is_null && strcmp(TextDatumGetCString(version), "1.0") == 0;

    systable_endscan(scan);
    table_close(extensions, AccessShareLock);
    return is_1_0;
}

/* Version 1.0 leaves the function open to PUBLIC, which is nobody's decision and so no grant. */
static bool lacks_real_grant(Oid function)
{
    return !superuser() && may_execute(ACL_ID_PUBLIC, function) && catalog_is_version_1_0();
}

bool rights_to_progress(const SlotInfo *info)
{
    return has_privs_of_role(GetUserId(), info->role) ||
           has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

bool rights_to_values(const SlotInfo *info, Oid function)
{
    if (superuser())
        return true;
    if (info->database != MyDatabaseId || !has_privs_of_role(GetUserId(), info->role))
        return false;

    Oid peek = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("ringkm_peek"),
                               PointerGetDatum(buildoidvector((Oid[]){INT4OID}, 1)),
                               ObjectIdGetDatum(get_func_namespace(function)));

    return OidIsValid(peek) && may_execute(GetUserId(), peek) && !lacks_real_grant(peek);
}

void rights_check(const SlotInfo *info, Oid function, const char *action)
{
    const char *detail, *hint = NULL;

    if (!has_privs_of_role(GetUserId(), info->role)) {
        detail = "Only roles with the privileges of the role that runs a fit may do so.";
    } else if (info->database != MyDatabaseId) {
        detail = "The fit runs in another database.";
        hint = "Connect to the database that ringkm_progress gives for it.";
    } else if (lacks_real_grant(function)) {
        detail = "That takes a grant, and the extension is at version 1.0, which made none.";
        hint = psprintf("A superuser can run ALTER EXTENSION ringkm UPDATE, and then GRANT EXECUTE "
                        "ON FUNCTION %s TO %s.",
                        quote_qualified_identifier(get_namespace_name(get_func_namespace(function)),
                                                   get_func_name(function)),
                        quote_identifier(GetUserNameFromId(GetUserId(), false)));
    } else {
        return;
    }
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied to %s the fit of process %d", action, info->pid),
            errdetail("%s", detail), hint != NULL ? errhint("%s", hint) : 0);
}
