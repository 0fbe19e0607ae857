/*
 * progress.h: the side of watching that a fit's own backend sees.
 *
 * A backend shows one fit at a time. The fits of one query share their role, their start and any
 * request to finish. After an error, nothing here need be called.
 */
#ifndef RINGKM_PG_PROGRESS_H
#define RINGKM_PG_PROGRESS_H

#include "core/observe/observer.h"
#include "pg/options/options.h"

#pragma GCC visibility push(hidden)

/* Of one call in a query, which may fit many groups. */
typedef struct Progress Progress;

/* It lies in query_memory. Calls with the same memory are of the same query, and end with it. */
Progress *progress_create(MemoryContext query_memory);

/* A group has its first row. */
void progress_open_group(Progress *progress);

/* So many more rows wait to be fitted. */
void progress_load_rows(Progress *progress, const Options *options, int count);

/*
 * A fit of so many rows begins; they may be RK_UNKNOWN. The options must last until it ends.
 * Returns NULL, which every use of an observer accepts, inside another fit: that one stays on show.
 */
RkObserver *progress_begin(Progress *progress, const Options *options, int dims, int64 rows);

/* For a caller that learns the number of rows only after it has begun. */
void progress_set_rows(Progress *progress, int64 rows);

/*
 * Answers a last peek, so what is on offer must still be there. Returns whether the fit was asked
 * to finish; if so, its model must not say that it has converged.
 */
bool progress_end(Progress *progress);

/* Of a fit that was asked to finish and has ended: so many of its rows have no cluster. */
void progress_count_unlabelled(Progress *progress, int64 rows);

/*
 * Gives one notice for all the fits that a query has finished early. The end of its memory does
 * too, but a portal keeps that until the client's next statement.
 */
void progress_give_notice(MemoryContext query_memory);

/* What searches for the running fit, if there is one. NULL is the CPU. */
void progress_show_device(const char *name);

#pragma GCC visibility pop

#endif
