/*
 * shard_plan.c: plans the query of a pass, and finds out what of it the shards will run.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "optimizer/paths.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"

#include "pg/shard/shard_query.h"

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
 * The request stays a parameter, since postgres_fdw quotes constants in its errors and parallel
 * workers get them as text. But Citus cannot explain a query with one, which auto_explain asks for.
 */
static ParamListInfo bind_request(const ShardQuery *query, Query *tree, Datum request)
{
    if (query->leaves == NIL && OidIsValid(get_extension_oid("citus", true))) {
        lsecond(shard_row_call(tree)->args) =
            makeConst(query->partial_type, -1, InvalidOid, -1, request, false, false);
        return NULL;
    }

    ParamListInfo parameters = makeParamList(1);

    parameters->params[0] = (ParamExternData){.value = request, .ptype = query->partial_type};
    return parameters;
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
PlannedStmt *shard_query_plan(ShardQuery *query, Datum request, ParamListInfo *parameters)
{
    PlannedStmt *plan;
    int known;

    do {
        Query *tree = shard_query_tree(query);

        known = list_length(query->unshipped);
        *parameters = bind_request(query, tree, request);
        plan = plan_once(query, tree, *parameters);
        query->shipped = query->synchronous = 0;
        find_foreign_scans(query, plan, plan->planTree);
    } while (list_length(query->unshipped) > known);
    return plan;
}
