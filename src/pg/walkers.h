/*
 * walkers.h: PostgreSQL's tree walkers, for use in place of nodes/nodeFuncs.h.
 *
 * PostgreSQL 15 declares their callbacks with empty parentheses, which in C23 mean no arguments.
 * These macros cast the callback, as those of later versions do.
 */
#ifndef RINGKM_PG_WALKERS_H
#define RINGKM_PG_WALKERS_H

#include "nodes/nodeFuncs.h"

#if PG_VERSION_NUM < 160000
#define AS_WALKER(callback) ((bool (*)(void))(pg_funcptr_t)(callback))
#define expression_tree_walker(node, callback, ...)                                                \
    expression_tree_walker(node, AS_WALKER(callback), __VA_ARGS__)
#define planstate_tree_walker(node, callback, ...)                                                 \
    planstate_tree_walker(node, AS_WALKER(callback), __VA_ARGS__)
#define query_tree_walker(node, callback, ...)                                                     \
    query_tree_walker(node, AS_WALKER(callback), __VA_ARGS__)
#define raw_expression_tree_walker(node, callback, ...)                                            \
    raw_expression_tree_walker(node, AS_WALKER(callback), __VA_ARGS__)
#endif

#endif
