/*
 * exchange.h: how parallel workers get a fit's request from their leader, and send it their rows.
 *
 * The leader opens the exchange once it has a store, and closes it when it has read all its rows.
 * Workers may join in between. Each then has two chunks, and fills one while the leader copies the
 * other. All of it lies in dynamic shared memory, so an error anywhere leaves nothing behind.
 */
#ifndef RINGKM_PG_EXCHANGE_H
#define RINGKM_PG_EXCHANGE_H

#include "pg/fit/feed.h"

#pragma GCC visibility push(hidden)

/* The part that lies in the parallel query's own segment. */
typedef struct Exchange Exchange;

size_t exchange_size(int workers);
void exchange_init(Exchange *exchange, int workers);

/* The leader's side */

typedef struct Receiver Receiver;

/* For so many workers, which have been launched. Allocates in the current memory context. */
Receiver *exchange_open(Exchange *exchange, int workers, Feed *feed);

/* Takes in what the workers have sent. Cheap enough to call for each row. */
void exchange_receive(Receiver *receiver);

/* No more workers can join. One that is never opened must be closed too. */
void exchange_close(Exchange *exchange);

/* Closes, and receives until the workers that joined have left. Returns the rows that they kept. */
int64 exchange_finish(Receiver *receiver);

/* A worker's side */

typedef struct Sender Sender;

/* Waits until the exchange is open or closed. Returns whether it has ever been open. */
bool exchange_await(Exchange *exchange);

/* Waits likewise. NULL if it is closed. Allocates in the current memory context. */
Sender *exchange_join(Exchange *exchange, Reader *reader);

/* What is added to this feed goes to the leader's. */
Feed *exchange_feed(Sender *sender);

/* Sends the rest, and returns once the leader has it. */
void exchange_leave(Sender *sender);

#pragma GCC visibility pop

#endif
