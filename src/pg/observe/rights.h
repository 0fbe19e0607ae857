/*
 * rights.h: what the current role may know of a fit, and do to it.
 */
#ifndef RINGKM_PG_RIGHTS_H
#define RINGKM_PG_RIGHTS_H

#include "pg/observe/progress_array.h"

#pragma GCC visibility push(hidden)

/* Whether it may see how far the fit has got, as in PostgreSQL's own progress views. */
bool rights_to_progress(const SlotInfo *info);

/* Whether it may see what follows from the rows' values. Takes any function of the extension. */
bool rights_to_values(const SlotInfo *info, Oid function);

/* Raises an error unless it may do this to the fit by the function, ringkm_peek or ringkm_finish.
 */
void rights_check(const SlotInfo *info, Oid function, const char *action);

#pragma GCC visibility pop

#endif
