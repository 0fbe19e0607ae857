/*
 * placeholders.c: keeps ordinary users from lifting a cap by setting it early.
 *
 * Until the library is loaded, PostgreSQL keeps each setting as a placeholder that anyone may set.
 * When the setting is defined it checks who did, and drops with a warning what they had no right
 * to. After a SET that leaves the administrator's value, which the placeholder keeps for RESET. But
 * a connection's options overwrite that value, and a parallel worker is sent only the current one.
 * Then the default would be left, so the connection may not use the caps at all.
 *
 * Loading the library must still succeed, since an event trigger does that for any materialized
 * view. In a parallel operation it need not: there only a call of ringkm meets such a value.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"

#include "pg/placeholders.h"

/* Every setting that only a superuser may change, and that pg_settings lists. */
static const char *const caps[] = {"ringkm.max_threads", "ringkm.memory_limit", "ringkm.device",
                                   "ringkm.device_memory_limit", "ringkm.device_timeout"};

#define REFUSED_CAP "ringkm.refused_cap"

/* Empty if there is none. It is a setting so that parallel workers know it. */
static char *refused_cap;

static const struct config_generic *find_placeholder(const char *name)
{
#if PG_VERSION_NUM >= 160000
    return find_option(name, false, true, ERROR);
#else
    for (int i = 0; i < GetNumConfigOptions(); i++) {
        if (pg_strcasecmp(get_guc_variables()[i]->name, name) == 0)
            return get_guc_variables()[i];
    }
    return NULL;
#endif
}

/* As set_config_option decides for a superuser's setting. */
static bool is_refused(const char *name, GucContext context, GucSource source, Oid role)
{
    return source != PGC_S_DEFAULT && (context == PGC_USERSET || context == PGC_BACKEND) &&
           pg_parameter_aclcheck(name, role, ACL_SET) != ACLCHECK_OK;
}

/* A worker's value from its leader may be under that of a function's SET clause. */
static bool has_refused_value(const char *name, const struct config_generic *cap)
{
    for (const GucStack *prior = cap->stack; prior != NULL; prior = prior->prev) {
        if (is_refused(name, prior->scontext, prior->source, prior->srole))
            return true;
    }
    return is_refused(name, cap->scontext, cap->source, cap->srole);
}

static bool has_refused_option(const char *name, const struct config_generic *cap)
{
    return is_refused(name, cap->reset_scontext, cap->reset_source, cap->reset_srole);
}

static void reject_option(const char *name)
{
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied to set parameter \"%s\"", name),
            errdetail("It is among this connection's options, as from PGOPTIONS."),
            errhint("Connect again without it."));
}

static void check_cap_in_parallel(const char *name, const struct config_generic *cap)
{
    if (has_refused_option(name, cap))
        reject_option(name);
    if (IsParallelWorker() && has_refused_value(name, cap))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to set parameter \"%s\"", name),
                errhint("Run RESET %s.", name));
#ifndef GUC_ALLOW_IN_PARALLEL
    if (IsInParallelMode())
        ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
                errmsg("parameter \"%s\" cannot take effect during a parallel operation", name),
                errhint("Call any function of ringkm before this query, or update PostgreSQL to "
                        "its latest minor release."));
#endif
}

void placeholders_check(void)
{
    const char *refused = NULL;

    for (size_t i = 0; i < lengthof(caps); i++) {
        const struct config_generic *cap = find_placeholder(caps[i]);

        if (cap != NULL && (IsInParallelMode() || IsParallelWorker()))
            check_cap_in_parallel(caps[i], cap);
        else if (cap != NULL && has_refused_option(caps[i], cap))
            refused = caps[i];
    }

    DefineCustomStringVariable(
        REFUSED_CAP, "Internal: a cap whose value has been lost.", NULL, &refused_cap, "",
        PGC_SUSET, SETTING_FLAGS | GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL,
        NULL, NULL);

    /* From this source, it outlasts a rollback and a RESET. */
    if (refused != NULL)
        SetConfigOption(REFUSED_CAP, refused, PGC_SUSET, PGC_S_OVERRIDE);
}

void placeholders_require_caps(void)
{
    if (unlikely(refused_cap[0] != '\0'))
        reject_option(refused_cap);
}
