/*
 * load_plan.c: plans the parallel reading of a fit's rows, where that pays.
 *
 * The aggregates have no combine function, and are parallel restricted. PostgreSQL would choose
 * partial aggregation by the size of the heap, which says little of arrays in a TOAST table, and
 * would use it for many small groups too. And other extensions could send a partial state to
 * another server, or run a whole fit in a worker, with a share of the threads.
 */
#include "postgres.h"

#include <math.h>

#include "access/detoast.h"
#include "access/table.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "pg/fit/aggregate.h"
#include "pg/fit/load_node.h"
#include "pg/host.h"
#include "pg/options/options_table.h"

/* Packing a row takes about as long as scanning it, and a TOAST page twice as long as another. */
#define PACKING_COST cpu_tuple_cost
#define TOAST_PAGE_COST (2 * seq_page_cost)

/* A process repays its start if it has this much to do: about 8 ms, under the default costs. */
#define COST_PER_PROCESS (4 * parallel_setup_cost)

/* The size that the planner gives a tiny table that has never been analyzed. */
#define UNANALYZED_PAGES 10

/* The one aggregate of a query. */
typedef struct Call {
    Task task;
    List *arguments;
    int flags; /* for the node */
    int workers;
} Call;

static create_upper_paths_hook_type next_hook;

/* The call */

static const Aggref *only_aggregate(const PlannerInfo *root)
{
    if (list_length(root->agginfos) != 1)
        return NULL;

    const AggInfo *info = linitial(root->agginfos);

#if PG_VERSION_NUM >= 160000
    return linitial_node(Aggref, info->aggrefs);
#else
    return info->representative_aggref;
#endif
}

/* Only constant options can rule it out, and an extension that names no order has its model's. */
static bool may_need_order(const Call *call)
{
    if (call->task != TASK_INCREMENTAL && call->task != TASK_EXTEND)
        return false;
    if (list_length(call->arguments) <= AGGREGATE_OPTIONS)
        return call->task == TASK_EXTEND;

    const Const *options = list_nth(call->arguments, AGGREGATE_OPTIONS);

    if (!IsA(options, Const))
        return true;

    GivenOptions given =
        options_from_jsonb(options->constisnull ? NULL : DatumGetJsonbP(options->constvalue));

    if (given.set & OPTION_BIT(OPTION_ROW_ORDER))
        return given.values.how.row_order == RK_ORDER_INPUT;
    return call->task == TASK_EXTEND;
}

/* Workers get the subject and options from the leader's request, which leaves out the centers. */
static List *arguments_for_node(const Call *call)
{
    List *arguments = copyObjectImpl(call->arguments);

    for (int i = AGGREGATE_SUBJECT; i < Min(list_length(arguments), AGGREGATE_WEIGHT); i++)
        if (!(call->flags & LOAD_CHECKS_ARGUMENTS))
            lfirst(list_nth_cell(arguments, i)) = makeBoolConst(false, true);
    return arguments;
}

/* False unless the query has one group, and one aggregate that takes its rows as they come. */
static bool find_call(PlannerInfo *root, Call *call)
{
    const Aggref *aggregate = only_aggregate(root);

    if (aggregate == NULL || root->parse->groupClause != NIL || root->parse->groupingSets != NIL ||
        aggregate->aggorder != NIL || aggregate->aggdistinct != NIL ||
        aggregate->aggfilter != NULL || !aggregate_task(aggregate->aggfnoid, &call->task))
        return false;
    call->arguments = get_tlist_exprs(aggregate->args, false);
    call->flags = arguments_may_vary(call->arguments) ? LOAD_CHECKS_ARGUMENTS : 0;

    Node *evaluated = (Node *)arguments_for_node(call);

    return is_parallel_safe(root, evaluated) && !contain_subplans(evaluated);
}

/* The work */

static double toast_pages(Oid table)
{
    Relation relation = table_open(table, NoLock);
    Oid toast = relation->rd_rel->reltoastrelid;
    double pages = 0;

    table_close(relation, NoLock);
    if (OidIsValid(toast)) {
        relation = table_open(toast, AccessShareLock);
        pages = RelationGetNumberOfBlocks(relation);
        table_close(relation, AccessShareLock);
    }
    return pages;
}

/*
 * Statistics give a value in the TOAST table the width of its pointer, so a column that is only a
 * little wider than that has few there. The width is 0 if it is not known.
 */
static bool may_be_toasted(PlannerInfo *root, const Var *column)
{
    const RangeTblEntry *entry = root->simple_rte_array[column->varno];
    int32 width =
        entry->rtekind == RTE_RELATION ? get_attavgwidth(entry->relid, column->varattno) : 0;

    return get_typlen(column->vartype) == -1 &&
           (width <= (int32)TOAST_POINTER_SIZE || width >= BLCKSZ / 32);
}

/* Of the rows that pass each table's conditions, in the tables and partitions of the vector. */
static double toast_pages_to_read(PlannerInfo *root, Node *vector)
{
    Relids tables = NULL;
    double pages = 0;
    ListCell *cell;

    foreach(cell, pull_var_clause(vector, PVC_RECURSE_PLACEHOLDERS))
    {
        if (may_be_toasted(root, lfirst(cell)))
            tables = bms_add_member(tables, lfirst_node(Var, cell)->varno);
    }
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        const RelOptInfo *table = root->simple_rel_array[i];

        if (table != NULL && table->rtekind == RTE_RELATION && !root->simple_rte_array[i]->inh &&
            (bms_is_member(i, tables) || bms_overlap(table->top_parent_relids, tables)))
            pages += toast_pages(root->simple_rte_array[i]->relid) *
                     fmin(table->rows / fmax(table->tuples, 1), 1);
    }
    return pages;
}

/* What the aggregate spends on its rows. The planner knows only a part of it. */
static Cost loading_cost(PlannerInfo *root, const Call *call, double rows, double toast)
{
    QualCost arguments;

    cost_qual_eval(&arguments, arguments_for_node(call), root);
    return rows * (arguments.per_tuple + PACKING_COST) + toast * TOAST_PAGE_COST;
}

/* The paths */

static bool is_sequential_scan(const Path *path)
{
    if (IsA(path, ProjectionPath))
        return is_sequential_scan(((const ProjectionPath *)path)->subpath);
    if (IsA(path, GatherPath))
        return is_sequential_scan(((const GatherPath *)path)->subpath);
    return path->pathtype == T_SeqScan;
}

static int choose_workers(const RelOptInfo *input, Cost work)
{
    int most = Min(max_parallel_workers_per_gather, load_most_workers(host_whole_max_threads()));
    double repaid = COST_PER_PROCESS > 0 ? floor(work / COST_PER_PROCESS) - 1 : most;

    if (input->reloptkind == RELOPT_BASEREL && input->rel_parallel_workers >= 0)
        return Min(input->rel_parallel_workers, most);
    return (int)fmin(repaid, most);
}

/* NULL if there is none. The planner has made none for a small heap, whatever lies in TOAST. */
static Path *partial_input(PlannerInfo *root, RelOptInfo *input, int workers, double toast)
{
    if (input->reloptkind == RELOPT_BASEREL && is_sequential_scan(input->cheapest_total_path) &&
        input->pages + toast >= min_parallel_table_scan_size)
        return create_seqscan_path(root, input, NULL, workers);
    return input->partial_pathlist != NIL ? linitial(input->partial_pathlist) : NULL;
}

static Plan *create_plan(PlannerInfo *root, RelOptInfo *relation, CustomPath *path, List *targets,
                         List *clauses, List *children)
{
    CustomScan *plan = makeNode(CustomScan);

    outerPlan(plan) = linitial(children);
    plan->scan.plan.targetlist = targets;
    plan->custom_scan_tlist = copyObjectImpl(outerPlan(plan)->targetlist);
    plan->custom_exprs = linitial(path->custom_private);
    plan->custom_private = list_make1(lsecond(path->custom_private));
    plan->methods = &load_node_methods;
    return &plan->scan.plan;
}

static Path *load_path(RelOptInfo *output, const Call *call, Path *input)
{
    static const CustomPathMethods methods = {"ringkm load", create_plan};
    CustomPath *path = makeNode(CustomPath);

    path->path = (Path){.type = T_CustomPath,
                        .pathtype = T_CustomScan,
                        .parent = output,
                        .pathtarget = input->pathtarget,
                        .parallel_aware = true,
                        .parallel_safe = true,
                        .parallel_workers = call->workers,
                        .rows = 1,
                        .startup_cost = input->total_cost,
                        .total_cost = input->total_cost};
    path->custom_paths = list_make1(input);
    path->custom_private = list_make2(arguments_for_node(call), makeInteger(call->flags));
    path->methods = &methods;
    return &path->path;
}

/* A partial path for the rows, or NULL if reading them in parallel would not pay. */
static Path *plan_scan(PlannerInfo *root, RelOptInfo *input, Call *call)
{
    const Path *serial = input->cheapest_total_path;
    double toast = toast_pages_to_read(root, linitial(call->arguments));
    Cost loading = loading_cost(root, call, serial->rows, toast);
    int workers = choose_workers(input, serial->total_cost + loading);
    Path *partial = workers > 0 ? partial_input(root, input, workers, toast) : NULL;

    if (partial == NULL)
        return NULL;
    if (may_need_order(call)) {
        if (!is_sequential_scan(partial) || !is_sequential_scan(serial))
            return NULL;
        call->flags |= LOAD_MAY_NEED_ORDER;
    }

    /* The planner may have counted on more workers than the node can have. */
    double shortage = fmax((partial->parallel_workers + 1.0) / (workers + 1), 1);
    Cost parallel = parallel_setup_cost + partial->total_cost * shortage + loading / (workers + 1);

    call->workers = workers;
    return parallel < serial->total_cost + loading ? partial : NULL;
}

/* For FROM t, fit: the vector's table, if its only join is with all rows of one tiny table. */
static RelOptInfo *table_beside_model(PlannerInfo *root, const RelOptInfo *input, const Call *call,
                                      RelOptInfo **models)
{
    int table_index, models_index;

    if (!IS_JOIN_REL(input) || root->join_info_list != NIL || root->hasLateralRTEs ||
        root->placeholder_list != NIL || root->hasPseudoConstantQuals ||
        !bms_get_singleton_member(pull_varnos(root, linitial(call->arguments)), &table_index) ||
        !bms_get_singleton_member(bms_del_member(bms_copy(input->relids), table_index),
                                  &models_index))
        return NULL;

    RelOptInfo *table = find_base_rel(root, table_index);

    *models = find_base_rel(root, models_index);
    if (table->joininfo != NIL || table->has_eclass_joins || (*models)->rtekind != RTE_RELATION ||
        root->simple_rte_array[models_index]->inh || (*models)->pages > UNANALYZED_PAGES ||
        !(*models)->cheapest_total_path->parallel_safe)
        return NULL;
    return table;
}

/*
 * Before PostgreSQL 18, the planner's own partial join scans the table of models again for each
 * row. And until that table is analyzed, it takes the join for a thousand times its size.
 */
static Path *plan_input(PlannerInfo *root, RelOptInfo *input, Call *call)
{
    RelOptInfo *models = NULL;
    RelOptInfo *table = table_beside_model(root, input, call, &models);
    Path *outer = plan_scan(root, table != NULL ? table : input, call);

    if (table == NULL || outer == NULL)
        return outer;

    Path *inner = (Path *)create_material_path(models, models->cheapest_total_path);
    JoinPathExtraData extra = {};
    JoinCostWorkspace costs;

    initial_cost_nestloop(root, &costs, JOIN_INNER, outer, inner, &extra);
    return (Path *)create_nestloop_path(root, input, JOIN_INNER, &costs, &extra, outer, inner, NIL,
                                        NIL, NULL);
}

/*
 * The other paths' costs leave out most of the loading, so add_path cannot judge. This one leaves
 * it out too, or it would set off JIT compilation in every worker.
 */
static void plan_load(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output, Call *call,
                      List *having)
{
    Path *partial = plan_input(root, input, call);

    if (partial == NULL)
        return;

    double rows = 1;
    Path *gather = (Path *)create_gather_path(root, output, load_path(output, call, partial),
                                              partial->pathtarget, NULL, &rows);
    AggClauseCosts costs = {};

    get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
    output->pathlist =
        list_make1(create_agg_path(root, output, gather, output->reltarget, AGG_PLAIN,
                                   AGGSPLIT_SIMPLE, NIL, having, &costs, 1));
}

static void add_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                      RelOptInfo *output, void *extra)
{
    Call call;

    if (next_hook != NULL)
        next_hook(root, stage, input, output, extra);
    if (stage == UPPERREL_GROUP_AGG && output->reloptkind == RELOPT_UPPER_REL &&
        input->consider_parallel && find_call(root, &call))
        plan_load(root, input, output, &call, (List *)((GroupPathExtraData *)extra)->havingQual);
}

/*
 * The planner calls this for the cost of a final function, before it makes the aggregate's paths.
 * That loads the library, so the hook is there in time for a connection's first statement too.
 */
PG_FUNCTION_INFO_V1(ringkm_fit_support);
Datum ringkm_fit_support(PG_FUNCTION_ARGS)
{
    static bool installed;

    if (!installed) {
        next_hook = create_upper_paths_hook;
        create_upper_paths_hook = add_paths;
        installed = true;
    }
    PG_RETURN_POINTER(NULL);
}
