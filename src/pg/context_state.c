/*
 * context_state.c: keeps the states in a list, which is as short as statements nest deep.
 */
#include "postgres.h"

#include "pg/context_state.h"

static void leave(void *argument)
{
    ContextState *context_state = argument;

    if (context_state->kind->before_leaving != NULL)
        context_state->kind->before_leaving(context_state);
    dlist_delete(&context_state->link);
}

ContextState *context_state_in(ContextStateKind *kind, MemoryContext memory)
{
    ContextState *context_state;
    dlist_iter iterator;

    dlist_foreach(iterator, &kind->context_states)
    {
        context_state = dlist_container(ContextState, link, iterator.cur);
        if (context_state->memory == memory)
            return context_state;
    }

    context_state = MemoryContextAllocZero(memory, kind->size);
    *context_state = (ContextState){kind, memory, .on_reset = {leave, context_state}};
    MemoryContextRegisterResetCallback(memory, &context_state->on_reset);
    dlist_push_head(&kind->context_states, &context_state->link);
    return context_state;
}
