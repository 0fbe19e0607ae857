/*
 * peek.h: carrying a model so far from a fit's backend to another.
 *
 * The backend that asks provides the memory, and checks and packs the model. The fit only copies,
 * never waits, and is not failed by anything that goes wrong with a peek.
 */
#ifndef RINGKM_PG_PEEK_H
#define RINGKM_PG_PEEK_H

#include "pg/model/model.h"
#include "pg/observe/progress_array.h"

#pragma GCC visibility push(hidden)

/* Asks the query that info describes, and no other. NULL if it has no model, or ends first. */
StoredModel *peek_ask(Slot *slot, const SlotInfo *info);

/* In the fit's backend, for the request that waits in its slot. Raises no error. */
void peek_answer(Slot *slot, const RkObserver *observer, const Options *options);

#pragma GCC visibility pop

#endif
