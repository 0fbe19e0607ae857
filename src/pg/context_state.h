/*
 * context_state.h: state of which a memory context has at most one, and that ends with it.
 */
#ifndef RINGKM_PG_CONTEXT_STATE_H
#define RINGKM_PG_CONTEXT_STATE_H

#include "lib/ilist.h"

#pragma GCC visibility push(hidden)

/* The first member of such a state. */
typedef struct ContextState {
    const struct ContextStateKind *kind;
    MemoryContext memory;
    MemoryContextCallback on_reset;
    dlist_node link;
} ContextState;

/* One kind of state. */
typedef struct ContextStateKind {
    size_t size;
    void (*before_leaving)(ContextState *context_state); /* or NULL */
    dlist_head context_states;                           /* starts zeroed */
} ContextStateKind;

/* The memory's state. A new one is zeroed, but for its ContextState. */
ContextState *context_state_in(ContextStateKind *kind, MemoryContext memory);

#pragma GCC visibility pop

#endif
