/*
 * feed.c: reading each row, and keeping it, leaving it out or refusing it.
 */
#include "postgres.h"

#include "pg/feed.h"
#include "pg/host.h"
#include "pg/notice.h"

void feed_init(Feed *feed, const Request *request, Reader *reader, MemoryContext memory)
{
    *feed = (Feed){.request = request, .reader = reader, .memory = memory};
    feed->rules =
        (RowRules){.options = &request->options.core,
                   .dims = request->model.core.dims,
                   .dims_from_model = request->stored_model != NULL,
                   .source = request->task == TASK_APPLY ? OPTIONS_OF_MODEL : OPTIONS_OF_CALL};
}

static void create_store(Feed *feed, bool weighted)
{
    options_check_dims(&feed->request->options, feed->rules.dims);
    job_begin(&feed->job, &fit_host, feed->memory);
    feed->store = rk_store_create(feed->job.arena, feed->rules.options, feed->rules.dims, weighted);
}

static inline bool keep_row(Feed *feed, Datum datum, const NullableDatum *weight)
{
    RkVector vector = read_row(&feed->rules, feed->reader, datum);

    if (unlikely(vector.values == NULL))
        return false;
    if (weight != NULL && unlikely(!weight_is_valid(*weight))) {
        reject_weight(&feed->rules, *weight);
        return false;
    }
    if (unlikely(feed->store == NULL))
        create_store(feed, weight != NULL);

    RkVerdict verdict =
        rk_store_add(feed->store, vector, weight != NULL ? DatumGetFloat8(weight->value) : 1);

    if (likely(verdict.status == RK_ROW_USABLE))
        return true;
    reject_values(&feed->rules, vector, verdict);
    feed->met_no_direction |= verdict.status == RK_ROW_NO_DIRECTION;
    return false;
}

bool feed_add(Feed *feed, NullableDatum vector, const NullableDatum *weight)
{
    feed->rules.number++;
    if (unlikely(request_is_void(feed->request)))
        return false;
    if (!vector.isnull && keep_row(feed, vector.value, weight))
        return true;
    feed->skipped++;
    return false;
}

void feed_report(const Feed *feed)
{
    if (feed->met_no_direction && notice_is_due(NOTICE_NO_DIRECTION))
        ereport(NOTICE, errmsg("rows with no direction were left out"),
                errdetail("The metric %s cannot place a row whose elements are all %s.",
                          options_metric_name(&feed->request->options),
                          feed->rules.options->metric == RK_PEARSON ? "equal" : "zero"));
}

void feed_release(Feed *feed)
{
    job_end(&feed->job);
    feed->store = NULL;
}
