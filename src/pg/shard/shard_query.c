/*
 * shard_query.c: builds the query of a pass.
 *
 * A query on a parent table obeys the parent's grants and policies, and not its leaves'. So each
 * branch is written for the parent, and turned to its leaf only after the rewriter has run.
 */
#include "postgres.h"

#include "access/attmap.h"
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "pg/shard/shard_query.h"
#include "pg/vector/reader.h"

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

static Query *branch_at(Query *tree, int position)
{
    return tree->setOperations ? rt_fetch(position + 1, tree->rtable)->subquery : tree;
}

FuncExpr *shard_row_call(const Query *branch)
{
    Expr *pass = linitial_node(TargetEntry, branch->targetList)->expr;

    if (!IsA(pass, Aggref))
        return NULL;

    Expr *row = linitial_node(TargetEntry, ((Aggref *)pass)->args)->expr;

    return IsA(row, FuncExpr) ? (FuncExpr *)row : NULL;
}

static Oid our_type(const char *name, Oid schema)
{
    return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
                           ObjectIdGetDatum(schema));
}

/*
 * Whoever may create in ringkm's schema can add a ringkm_pass_row that fits the column better, and
 * it would run with the caller's rights. Once that function is ours, ringkm_pass matches exactly.
 * A schema can also be renamed at any time, since the table's lock does not cover it.
 */
static void check_names(const ShardQuery *query, Query *tree, Oid schema)
{
    Oid arguments[] = {ANYOID, query->partial_type};
    Oid ours = GetSysCacheOid3(
        PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("ringkm_pass_row"),
        PointerGetDatum(buildoidvector(arguments, lengthof(arguments))), ObjectIdGetDatum(schema));

    for (int i = 0; i < Max(list_length(query->leaves), 1); i++) {
        const Query *branch = branch_at(tree, i);
        const FuncExpr *call = shard_row_call(branch);

        if (call == NULL || call->funcid != ours)
            ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_FUNCTION),
                    errmsg("another function in schema \"%s\" hides ringkm_pass_row",
                           get_namespace_name(schema)),
                    errhint("Drop or rename the function of that name that is not ringkm's."));
        if (rt_fetch(1, branch->rtable)->relid != query->table)
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                    errmsg("the schema of relation \"%s\" was renamed during the call",
                           get_rel_name(query->table)));
    }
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
                        .partial_type = our_type("ringkm_partial", schema),
                        .has_fields = type_is_rowtype(vector->atttypid),
                        .leaves = leaves_if_any_is_foreign(table)};
    Reader check;

    reader_init(&check, vector->atttypid);
    query.text = write_query(relation, NameStr(vector->attname), schema, list_length(query.leaves));

    Query *tree = parse_analyze_fixedparams(linitial(pg_parse_query(query.text)), query.text,
                                            &query.partial_type, 1, NULL);

    check_names(&query, tree, schema);
    query.tree = linitial(pg_rewrite_query(tree));
    relation_close(relation, NoLock);
    return query;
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
    Var *column = linitial(pull_var_clause((Node *)shard_row_call(branch), 0));
    RangeTblEntry *entry = rt_fetch(column->varno, branch->rtable);
    PlannerInfo *planner = makeNode(PlannerInfo);

    column->vartype = BYTEAOID;
    column->vartypmod = -1;
    planner->glob = makeNode(PlannerGlobal);
    planner->parse = branch;
    entry->securityQuals = (List *)estimate_expression_value(planner, (Node *)entry->securityQuals);
}

Query *shard_query_tree(const ShardQuery *query)
{
    Query *tree = copyObjectImpl(query->tree);

    for (int i = 0; i < list_length(query->leaves); i++) {
        Oid leaf = list_nth_oid(query->leaves, i);
        Query *branch = branch_at(tree, i);

        if (leaf != query->table)
            turn_to_leaf(branch, query->table, leaf);
        if (is_foreign(leaf) && !list_member_oid(query->unshipped, leaf))
            make_shippable(branch);
    }
    return tree;
}
