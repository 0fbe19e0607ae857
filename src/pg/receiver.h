/*
 * receiver.h: a destination that takes a query's rows straight from the executor.
 */
#ifndef RINGKM_PG_RECEIVER_H
#define RINGKM_PG_RECEIVER_H

#include "tcop/dest.h"

static inline void receiver_does_nothing(DestReceiver *self)
{
}

/* Any kind will do but DestNone and DestSPI, to which SPI gives meanings of its own. */
#define ROW_RECEIVER(start, receive)                                                               \
    ((DestReceiver){receive, start, receiver_does_nothing, receiver_does_nothing, DestTuplestore})

#endif
