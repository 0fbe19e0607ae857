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

/*
 * For work that the other processes of a parallel operation may be doing too: holds fit_host to
 * this process's share of memory, and returns its share of threads.
 */
int host_begin_sharing(void);

/* Gives fit_host the whole limit again. So does the end of its last fit. */
void host_end_sharing(void);

/* If no fit is left, gives back all that the host has kept for them. */
void host_release_if_idle(void);

#pragma GCC visibility pop

#endif
