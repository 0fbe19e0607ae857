/*
 * shard_query.c: builds and plans the query of a pass.
 *
 * A query on a parent table obeys the parent's grants and policies, and not its leaves'. So each
 * branch is written for the parent, and turned to its leaf only after the rewriter has run.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "pg/reader.h"
#include "pg/shard_query.h"

/* Writing it */

/* The name as it is stored, or else as it would be written in a query. */
static AttrNumber find_column(Relation table, const char *name)
{
    AttrNumber column = get_attnum(RelationGetRelid(table), name);
    List *names;

    if (column <= 0 && SplitIdentifierString(pstrdup(name), '.', &names) && list_length(names) == 1)
        column = get_attnum(RelationGetRelid(table), linitial(names));
    if (column <= 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" of relation \"%s\" does not exist", name,
                       RelationGetRelationName(table)),
                errhint("Name one column that holds vectors. For an expression, add a generated "
                        "column."));
    return column;
}

static bool is_foreign(Oid table)
{
    return get_rel_relkind(table) == RELKIND_FOREIGN_TABLE;
}

static List *leaves_if_any_is_foreign(Oid table)
{
    List *leaves = NIL;
    bool any_foreign = false;
    ListCell *cell;

    foreach(cell, find_all_inheritors(table, AccessShareLock, NULL))
    {
        Relation member = relation_open(lfirst_oid(cell), NoLock);

        if (member->rd_rel->relkind != RELKIND_PARTITIONED_TABLE && !RELATION_IS_OTHER_TEMP(member))
            leaves = lappend_oid(leaves, lfirst_oid(cell));
        any_foreign |= is_foreign(lfirst_oid(cell));
        relation_close(member, NoLock);
    }
    return any_foreign ? leaves : NIL;
}

static char *write_query(Relation table, const char *column, Oid schema, int leaves)
{
    const char *ours = quote_identifier(get_namespace_name(schema));
    const char *source = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
                                                    RelationGetRelationName(table));
    StringInfoData text;

    initStringInfo(&text);
    for (int i = 0; i < Max(leaves, 1); i++)
        appendStringInfo(&text, "%sSELECT %s.ringkm_pass(%s.ringkm_pass_row(t.%s, $1)) FROM %s%s t",
                         i > 0 ? " UNION ALL " : "", ours, ours, quote_identifier(column),
                         leaves > 0 ? "ONLY " : "", source);
    return text.data;
}

ShardQuery shard_query_create(Oid table, const char *column, Oid schema)
{
    Relation relation = try_relation_open(table, AccessShareLock);

    if (relation == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", table));

    Form_pg_attribute vector =
        TupleDescAttr(RelationGetDescr(relation), find_column(relation, column) - 1);
    ShardQuery query = {.table = table,
                        .partial_type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
                                                        CStringGetDatum("ringkm_partial"),
                                                        ObjectIdGetDatum(schema)),
                        .leaves = leaves_if_any_is_foreign(table)};
    Reader check;

    reader_init(&check, vector->atttypid);
    query.text = write_query(relation, NameStr(vector->attname), schema, list_length(query.leaves));
    query.tree = linitial(pg_analyze_and_rewrite_fixedparams(
        linitial(pg_parse_query(query.text)), query.text, &query.partial_type, 1, NULL));
    relation_close(relation, NoLock);
    return query;
}

/* The branch's call of ringkm_pass_row. */
static FuncExpr *row_call(const Query *branch)
{
    Aggref *pass = castNode(Aggref, linitial_node(TargetEntry, branch->targetList)->expr);

    return castNode(FuncExpr, linitial_node(TargetEntry, pass->args)->expr);
}

/* Turning a branch to its leaf */

/* The parent's entry stays in the range table, where its permissions are still checked. */
static RangeTblEntry *add_unchecked_entry(Query *branch, Relation leaf)
{
    ParseState *parser = make_parsestate(NULL);

    parser->p_rtable = branch->rtable;
#if PG_VERSION_NUM >= 160000
    parser->p_rteperminfos = branch->rteperminfos;
#endif

    ParseNamespaceItem *item =
        addRangeTableEntryForRelation(parser, leaf, AccessShareLock, NULL, false, true);

    branch->rtable = parser->p_rtable;
#if PG_VERSION_NUM >= 160000
    branch->rteperminfos = parser->p_rteperminfos;
    item->p_perminfo->requiredPerms = 0;
#else
    item->p_rte->requiredPerms = 0;
#endif
    return item->p_rte;
}

/* From version 16, the planner wants a record for each table, but the executor no empty one. */
static void drop_empty_permissions(PlannedStmt *plan)
{
#if PG_VERSION_NUM >= 160000
    List *kept = NIL;
    ListCell *cell;

    foreach(cell, plan->rtable)
    {
        RangeTblEntry *entry = lfirst(cell);

        if (entry->perminfoindex == 0)
            continue;

        RTEPermissionInfo *record = getRTEPermissionInfo(plan->permInfos, entry);

        if (record->requiredPerms != 0)
            kept = lappend(kept, record);
        entry->perminfoindex = record->requiredPerms != 0 ? list_length(kept) : 0;
    }
    plan->permInfos = kept;
#endif
}

/* The expressions are about the first entry of the range table, and become about the given one. */
static List *move_expressions(List *expressions, Relation parent, Relation leaf, int position)
{
#if PG_VERSION_NUM >= 160000
    AttrMap *map = build_attrmap_by_name(RelationGetDescr(leaf), RelationGetDescr(parent), false);
#else
    AttrMap *map = build_attrmap_by_name(RelationGetDescr(leaf), RelationGetDescr(parent));
#endif
    bool found_whole_row;

    if (expressions == NIL)
        return NIL;

    Node *moved = map_variable_attnos((Node *)expressions, 1, 0, map, leaf->rd_rel->reltype,
                                      &found_whole_row);

    ChangeVarNodes(moved, 1, position, 0);
    return (List *)moved;
}

static void turn_to_leaf(Query *branch, Oid parent_id, Oid leaf_id)
{
    Relation parent = relation_open(parent_id, NoLock), leaf = relation_open(leaf_id, NoLock);
    RangeTblEntry *old = linitial(branch->rtable), *entry = add_unchecked_entry(branch, leaf);
    int position = list_length(branch->rtable);

    entry->securityQuals = move_expressions(old->securityQuals, parent, leaf, position);
    old->securityQuals = NIL;
    branch->targetList = move_expressions(branch->targetList, parent, leaf, position);
    linitial_node(RangeTblRef, branch->jointree->fromlist)->rtindex = position;
    relation_close(leaf, NoLock);
    relation_close(parent, NoLock);
}

/*
 * postgres_fdw ships no column of a domain, a composite type or an unlisted extension's, though it
 * sends only the column's name. Nor does it ship current_setting() and the like, but it does ship
 * their values, which hold for this one run of the plan.
 */
static void make_shippable(Query *branch)
{
    Var *column = linitial(pull_var_clause((Node *)row_call(branch), 0));
    RangeTblEntry *entry = rt_fetch(column->varno, branch->rtable);
    PlannerInfo *planner = makeNode(PlannerInfo);

    column->vartype = BYTEAOID;
    column->vartypmod = -1;
    planner->glob = makeNode(PlannerGlobal);
    planner->parse = branch;
    entry->securityQuals = (List *)estimate_expression_value(planner, (Node *)entry->securityQuals);
}

static Query *query_on_leaves(const ShardQuery *query)
{
    Query *tree = copyObjectImpl(query->tree);

    for (int i = 0; i < list_length(query->leaves); i++) {
        Oid leaf = list_nth_oid(query->leaves, i);
        Query *branch = tree->setOperations ? rt_fetch(i + 1, tree->rtable)->subquery : tree;

        if (leaf != query->table)
            turn_to_leaf(branch, query->table, leaf);
        if (is_foreign(leaf) && !list_member_oid(query->unshipped, leaf))
            make_shippable(branch);
    }
    return tree;
}

/* Planning it */

static set_rel_pathlist_hook_type next_pathlist_hook;
static bool planning_a_pass;

/* Statistics from when a shard was nearly empty would make fetching its rows look as cheap. */
static void discourage_fetching(PlannerInfo *planner, RelOptInfo *table, Index position,
                                RangeTblEntry *entry)
{
    ListCell *cell;

    if (next_pathlist_hook != NULL)
        next_pathlist_hook(planner, table, position, entry);
    if (!planning_a_pass)
        return;
    foreach(cell, table->pathlist)
    {
        Path *path = lfirst(cell);

        if (IsA(path, ForeignPath))
            path->total_cost *= 2;
    }
}

/*
 * The errand stays a parameter, since postgres_fdw quotes constants in its errors and parallel
 * workers get them as text. But Citus cannot explain a query with one, which auto_explain asks for.
 */
static ParamListInfo bind_errand(const ShardQuery *query, Query *tree, Datum errand)
{
    if (query->leaves == NIL && OidIsValid(get_extension_oid("citus", true))) {
        lsecond(row_call(tree)->args) =
            makeConst(query->partial_type, -1, InvalidOid, -1, errand, false, false);
        return NULL;
    }

    ParamListInfo parameters = makeParamList(1);

    parameters->params[0] = (ParamExternData){.value = errand, .ptype = query->partial_type};
    return parameters;
}

static PlannedStmt *plan_once(const ShardQuery *query, Query *tree, ParamListInfo parameters)
{
    static bool hooked;
    bool was_planning = planning_a_pass;
    PlannedStmt *plan;

    if (!hooked) {
        next_pathlist_hook = set_rel_pathlist_hook;
        set_rel_pathlist_hook = discourage_fetching;
        hooked = true;
    }
    planning_a_pass = true;
    PG_TRY();
    {
        plan = pg_plan_query(tree, query->text, CURSOR_OPT_PARALLEL_OK, parameters);
    }
    PG_FINALLY();
    {
        planning_a_pass = was_planning;
    }
    PG_END_TRY();
    if (query->leaves != NIL)
        drop_empty_permissions(plan);
    return plan;
}

static void find_foreign_scans(ShardQuery *query, const PlannedStmt *statement, const Plan *plan)
{
    ListCell *cell;

    if (plan == NULL)
        return;
    if (IsA(plan, ForeignScan) && ((const Scan *)plan)->scanrelid == 0) {
        query->shipped++;
        query->synchronous += !plan->async_capable;
    } else if (IsA(plan, ForeignScan)) {
        MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(query->text));

        query->unshipped = list_append_unique_oid(
            query->unshipped, rt_fetch(((const Scan *)plan)->scanrelid, statement->rtable)->relid);
        MemoryContextSwitchTo(caller);
    } else if (IsA(plan, Append)) {
        foreach(cell, ((const Append *)plan)->appendplans)
            find_foreign_scans(query, statement, lfirst(cell));
    } else if (IsA(plan, SubqueryScan)) {
        find_foreign_scans(query, statement, ((const SubqueryScan *)plan)->subplan);
    }
    find_foreign_scans(query, statement, plan->lefttree);
    find_foreign_scans(query, statement, plan->righttree);
}

/* A branch that was made shippable in vain cannot run here, so it is planned again as it was. */
PlannedStmt *shard_query_plan(ShardQuery *query, Datum errand, ParamListInfo *parameters)
{
    PlannedStmt *plan;
    int known;

    do {
        Query *tree = query_on_leaves(query);

        known = list_length(query->unshipped);
        *parameters = bind_errand(query, tree, errand);
        plan = plan_once(query, tree, *parameters);
        query->shipped = query->synchronous = 0;
        find_foreign_scans(query, plan, plan->planTree);
    } while (list_length(query->unshipped) > known);
    return plan;
}
