/*
 * matview.c: refuses materialized views that a restore could not fill again.
 *
 * PostgreSQL does not see into a query that ringkm is given as text. A restore runs it with an
 * empty search_path, with no temporary objects, and perhaps before it has filled a materialized
 * view that the query reads. So each query is checked as it runs, and a new view's definition is
 * searched for those that did not run, as under WITH NO DATA. What a query's functions read is seen
 * only by the executor. Nothing else in the view is checked.
 *
 * Event triggers mark the start and end of the command. Unlike a hook, they need no preloading.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/fit/matview.h"
#include "pg/walkers.h"

#define OTHER_WAY "use ringkm_label, ringkm_incremental_label or ringkm_assign, which take no query"

/* The views that a restore fills no later than $1, found as pg_dump finds them. */
#define FILLED_EARLIER                                                                             \
    "WITH RECURSIVE known (id) AS ("                                                               \
    "  SELECT $1 UNION"                                                                            \
    "  SELECT refobjid FROM known JOIN pg_rewrite r ON ev_class = id AND ev_type = '1'"            \
    "  JOIN pg_depend ON classid = r.tableoid AND objid = r.oid"                                   \
    "  WHERE refclassid = 'pg_class'::regclass) "                                                  \
    "TABLE known"

typedef struct Command {
    const Node *statement;
    const char *search_path; /* compared by address, which every SET changes */
    Oid extension;
    bool is_new;    /* a CREATE, other than a restore's */
    List *views;    /* those that have been searched */
    List *matviews; /* those that ringkm has been found to read */
    MemoryContext memory;
    MemoryContextCallback cleanup;
} Command;

static Command *command; /* the outermost CREATE or REFRESH MATERIALIZED VIEW under way, or NULL */
static ExecutorStart_hook_type next_start;

/* Names */

static void hint_at_qualifying(void *argument)
{
    int code = geterrcode();

    if (code == ERRCODE_UNDEFINED_TABLE || code == ERRCODE_UNDEFINED_FUNCTION ||
        code == ERRCODE_UNDEFINED_OBJECT)
        errhint("A materialized view is restored without a search_path. Qualify each table, "
                "function, type and operator that it gives to ringkm with its schema, or " OTHER_WAY
                ".");
}

void matview_enter_path(RestorePath *path)
{
    *path = (RestorePath){.hint = {error_context_stack, hint_at_qualifying, NULL}};
    if (command == NULL)
        return;
    path->guc_level = NewGUCNestLevel();
    error_context_stack = &path->hint;

    /* A path set within the command, by a function or by PostgreSQL 17, is set in a restore too. */
    if (namespace_search_path == command->search_path)
        (void)set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
                                GUC_ACTION_SAVE, true, 0, false);
}

void matview_leave_path(const RestorePath *path)
{
    error_context_stack = path->hint.previous;
    if (path->guc_level > 0)
        AtEOXact_GUC(true, path->guc_level);
}

/* What a query reads */

static void refuse_temporary(Oid schema, const char *name)
{
    if (isAnyTempNamespace(schema))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a materialized view cannot use the temporary object \"%s\"", name),
                errdetail("It would be missing when the view is restored."),
                errhint("Make it permanent, or keep the result with CREATE TABLE AS."));
}

/* given points to whether ringkm reads the node. If not, it is only searched for ringkm's calls. */
static bool check_node(Node *node, void *given);

/* Of a view or a materialized view. */
static void check_definition(Oid id, bool given)
{
    Relation view = relation_open(id, AccessShareLock);
    Query *definition = NULL;
    RestorePath path;

    for (int i = 0; view->rd_rules != NULL && i < view->rd_rules->numLocks; i++) {
        if (view->rd_rules->rules[i]->event == CMD_SELECT)
            definition = copyObjectImpl(linitial(view->rd_rules->rules[i]->actions));
    }
    relation_close(view, NoLock);
    Assert(definition != NULL);
    matview_enter_path(&path);
    check_node((Node *)definition, &given);
    matview_leave_path(&path);
}

/* Returns whether it is new to the list. */
static bool remember(List **list, Oid relation)
{
    MemoryContext caller = MemoryContextSwitchTo(command->memory);
    int length = list_length(*list);

    *list = list_append_unique_oid(*list, relation);
    MemoryContextSwitchTo(caller);
    return list_length(*list) > length;
}

static void check_relation(Oid relation, bool given)
{
    char kind = get_rel_relkind(relation);

    if (given)
        refuse_temporary(get_rel_namespace(relation), get_rel_name(relation));
    if (given && kind == RELKIND_MATVIEW)
        remember(&command->matviews, relation);
    if (kind == RELKIND_VIEW && remember(&command->views, relation))
        check_definition(relation, given);
}

void matview_check_relation(Oid relation)
{
    if (command != NULL)
        check_relation(relation, true);
}

/* A query is known by its hint, which unlike a flag is taken back when an error is caught. */
static void start_executor(QueryDesc *query, int flags)
{
    const ErrorContextCallback *hint = command != NULL ? error_context_stack : NULL;

    while (hint != NULL && hint->callback != hint_at_qualifying)
        hint = hint->previous;
    for (int i = 0; hint != NULL && i < list_length(query->plannedstmt->rtable); i++) {
        const RangeTblEntry *entry = list_nth(query->plannedstmt->rtable, i);

        /* A plan lists what is beneath its views too. */
        if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW)
            check_relation(entry->relid, true);
    }
    next_start(query, flags);
}

static bool names_future_table(Node *node, void *context)
{
    if (node == NULL)
        return false;
    if (IsA(node, RangeVar))
        return ((RangeVar *)node)->schemaname != NULL &&
               !OidIsValid(RangeVarGetRelid((RangeVar *)node, NoLock, true));
    return raw_expression_tree_walker(node, names_future_table, context);
}

static void point_into_query(void *query)
{
    int position = geterrposition();

    if (position > 0) {
        errposition(0);
        internalerrposition(position);
        internalerrquery(query);
    }
}

/* A query that cannot run yet, or is no SELECT, is left for the view's first refresh. */
static void check_text(char *query)
{
    ErrorContextCallback position = {error_context_stack, point_into_query, query};
    Query *parsed = NULL;

    error_context_stack = &position;

    List *statements = pg_parse_query(query);
    RawStmt *only = list_length(statements) == 1 ? linitial(statements) : NULL;

    if (only != NULL && IsA(only->stmt, SelectStmt) && !names_future_table(only->stmt, NULL))
        parsed = parse_analyze_fixedparams(only, query, NULL, 0, NULL);
    error_context_stack = position.previous;
    if (parsed != NULL && parsed->commandType == CMD_SELECT)
        matview_check_query(parsed);
}

/* The argument is a query or a table. One that depends on rows is checked when it runs. */
static void check_argument(Node *argument)
{
    PlannerInfo *planner = makeNode(PlannerInfo);

    planner->glob = makeNode(PlannerGlobal);
    planner->parse = makeNode(Query);

    const Const *value = (const Const *)estimate_expression_value(planner, argument);

    if (!IsA(value, Const) || value->constisnull)
        return;
    if (value->consttype == REGCLASSOID)
        matview_check_relation(DatumGetObjectId(value->constvalue));
    else
        check_text(TextDatumGetCString(value->constvalue));
}

/* ringkm's functions take a table as a regclass, and a query as an argument of that name. */
static void check_call(const FuncExpr *call, bool given)
{
    if (given)
        refuse_temporary(get_func_namespace(call->funcid), get_func_name(call->funcid));
    if (getExtensionOfObject(ProcedureRelationId, call->funcid) != command->extension)
        return;

    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    Oid *types;
    char **names, *modes;

    if (!HeapTupleIsValid(function))
        elog(ERROR, "cache lookup failed for function %u", call->funcid);

    List *arguments = expand_function_arguments(call->args, false, call->funcresulttype, function);

    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
    for (int i = 0; i < list_length(arguments); i++) {
        if (types[i] == REGCLASSOID || (names != NULL && strcmp(names[i], "query") == 0))
            check_argument(list_nth(arguments, i));
    }
}

static void check_type(Oid type)
{
    refuse_temporary(GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace, ObjectIdGetDatum(type)),
                     format_type_be(type));
}

static bool check_node(Node *node, void *given)
{
    if (node == NULL)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, check_node, given, QTW_EXAMINE_RTES_BEFORE);
    if (IsA(node, RangeTblEntry)) {
        if (((RangeTblEntry *)node)->rtekind == RTE_RELATION)
            check_relation(((RangeTblEntry *)node)->relid, *(bool *)given);
        return false;
    }
    if (IsA(node, FuncExpr))
        check_call((FuncExpr *)node, *(bool *)given);
    else if (*(bool *)given &&
             (IsA(node, Const) || IsA(node, CoerceToDomain) || IsA(node, RowExpr)))
        check_type(exprType(node));
    return expression_tree_walker(node, check_node, given);
}

void matview_check_query(Query *query)
{
    if (command != NULL)
        check_node((Node *)query, &(bool){true});
}

/* The command */

/* The first column of a query with at most one parameter. */
static List *select_oids(const char *query, Oid parameter)
{
    List *oids = NIL;
    bool is_null;
    int status = SPI_execute_with_args(query, 1, &(Oid){OIDOID},
                                       &(Datum){ObjectIdGetDatum(parameter)}, NULL, false, 0);

    if (status != SPI_OK_SELECT)
        elog(ERROR, "could not read the catalog: %s", SPI_result_code_string(status));
    for (uint64 i = 0; i < SPI_processed; i++)
        oids = lappend_oid(oids, DatumGetObjectId(SPI_getbinval(
                                     SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1, &is_null)));
    return oids;
}

static void check_order_of_refreshes(Oid view, int level)
{
    List *unknown = list_difference_oid(command->matviews, select_oids(FILLED_EARLIER, view));

    if (unknown != NIL)
        ereport(level, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("materialized view \"%s\" reads materialized view \"%s\" only through an "
                       "argument of ringkm",
                       get_rel_name(view), get_rel_name(linitial_oid(unknown))),
                errdetail("A restore would not know which of them to fill first."),
                errhint("Name it in the view's own query as well, or " OTHER_WAY "."));
}

/* A refresh only warns of the order, since the view may be one that is being restored. */
static void check_view(bool is_new)
{
    RestorePath path;
    Oid user;
    int security;

    /* Arguments are evaluated under the same restrictions as when the view is filled. */
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(user, security | SECURITY_RESTRICTED_OPERATION);
    /* A function that ran for the view may have left another path behind. */
    command->search_path = namespace_search_path;
    matview_enter_path(&path);
    SPI_connect();

    /* There is none if IF NOT EXISTS has skipped it. */
    List *views = select_oids("SELECT objid FROM pg_event_trigger_ddl_commands()"
                              " WHERE object_type = 'materialized view'",
                              InvalidOid);

    for (int i = 0; i < list_length(views); i++) {
        if (is_new)
            check_definition(list_nth_oid(views, i), false);
        if (command->matviews != NIL)
            check_order_of_refreshes(list_nth_oid(views, i), is_new ? ERROR : WARNING);
    }
    SPI_finish();
    matview_leave_path(&path);
    SetUserIdAndSecContext(user, security);
}

static void forget_command(void *argument)
{
    command = NULL;
}

/* Its memory, and so the command, goes with the transaction or subtransaction if that fails. */
static void start_command(const Node *statement, Oid extension)
{
    MemoryContext memory =
        AllocSetContextCreate(CurTransactionContext, "ringkm matview", ALLOCSET_SMALL_SIZES);
    /* A restore turns this setting off, and creates views empty, before what they read. */
    bool is_new = IsA(statement, CreateTableAsStmt) &&
                  (check_function_bodies || !((CreateTableAsStmt *)statement)->into->skipData);

    command = MemoryContextAlloc(memory, sizeof(Command));
    *command = (Command){.statement = statement,
                         .search_path = namespace_search_path,
                         .extension = extension,
                         .is_new = is_new,
                         .memory = memory,
                         .cleanup = {.func = forget_command}};
    MemoryContextRegisterResetCallback(memory, &command->cleanup);
    if (next_start == NULL) {
        next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
        ExecutorStart_hook = start_executor;
    }
}

PG_FUNCTION_INFO_V1(ringkm_check_matview);
Datum ringkm_check_matview(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("ringkm_check_matview must be called as an event trigger"));

    const EventTriggerData *trigger = (const EventTriggerData *)fcinfo->context;

    if (strcmp(trigger->event, "ddl_command_start") == 0) {
        if (command == NULL)
            start_command(trigger->parsetree,
                          getExtensionOfObject(ProcedureRelationId, fcinfo->flinfo->fn_oid));
    } else if (command != NULL && command->statement == trigger->parsetree) {
        if (command->is_new || command->matviews != NIL)
            check_view(command->is_new);
        MemoryContextDelete(command->memory);
    }
    PG_RETURN_VOID();
}
