/*
 * feed.c: reading each row, and keeping it, leaving it out or refusing it.
 */
#include "postgres.h"

#include "pg/fit/feed.h"
#include "pg/host.h"
#include "pg/notice.h"

static Progress *progress_for(Task task, MemoryContext query_memory)
{
    return task != TASK_APPLY ? progress_create(query_memory) : NULL;
}

static void start(Feed *feed, const Request *request, Reader *reader, Progress *progress,
                  MemoryContext memory)
{
    *feed = (Feed){.request = request, .reader = reader, .memory = memory, .progress = progress};
    feed->rules =
        (RowRules){.options = &request->options.core,
                   .dims = request->model.core.dims,
                   .dims_from_model = request_has_model(request),
                   .names = {&request->options.dim_names, &request->model.options.dim_names},
                   .source = request->task == TASK_APPLY ? OPTIONS_OF_MODEL : OPTIONS_OF_CALL};
}

void feed_init(Feed *feed, const Request *request, Reader *reader, MemoryContext memory)
{
    start(feed, request, reader, progress_for(request->task, memory), memory);
}

FeedSite feed_site_create(Task task, List *expressions, MemoryContext query_memory)
{
    return (FeedSite){call_site_create(task, expressions, query_memory),
                      progress_for(task, query_memory)};
}

void feed_init_group(Feed *feed, const FeedSite *site, Arguments arguments, MemoryContext memory)
{
    start(feed, call_site_request(site->call, arguments, memory), &site->call->reader,
          site->progress, memory);
    if (site->progress != NULL)
        progress_open_group(site->progress);
}

void feed_init_worker(Feed *feed, const Request *request, Reader *reader, RkChunkSink *sink)
{
    start(feed, request, reader, NULL, CurrentMemoryContext);
    feed->unnumbered = true;
    feed->sink = sink;
}

static void create_store(Feed *feed, bool weighted)
{
    options_check_dims(&feed->request->options, feed->rules.dims);
    job_begin(&feed->job, &fit_host, feed->memory);
    feed->store = rk_store_create(feed->job.arena, feed->rules.options, feed->rules.dims, weighted);
    feed->store->sink = feed->sink;
}

static inline bool keep_row(Feed *feed, Datum datum, const NullableDatum *weight)
{
    /* This comes first, since a row that is skipped for its weight must not set the length. */
    if (weight != NULL && unlikely(!weight_is_valid(*weight))) {
        reject_weight(&feed->rules, *weight);
        return false;
    }

    RkVector vector = read_row(&feed->rules, feed->reader, datum);

    if (unlikely(vector.values == NULL))
        return false;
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
    feed->rules.number += !feed->unnumbered;
    if (unlikely(request_is_void(feed->request)))
        return false;
    if (vector.isnull || !keep_row(feed, vector.value, weight)) {
        feed->skipped++;
        return false;
    }
    if (feed->progress != NULL)
        progress_load_rows(feed->progress, &feed->request->options, 1);
    return true;
}

void feed_report(const Feed *feed)
{
    if (feed->met_no_direction)
        notice_no_direction(&feed->request->options);
    report_all_skipped(&feed->rules, feed_rows(feed), feed->skipped);
}

void feed_release(Feed *feed)
{
    job_end(&feed->job);
    feed->store = NULL;
}
