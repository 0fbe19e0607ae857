/*
 * matview.h: refusing materialized views that a restore could not fill again.
 *
 * These do nothing unless a materialized view is being created or refreshed.
 */
#ifndef RINGKM_PG_MATVIEW_H
#define RINGKM_PG_MATVIEW_H

#include "nodes/parsenodes.h"

#pragma GCC visibility push(hidden)

typedef struct RestorePath {
    int guc_level; /* 0 if nothing was changed */
    ErrorContextCallback hint;
} RestorePath;

/* Between these two, names are looked up as in a restore, and one that is not found gets a hint. */
void matview_enter_path(RestorePath *path);
void matview_leave_path(const RestorePath *path);

/* For a query or a table that ringkm reads, on which the view may have no recorded dependency. */
void matview_check_query(Query *query);
void matview_check_relation(Oid relation);

#pragma GCC visibility pop

#endif
