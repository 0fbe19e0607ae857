/*
 * host.h: PostgreSQL as the core's host. A top arena's owner is a MemoryContext.
 */
#ifndef RINGKM_PG_HOST_H
#define RINGKM_PG_HOST_H

#include "core/base/host.h"

#pragma GCC visibility push(hidden)

/* Serves every fit alive in this backend, in nested statements and open cursors too. */
extern RkHost fit_host;

/* Serves cached labelers, which outlive statements, hold no rows and so never open the file. */
extern RkHost labeler_host;

/* Follows ringkm.memory_limit. */
void host_set_memory_limit(size_t bytes);
size_t host_whole_memory_limit(void);

/* Follows ringkm.max_threads. */
void host_set_max_threads(int threads);
int host_whole_max_threads(void);

/* For job.c: holds fit_host to one of so many shares of the memory and of the threads. */
void host_share_among(int processes);

/*
 * For a step, which shares even above a Gather, since its workers are still adding rows: holds
 * fit_host to this process's share of memory, and returns its share of threads.
 */
int host_begin_sharing(void);

/* Undoes host_begin_sharing. So does the end of the last fit. */
void host_end_sharing(void);

/* If no fit is left, gives back all that the host has kept for them. */
void host_release_if_idle(void);

#pragma GCC visibility pop

#endif
