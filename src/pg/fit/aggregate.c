/*
 * aggregate.c: ringkm_cluster, ringkm_incremental, ringkm_refine, ringkm_extend and ringkm_score.
 *
 * Each collects a group's rows in a store, and does its work in the final function.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/execnodes.h"
#include "optimizer/tlist.h"
#include "utils/syscache.h"

#include "pg/fit/aggregate.h"
#include "pg/fit/fit.h"
#include "pg/fit/load_node.h"
#include "pg/results.h"

/* Of a transition function, which takes the state before the aggregate's own. */
enum {
    STATE_ARGUMENT,
    VECTOR_ARGUMENT = 1 + AGGREGATE_VECTOR,
    SUBJECT_ARGUMENT = 1 + AGGREGATE_SUBJECT,
    WEIGHT_ARGUMENT = 1 + AGGREGATE_WEIGHT
};

/* The result is kept, as a hash table that is scanned again has its groups finalized again. */
typedef struct GroupFit {
    Feed feed;
    bool finished;
    union {
        StoredModel *model;
        RkScore score;
    };
} GroupFit;

static pg_noinline GroupFit *start_group(FunctionCallInfo fcinfo, Task task)
{
    FmgrInfo *function = fcinfo->flinfo;
    MemoryContext memory;

    if (AggCheckCallContext(fcinfo, &memory) != AGG_CONTEXT_AGGREGATE)
        elog(ERROR, "ringkm's transition function called outside an aggregate");
    if (function->fn_extra == NULL) {
        FeedSite *site = MemoryContextAlloc(function->fn_mcxt, sizeof(FeedSite));

        *site = feed_site_create(task, get_tlist_exprs(AggGetAggref(fcinfo)->args, false),
                                 function->fn_mcxt);
        function->fn_extra = site;
    }

    GroupFit *group = MemoryContextAlloc(memory, sizeof(GroupFit));

    feed_init_group(&group->feed, function->fn_extra, arguments_at(fcinfo, SUBJECT_ARGUMENT),
                    memory);
    group->finished = false;
    load_node_attach(castNode(AggState, fcinfo->context), &group->feed);
    return group;
}

static inline Datum add_row(FunctionCallInfo fcinfo, Task task)
{
    GroupFit *group;

    if (unlikely(PG_ARGISNULL(STATE_ARGUMENT))) {
        group = start_group(fcinfo, task);
    } else {
        const FeedSite *site = fcinfo->flinfo->fn_extra;

        group = (GroupFit *)PG_GETARG_POINTER(STATE_ARGUMENT);
        if (site->call->may_vary) {
            Arguments arguments = arguments_at(fcinfo, SUBJECT_ARGUMENT);

            request_check_constant(group->feed.request, arguments.subject, arguments.options);
        }
    }

    feed_add(&group->feed, argument_at(fcinfo, VECTOR_ARGUMENT),
             PG_NARGS() > WEIGHT_ARGUMENT ? &fcinfo->args[WEIGHT_ARGUMENT] : NULL);
    PG_RETURN_POINTER(group);
}

PG_FUNCTION_INFO_V1(ringkm_cluster_add);
Datum ringkm_cluster_add(PG_FUNCTION_ARGS)
{
    return add_row(fcinfo, TASK_CLUSTER);
}

PG_FUNCTION_INFO_V1(ringkm_refine_add);
Datum ringkm_refine_add(PG_FUNCTION_ARGS)
{
    return add_row(fcinfo, TASK_REFINE);
}

PG_FUNCTION_INFO_V1(ringkm_incremental_add);
Datum ringkm_incremental_add(PG_FUNCTION_ARGS)
{
    return add_row(fcinfo, TASK_INCREMENTAL);
}

PG_FUNCTION_INFO_V1(ringkm_extend_add);
Datum ringkm_extend_add(PG_FUNCTION_ARGS)
{
    return add_row(fcinfo, TASK_EXTEND);
}

PG_FUNCTION_INFO_V1(ringkm_score_add);
Datum ringkm_score_add(PG_FUNCTION_ARGS)
{
    return add_row(fcinfo, TASK_APPLY);
}

bool aggregate_task(Oid aggregate, Task *task)
{
    static const PGFunction transitions[] = {[TASK_CLUSTER] = ringkm_cluster_add,
                                             [TASK_INCREMENTAL] = ringkm_incremental_add,
                                             [TASK_REFINE] = ringkm_refine_add,
                                             [TASK_EXTEND] = ringkm_extend_add,
                                             [TASK_APPLY] = ringkm_score_add};
    FmgrInfo transition;

    fmgr_info(GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtransfn, ObjectIdGetDatum(aggregate)),
              &transition);
    for (*task = 0; *task < lengthof(transitions); (*task)++)
        if (transition.fn_addr == transitions[*task])
            return true;
    return false;
}

static StoredModel *fit_and_pack(Feed *feed, MemoryContext memory)
{
    const RkModel *model = fit_model(feed);

    if (model == NULL)
        return feed->request->stored_model;

    MemoryContext caller = MemoryContextSwitchTo(memory);
    StoredModel *packed = model_pack(model, &feed->request->options);

    MemoryContextSwitchTo(caller);
    return packed;
}

PG_FUNCTION_INFO_V1(ringkm_fit_final);
Datum ringkm_fit_final(PG_FUNCTION_ARGS)
{
    GroupFit *group = (GroupFit *)PG_GETARG_POINTER(0);

    if (!group->finished) {
        /* The executor copies a result that lies elsewhere, and only hashing asks for it twice. */
        AggStrategy strategy = castNode(AggState, fcinfo->context)->aggstrategy;
        bool once = strategy == AGG_PLAIN || strategy == AGG_SORTED;

        group->model = fit_and_pack(&group->feed, once ? CurrentMemoryContext : group->feed.memory);
        group->finished = true;
        feed_release(&group->feed);
    }
    if (group->model == NULL)
        PG_RETURN_NULL();
    PG_RETURN_POINTER(group->model);
}

static Datum score_datum(FunctionCallInfo fcinfo, RkScore score)
{
    Datum values[] = {Int64GetDatum(score.rows),
                      Int64GetDatum(score.unassigned),
                      Float8GetDatum(score.cost),
                      Float8GetDatum(score.davies_bouldin),
                      Float8GetDatum(score.calinski_harabasz),
                      Float8GetDatum(score.silhouette)};
    bool nulls[lengthof(values)] = {[3] = !isfinite(score.davies_bouldin),
                                    [4] = !isfinite(score.calinski_harabasz),
                                    [5] = !isfinite(score.silhouette)};

    return result_row(fcinfo, values, nulls, lengthof(values));
}

PG_FUNCTION_INFO_V1(ringkm_score_final);
Datum ringkm_score_final(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(0))
        return score_datum(fcinfo, SCORE_OF_NO_ROWS);

    GroupFit *group = (GroupFit *)PG_GETARG_POINTER(0);

    if (request_is_void(group->feed.request))
        PG_RETURN_NULL();
    if (!group->finished) {
        group->score = fit_score(&group->feed);
        group->finished = true;
        feed_release(&group->feed);
    }
    return score_datum(fcinfo, group->score);
}
