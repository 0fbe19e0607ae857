/*
 * shape.h: a model's chosen clusters, their map and their tree, for SQL functions.
 *
 * Results are allocated in the current memory context. Past a limit of core/picture/picture.h,
 * the error suggests min_size.
 */
#ifndef RINGKM_PG_SHAPE_H
#define RINGKM_PG_SHAPE_H

#include "core/picture/picture.h"
#include "pg/model/model.h"

#pragma GCC visibility push(hidden)

/* Reads the bigint min_size at this argument, where NULL means the default. Points into model. */
RkSelection shape_select(const Model *model, FunctionCallInfo fcinfo, int min_size_argument);

/* A point for each selected cluster. anchor may be NULL. */
RkPoint *shape_layout(const RkSelection *selection, const Model *anchor);

/* One merge fewer than the selected clusters, if there are any. */
RkMerge *shape_tree(const RkSelection *selection, RkLinkage linkage);

/* A group for each selected cluster. groups is from 1 to their number. */
int32 *shape_cut(const RkSelection *selection, const RkMerge *merges, int groups);

#pragma GCC visibility pop

#endif
