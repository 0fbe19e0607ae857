/*
 * load_node.h: the plan node "ringkm load", in which each process of a parallel query packs rows.
 *
 * Its plan is always Aggregate, Gather, this node and a partial scan or join, and the Aggregate has
 * one call of an aggregate that collects rows. The node passes rows up until the transition
 * function has made a feed and its store. It then puts the other rows into that feed itself. Any
 * row may still go up instead, and is then added by the transition function, as in a serial plan.
 */
#ifndef RINGKM_PG_LOAD_NODE_H
#define RINGKM_PG_LOAD_NODE_H

#include "nodes/execnodes.h"
#include "nodes/extensible.h"

#include "pg/fit/feed.h"

#pragma GCC visibility push(hidden)

/* The node's custom_exprs are the call's arguments, and its custom_private is one Integer of: */
enum {
    LOAD_CHECKS_ARGUMENTS = 1, /* they may vary; if not, the subject and options are left NULL */
    LOAD_MAY_NEED_ORDER = 2    /* the fit may turn out to have row_order => 'input' */
};

extern const CustomScanMethods load_node_methods;

/* Call it once. A worker must know the node before it reads its plan. */
void load_node_register(void);

bool is_load_node(const PlanState *node);

/* The most workers that the node may have, which leaves room for the threads that copy. */
int load_most_workers(int max_threads);

/* For a transition function that has made a feed. Does nothing unless the plan has the node. */
void load_node_attach(AggState *aggregate, Feed *feed);

#pragma GCC visibility pop

#endif
