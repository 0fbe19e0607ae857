/*
 * aggregate.h: what the planner and the executor must know of the aggregates that collect rows.
 */
#ifndef RINGKM_PG_AGGREGATE_H
#define RINGKM_PG_AGGREGATE_H

#include "pg/fit/request.h"

#pragma GCC visibility push(hidden)

/* The positions of their arguments. The last two are optional. */
enum { AGGREGATE_VECTOR, AGGREGATE_SUBJECT, AGGREGATE_OPTIONS, AGGREGATE_WEIGHT };

/* False if the aggregate is none of them. */
bool aggregate_task(Oid aggregate, Task *task);

#pragma GCC visibility pop

#endif
