/*
 * feed.h: the one way from datums into a store, for aggregates, window functions and queries.
 */
#ifndef RINGKM_PG_FEED_H
#define RINGKM_PG_FEED_H

#include "core/store/chunk.h"
#include "pg/fit/request.h"
#include "pg/job.h"
#include "pg/observe/progress.h"
#include "pg/vector/bad_rows.h"

#pragma GCC visibility push(hidden)

typedef struct Feed {
    const Request *request;
    Reader *reader;
    RowRules rules;    /* its number counts the rows that were offered, unless unnumbered */
    bool unnumbered;   /* several processes read the rows, so a number would name none */
    RkStore *store;    /* NULL until a row needs it */
    RkChunkSink *sink; /* in a parallel worker: where the store puts its rows */
    int64 skipped;
    bool met_no_direction;
    MemoryContext memory;
    Progress *progress; /* NULL for TASK_APPLY, which is no fit */
    Job job;            /* holds the store, and whatever is made from it */
} Feed;

/* The feed lies in memory, and stays there until that is reset. It is watched by itself. */
void feed_init(Feed *feed, const Request *request, Reader *reader, MemoryContext memory);

/* What an aggregate or a window function keeps for the feeds of all its groups. */
typedef struct FeedSite {
    CallSite *call;
    Progress *progress;
} FeedSite;

/* The arguments are those of call_site_create. The memory is the whole query's. */
FeedSite feed_site_create(Task task, List *expressions, MemoryContext query_memory);

/* As feed_init, for a feed that is watched together with all the others of its query. */
void feed_init_group(Feed *feed, const FeedSite *site, Arguments arguments, MemoryContext memory);

/* For a parallel worker, whose rows go to the sink. Nobody watches it. */
void feed_init_worker(Feed *feed, const Request *request, Reader *reader, RkChunkSink *sink);

/*
 * True if the row went into the store, and false if it was left out. weight is NULL for all rows
 * or for none. May leave garbage in the current memory context.
 */
bool feed_add(Feed *feed, NullableDatum vector, const NullableDatum *weight);

static inline int64 feed_rows(const Feed *feed)
{
    return feed->store != NULL ? rk_store_rows(feed->store) : 0;
}

/* Gives the notices about rows that were left out. */
void feed_report(const Feed *feed);

/* Frees the store and all that was made from it. Further rows would start a new one. */
void feed_release(Feed *feed);

#pragma GCC visibility pop

#endif
