/*
 * window.c: ringkm_label and ringkm_incremental_label.
 *
 * Each fits a partition at its first row, and then hands out the labels.
 */
#include "postgres.h"

#include "nodes/primnodes.h"
#include "utils/memutils.h"
#include "windowapi.h"

#include "pg/fit/fit.h"

enum { VECTOR_ARGUMENT, SUBJECT_ARGUMENT, OPTIONS_ARGUMENT };

typedef struct WindowSite {
    FeedSite feeds;
    MemoryContext row_memory; /* the executor resets its own only between output rows */
} WindowSite;

typedef struct Partition {
    Feed feed;
    int64 row_count;  /* 0 until the partition is fitted */
    RkLabels *labels; /* NULL if no row was kept */
    int64 next_label; /* rows are asked for in order */
    int64 first_kept; /* position of the first row that was */
    uint8 *left_out;  /* a bit for each position; NULL if all rows from first_kept on were kept */
} Partition;

static WindowSite *window_site(FmgrInfo *function, Task task)
{
    if (function->fn_extra == NULL) {
        WindowSite *site = MemoryContextAlloc(function->fn_mcxt, sizeof(WindowSite));

        site->feeds = feed_site_create(task, castNode(WindowFunc, function->fn_expr)->args,
                                       function->fn_mcxt);
        site->row_memory =
            AllocSetContextCreate(function->fn_mcxt, "ringkm row", ALLOCSET_DEFAULT_SIZES);
        function->fn_extra = site;
    }
    return function->fn_extra;
}

/* The value lasts until the next is fetched. */
static NullableDatum fetch(FunctionCallInfo fcinfo, int argument, int64 position)
{
    NullableDatum fetched;

    fetched.value = WinGetFuncArgInPartition(PG_WINDOW_OBJECT(), argument, (int)position,
                                             WINDOW_SEEK_HEAD, false, &fetched.isnull, NULL);
    return fetched;
}

static Arguments fetch_arguments(FunctionCallInfo fcinfo, int64 position)
{
    /* The subject is passed by value, and so outlasts the second fetch. */
    Arguments arguments = {fetch(fcinfo, SUBJECT_ARGUMENT, position), .options.isnull = true};

    if (PG_NARGS() > OPTIONS_ARGUMENT)
        arguments.options = fetch(fcinfo, OPTIONS_ARGUMENT, position);
    return arguments;
}

/* The bits count against the memory limit, in an arena that the first kept row brings. */
static void leave_out(Partition *partition, int64 position)
{
    if (feed_rows(&partition->feed) == 0) {
        partition->first_kept = position + 1;
        return;
    }
    if (partition->left_out == NULL)
        partition->left_out =
            RK_NEW_ZERO(partition->feed.job.arena, uint8, partition->row_count / 8 + 1);
    partition->left_out[position / 8] |= 1 << (position % 8);
}

static bool was_kept(const Partition *partition, int64 position)
{
    return position >= partition->first_kept &&
           (partition->left_out == NULL ||
            (partition->left_out[position / 8] & (1 << (position % 8))) == 0);
}

static void fit_partition(FunctionCallInfo fcinfo, Task task, Partition *partition)
{
    const WindowSite *site = window_site(fcinfo->flinfo, task);
    MemoryContext memory = GetMemoryChunkContext(partition);
    Feed *feed = &partition->feed;

    partition->row_count = WinGetPartitionRowCount(PG_WINDOW_OBJECT());
    if (partition->row_count > RK_MAX_ROWS)
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("a partition of %lld rows is too large to fit", (long long)partition->row_count),
            errdetail("The most is %d.", RK_MAX_ROWS));

    feed_init_group(feed, &site->feeds, fetch_arguments(fcinfo, 0), memory);

    MemoryContext caller = MemoryContextSwitchTo(site->row_memory);

    for (int64 position = 0; position < partition->row_count; position++) {
        if (site->feeds.call->may_vary && position > 0) {
            Arguments arguments = fetch_arguments(fcinfo, position);

            request_check_constant(feed->request, arguments.subject, arguments.options);
        }
        if (!feed_add(feed, fetch(fcinfo, VECTOR_ARGUMENT, position), NULL))
            leave_out(partition, position);
        MemoryContextReset(site->row_memory);
    }
    MemoryContextSwitchTo(caller);

    partition->labels = fit_labels(feed);
}

static Datum label_row(FunctionCallInfo fcinfo, Task task)
{
    Partition *partition = WinGetPartitionLocalMemory(PG_WINDOW_OBJECT(), sizeof(Partition));
    int64 position = WinGetCurrentPosition(PG_WINDOW_OBJECT());
    int32 cluster = 0;

    if (partition->row_count == 0)
        fit_partition(fcinfo, task, partition);
    if (was_kept(partition, position))
        cluster = rk_labels_get(partition->labels, partition->next_label++).cluster;
    if (position == partition->row_count - 1)
        feed_release(&partition->feed);

    if (cluster == 0)
        PG_RETURN_NULL();
    PG_RETURN_INT32(cluster);
}

PG_FUNCTION_INFO_V1(ringkm_label);
Datum ringkm_label(PG_FUNCTION_ARGS)
{
    return label_row(fcinfo, TASK_CLUSTER);
}

PG_FUNCTION_INFO_V1(ringkm_incremental_label);
Datum ringkm_incremental_label(PG_FUNCTION_ARGS)
{
    return label_row(fcinfo, TASK_INCREMENTAL);
}
