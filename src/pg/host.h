/*
 * host.h: PostgreSQL as the core's host. A top arena's owner is a MemoryContext.
 */
#ifndef RINGKM_PG_HOST_H
#define RINGKM_PG_HOST_H

#include "core/host.h"

#pragma GCC visibility push(hidden)

/* Serves every fit alive in this backend, in nested statements and open cursors too. */
extern RkHost fit_host;

/* Serves cached labelers, which outlive statements, hold no rows and so never open the file. */
extern RkHost labeler_host;

/* If no fit is left, gives back all that the host has kept for them. */
void host_release_if_idle(void);

#pragma GCC visibility pop

#endif
