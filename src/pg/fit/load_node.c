/*
 * load_node.c: runs "ringkm load" in the leader and in the workers.
 *
 * A worker waits for its leader only while it has a row in hand, as it does when Gather's queue is
 * full, so no parallel node below can be waiting for it in turn. The exception is a fit that may
 * need the rows in order, which is planned only over a sequential scan.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#endif
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/fit/aggregate.h"
#include "pg/fit/exchange.h"
#include "pg/fit/load_node.h"

/* Each takes 1 MB of shared memory, which must fit the allowance beyond ringkm.memory_limit. */
#define MOST_WORKERS 24

typedef struct LoadState {
    CustomScanState base;
    int flags;
    ExprState *arguments[AGGREGATE_WEIGHT + 1]; /* NULL for those that the call lacks */
    Exchange *exchange;                         /* NULL if the plan runs without parallelism */
    const ParallelContext *parallel;            /* likewise, and in a worker */
    Feed *feed;                                 /* the leader's, once it has one */
    bool passes_rows;                           /* all that are left go up */
    int64 workers_rows;
} LoadState;

static TupleTableSlot *next_row(LoadState *state)
{
    return ExecProcNode(outerPlanState(state));
}

static inline NullableDatum evaluate(LoadState *state, int position)
{
    NullableDatum result = {.isnull = true};

    if (state->arguments[position] != NULL)
        result.value = ExecEvalExpr(state->arguments[position], state->base.ss.ps.ps_ExprContext,
                                    &result.isnull);
    return result;
}

static bool is_weighted(const LoadState *state)
{
    return state->arguments[AGGREGATE_WEIGHT] != NULL;
}

static inline void add_row(LoadState *state, Feed *feed, TupleTableSlot *row)
{
    ExprContext *context = state->base.ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

    context->ecxt_scantuple = row;

    NullableDatum vector = evaluate(state, AGGREGATE_VECTOR);
    NullableDatum weight = evaluate(state, AGGREGATE_WEIGHT);

    if (state->flags & LOAD_CHECKS_ARGUMENTS)
        request_check_constant(feed->request, evaluate(state, AGGREGATE_SUBJECT),
                               evaluate(state, AGGREGATE_OPTIONS));
    feed_add(feed, vector, is_weighted(state) ? &weight : NULL);
    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
}

static int launched_workers(const LoadState *state)
{
    return state->parallel != NULL ? state->parallel->nworkers_launched : 0;
}

static bool needs_order(const Request *request)
{
    return request->task != TASK_APPLY && request->task != TASK_REFINE &&
           request->options.how.row_order == RK_ORDER_INPUT;
}

static void load_in_leader(LoadState *state)
{
    Receiver *receiver = NULL;

    if (launched_workers(state) > 0 && !needs_order(state->feed->request))
        receiver = exchange_open(state->exchange, launched_workers(state), state->feed);
    else if (state->exchange != NULL)
        exchange_close(state->exchange);

    for (TupleTableSlot *row; row = next_row(state), !TupIsNull(row);) {
        add_row(state, state->feed, row);
        if (receiver != NULL)
            exchange_receive(receiver);
    }
    if (receiver != NULL)
        state->workers_rows += exchange_finish(receiver);
}

static TupleTableSlot *run_leader(LoadState *state)
{
    /* A store that was made here, below the Gather, would get only a share of the memory. */
    if (state->feed != NULL && state->feed->store != NULL) {
        load_in_leader(state);
        return NULL;
    }

    TupleTableSlot *row = next_row(state);

    if (TupIsNull(row) && state->exchange != NULL)
        exchange_close(state->exchange);
    return row;
}

static TupleTableSlot *run_worker(LoadState *state)
{
    if ((state->flags & LOAD_MAY_NEED_ORDER) && !exchange_await(state->exchange))
        return NULL;

    TupleTableSlot *row = next_row(state);

    if (TupIsNull(row) || state->passes_rows)
        return row;

    Reader *reader = palloc(sizeof(Reader));

    reader_init(reader, exprType((Node *)state->arguments[AGGREGATE_VECTOR]->expr));

    Sender *sender = exchange_join(state->exchange, reader);

    if (sender == NULL) {
        state->passes_rows = true;
        return row;
    }
    for (Feed *feed = exchange_feed(sender); !TupIsNull(row); row = next_row(state))
        add_row(state, feed, row);
    exchange_leave(sender);
    return NULL;
}

static TupleTableSlot *run(CustomScanState *node)
{
    LoadState *state = (LoadState *)node;
    TupleTableSlot *row = IsParallelWorker() ? run_worker(state) : run_leader(state);

    if (TupIsNull(row))
        return NULL;
    Assert(node->ss.ps.ps_ProjInfo == NULL);
    return ExecCopySlot(node->ss.ss_ScanTupleSlot, row);
}

static void begin(CustomScanState *node, EState *executor, int flags)
{
    LoadState *state = (LoadState *)node;
    const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);

    Assert(list_length(plan->custom_exprs) <= lengthof(state->arguments));
    outerPlanState(node) = ExecInitNode(outerPlan(plan), executor, flags);
    state->flags = intVal(linitial(plan->custom_private));

    /* Without a parent, an expression reads any kind of slot: here the child's, as it comes. */
    for (int i = 0; i < list_length(plan->custom_exprs); i++)
        state->arguments[i] = ExecInitExpr(list_nth(plan->custom_exprs, i), NULL);
}

static void end(CustomScanState *node)
{
    ExecEndNode(outerPlanState(node));
}

/* Only in the leader, since workers start anew for each scan. */
static void rescan(CustomScanState *node)
{
    ((LoadState *)node)->feed = NULL;
    if (outerPlanState(node)->chgParam == NULL)
        ExecReScan(outerPlanState(node));
}

static Size estimate_dsm(CustomScanState *node, ParallelContext *parallel)
{
    return exchange_size(parallel->nworkers);
}

static void initialize_dsm(CustomScanState *node, ParallelContext *parallel, void *shared)
{
    LoadState *state = (LoadState *)node;

    state->parallel = parallel;
    state->exchange = shared;
    exchange_init(shared, parallel->nworkers);
}

static void initialize_worker(CustomScanState *node, shm_toc *contents, void *shared)
{
    ((LoadState *)node)->exchange = shared;
}

static void shut_down(CustomScanState *node)
{
    LoadState *state = (LoadState *)node;

    state->parallel = NULL;
    state->exchange = NULL;
}

static void explain(CustomScanState *node, List *ancestors, ExplainState *output)
{
    if (output->analyze)
        ExplainPropertyInteger("Rows Packed by Workers", NULL, ((LoadState *)node)->workers_rows,
                               output);
}

static const CustomExecMethods exec_methods = {.CustomName = "ringkm load",
                                               .BeginCustomScan = begin,
                                               .ExecCustomScan = run,
                                               .EndCustomScan = end,
                                               .ReScanCustomScan = rescan,
                                               .EstimateDSMCustomScan = estimate_dsm,
                                               .InitializeDSMCustomScan = initialize_dsm,
                                               .ReInitializeDSMCustomScan = initialize_dsm,
                                               .InitializeWorkerCustomScan = initialize_worker,
                                               .ShutdownCustomScan = shut_down,
                                               .ExplainCustomScan = explain};

static Node *create_state(CustomScan *plan)
{
    CustomScanState *node = (CustomScanState *)newNode(sizeof(LoadState), T_CustomScanState);

    node->methods = &exec_methods;
    return (Node *)node;
}

const CustomScanMethods load_node_methods = {"ringkm load", create_state};

void load_node_register(void)
{
    RegisterCustomScanMethods(&load_node_methods);
}

bool is_load_node(const PlanState *node)
{
    return IsA(node, CustomScanState) && ((const CustomScanState *)node)->methods == &exec_methods;
}

int load_most_workers(int max_threads)
{
    /* A leader that stays out of the node could not take their rows. */
    return parallel_leader_participation ? Min(max_threads * 3 / 4, MOST_WORKERS) : 0;
}

void load_node_attach(AggState *aggregate, Feed *feed)
{
    PlanState *gather = outerPlanState(aggregate);

    if (!IsA(gather, GatherState) || !is_load_node(outerPlanState(gather)))
        return;

    LoadState *state = (LoadState *)outerPlanState(gather);

    Assert(state->feed == NULL);
    state->feed = feed;
    feed->unnumbered = launched_workers(state) > 0 && !needs_order(feed->request);
}
