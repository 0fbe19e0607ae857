/*
 * shape.c: runs the core's pictures of a model, and makes sure that their threads and memory go.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "pg/host.h"
#include "pg/job.h"
#include "pg/picture/shape.h"

/* A job lives in a context of its own, so that a call leaves only its result behind. */
static Job *begin_picture(void)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm picture", ALLOCSET_DEFAULT_SIZES);
    Job *job = MemoryContextAllocZero(memory, sizeof(Job));

    job_begin(job, &fit_host, memory);
    return job;
}

static void end_picture(Job *job)
{
    MemoryContextDelete(GetMemoryChunkContext(job));
}

static RkSelection select_from(const RkModel *model, int64 min_size)
{
    return rk_select(model, min_size, palloc(sizeof(int32) * model->cluster_count));
}

RkSelection shape_select(const Model *model, FunctionCallInfo fcinfo, int min_size_argument)
{
    int64 min_size = PG_ARGISNULL(min_size_argument) ? rk_default_min_size(&model->core)
                                                     : PG_GETARG_INT64(min_size_argument);

    if (min_size < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("min_size must not be negative, but is %lld", (long long)min_size));
    return select_from(&model->core, min_size);
}

/* The clusters of the anchor's own map, which is what its user has seen. */
static RkSelection select_anchor(const RkSelection *selection, const Model *anchor)
{
    const RkModel *model = selection->model;
    Options options = {.core = model->options};

    if (anchor->core.dims != model->dims)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the anchor has %d dimensions, but the model has %d", anchor->core.dims,
                       model->dims));
    if (anchor->core.options.metric != model->options.metric)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the anchor has metric \"%s\", but the model has \"%s\"",
                       options_metric_name(&anchor->options), options_metric_name(&options)));
    return select_from(&anchor->core, selection->min_size == rk_default_min_size(model)
                                          ? rk_default_min_size(&anchor->core)
                                          : selection->min_size);
}

RkPoint *shape_layout(const RkSelection *selection, const Model *anchor)
{
    RkSelection anchored = anchor ? select_anchor(selection, anchor) : (RkSelection){};
    RkPoint *points = palloc(sizeof(RkPoint) * selection->count);
    Job *job = begin_picture();

    JOB_RUN(job, rk_layout(job->arena, selection, anchor ? &anchored : NULL, points));
    end_picture(job);
    return points;
}

RkMerge *shape_tree(const RkSelection *selection, RkLinkage linkage)
{
    RkMerge *merges = palloc(sizeof(RkMerge) * selection->count);
    Job *job = begin_picture();

    JOB_RUN(job, rk_tree(job->arena, selection, linkage, merges));
    end_picture(job);
    return merges;
}

int32 *shape_cut(const RkSelection *selection, const RkMerge *merges, int groups)
{
    int32 *group_ids = palloc(sizeof(int32) * selection->count);
    Job *job = begin_picture();

    rk_cut(job->arena, selection, merges, groups, group_ids);
    end_picture(job);
    return group_ids;
}
