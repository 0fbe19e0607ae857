/*
 * exchange.c: the shared memory between a fit's leader and its workers, and the waiting on it.
 *
 * The rows do not go through Gather's queues, which only the leader's own thread can read. Nor does
 * the leader keep them in shared memory or files: those have small pages, which are slow to fill
 * and to free, and they would count against /dev/shm or temp_file_limit.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/condition_variable.h"
#include "storage/dsm.h"
#include "storage/spin.h"
#include "utils/wait_event.h"

#include "pg/fit/exchange.h"
#include "pg/host.h"

#define MESSAGES_PER_WORKER 2

/* A chunk, and what else its worker's feed knows. */
typedef struct Message {
    int dims; /* 0 until a row has set them */
    bool is_last;

    /* In all, so only the last message's count. */
    int64 skipped;
    bool met_no_direction;

    RkChunk chunk;
} pg_attribute_aligned(PG_CACHE_LINE_SIZE) Message;

#define QUEUE_BYTES (sizeof(Message) * MESSAGES_PER_WORKER)

/* A worker makes its own ring of messages, so those that are planned but never start cost none. */
typedef struct Queue {
    dsm_handle messages; /* set before the first is sent */
    pg_atomic_uint32 sent, taken;
    ConditionVariable was_taken;
} Queue;

struct Exchange {
    slock_t lock;       /* for the next three */
    dsm_handle request; /* DSM_HANDLE_INVALID until it is opened */
    bool closed;
    int joined;
    ConditionVariable was_decided; /* opened or closed */

    pg_atomic_uint32 sent; /* by all workers */
    ConditionVariable was_sent;

    Queue queues[FLEXIBLE_ARRAY_MEMBER]; /* by ParallelWorkerNumber */
};

size_t exchange_size(int workers)
{
    return offsetof(Exchange, queues) + sizeof(Queue) * workers;
}

void exchange_init(Exchange *exchange, int workers)
{
    *exchange = (Exchange){.request = DSM_HANDLE_INVALID};
    SpinLockInit(&exchange->lock);
    ConditionVariableInit(&exchange->was_decided);
    pg_atomic_init_u32(&exchange->sent, 0);
    ConditionVariableInit(&exchange->was_sent);
    for (Queue *queue = exchange->queues; queue < exchange->queues + workers; queue++) {
        pg_atomic_init_u32(&queue->sent, 0);
        pg_atomic_init_u32(&queue->taken, 0);
        ConditionVariableInit(&queue->was_taken);
    }
}

/* The segment is gone if the process that made it has failed, whose own error then comes first. */
static dsm_segment *attach(dsm_handle handle)
{
    dsm_segment *segment = dsm_attach(handle);

    if (segment == NULL) {
        CHECK_FOR_INTERRUPTS();
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("could not map dynamic shared memory segment"));
    }
    return segment;
}

static Message *message_at(dsm_segment *messages, uint32 number)
{
    return (Message *)dsm_segment_address(messages) + number % MESSAGES_PER_WORKER;
}

/* The leader's side */

typedef struct Inbox {
    dsm_segment *messages; /* NULL until the first arrives */
    uint32 read;
} Inbox;

struct Receiver {
    Exchange *exchange;
    Feed *feed;
    dsm_segment *request;
    RkImport *import; /* NULL until a worker has rows */
    void *reserved;   /* never touched: it counts the queues against the memory limit */
    uint32 read;      /* from all workers */
    int64 rows;
    int left; /* workers */
    int workers;
    Inbox inboxes[FLEXIBLE_ARRAY_MEMBER];
};

Receiver *exchange_open(Exchange *exchange, int workers, Feed *feed)
{
    Receiver *receiver = palloc0(offsetof(Receiver, inboxes) + sizeof(Inbox) * workers);
    StringInfo request = request_serialize(feed->request);

    *receiver = (Receiver){exchange, feed, dsm_create(request->len, 0), .workers = workers};
    memcpy(dsm_segment_address(receiver->request), request->data, request->len);
    pfree(request->data);
    pfree(request);

    dsm_handle handle = dsm_segment_handle(receiver->request);

    SpinLockAcquire(&exchange->lock);
    Assert(!exchange->closed);
    exchange->request = handle;
    SpinLockRelease(&exchange->lock);
    ConditionVariableBroadcast(&exchange->was_decided);
    return receiver;
}

/* Dense rows can take half as long to copy into fresh pages as to read and pack. */
static int copying_threads(int workers)
{
    int threads = Min((workers + 1) / 2, fit_host.max_threads - workers);

    return Max(fit_host.threads > 0 ? Min(threads, fit_host.threads) : threads, 1);
}

static void read_message(Receiver *receiver, const Message *message)
{
    Feed *feed = receiver->feed;

    if (message->is_last) {
        feed->skipped += message->skipped;
        feed->met_no_direction |= message->met_no_direction;
        receiver->left++;
    }
    if (message->dims > 0)
        check_length(&feed->rules, message->dims);
    if (message->chunk.rows == 0)
        return;
    if (receiver->import == NULL) {
        receiver->reserved = rk_alloc(feed->job.arena, QUEUE_BYTES * receiver->workers);
        receiver->import = rk_import_begin(feed->store, copying_threads(receiver->workers));
    }
    rk_import_add(receiver->import, &message->chunk);
    receiver->rows += message->chunk.rows;
    if (feed->progress != NULL)
        progress_load_rows(feed->progress, &feed->request->options, message->chunk.rows);
}

static void read_queue(Receiver *receiver, Queue *queue, Inbox *inbox)
{
    uint32 sent = pg_atomic_read_u32(&queue->sent);

    pg_read_barrier();
    for (; inbox->read != sent; inbox->read++, receiver->read++) {
        if (inbox->messages == NULL)
            inbox->messages = attach(queue->messages);
        read_message(receiver, message_at(inbox->messages, inbox->read));
    }
}

/* A message may be read before it is counted for all workers. */
static bool has_unread(Receiver *receiver)
{
    return (int32)(pg_atomic_read_u32(&receiver->exchange->sent) - receiver->read) > 0;
}

void exchange_receive(Receiver *receiver)
{
    Queue *queues = receiver->exchange->queues;

    if (likely(!has_unread(receiver)))
        return;
    for (int i = 0; i < receiver->workers; i++)
        read_queue(receiver, &queues[i], &receiver->inboxes[i]);
    if (receiver->import != NULL)
        rk_import_copy(receiver->import);
    for (int i = 0; i < receiver->workers; i++) {
        uint32 read = receiver->inboxes[i].read;

        if (pg_atomic_exchange_u32(&queues[i].taken, read) != read)
            ConditionVariableSignal(&queues[i].was_taken);
    }
}

void exchange_close(Exchange *exchange)
{
    SpinLockAcquire(&exchange->lock);
    exchange->closed = true;
    SpinLockRelease(&exchange->lock);
    ConditionVariableBroadcast(&exchange->was_decided);
}

int64 exchange_finish(Receiver *receiver)
{
    Exchange *exchange = receiver->exchange;
    int64 rows;

    exchange_close(exchange);
    while (receiver->left < exchange->joined) {
        /* A worker that fails sends an error, which is raised in this sleep. */
        while (!has_unread(receiver))
            ConditionVariableSleep(&exchange->was_sent, PG_WAIT_EXTENSION);
        ConditionVariableCancelSleep();
        exchange_receive(receiver);
    }

    for (int i = 0; i < receiver->workers; i++)
        if (receiver->inboxes[i].messages != NULL)
            dsm_detach(receiver->inboxes[i].messages);
    dsm_detach(receiver->request);
    if (receiver->import != NULL) {
        rk_free(receiver->reserved);
        rk_import_end(receiver->import);
    }
    rows = receiver->rows;
    pfree(receiver);
    return rows;
}

/* A worker's side */

struct Sender {
    RkChunkSink sink;
    Exchange *exchange;
    Queue *queue;
    dsm_segment *messages, *serialized_request;
    uint32 sent;
    Request request;
    Feed feed;
};

bool exchange_await(Exchange *exchange)
{
    for (;;) {
        SpinLockAcquire(&exchange->lock);

        bool opened = exchange->request != DSM_HANDLE_INVALID;
        bool closed = exchange->closed;

        SpinLockRelease(&exchange->lock);
        if (opened || closed) {
            ConditionVariableCancelSleep();
            return opened;
        }
        ConditionVariableSleep(&exchange->was_decided, PG_WAIT_EXTENSION);
    }
}

/* Sends the message that is being filled, and waits until no more than so many are unread. */
static void send_message(Sender *sender, bool is_last, uint32 most_unread)
{
    Message *message = message_at(sender->messages, sender->sent);
    const Feed *feed = &sender->feed;

    message->dims = feed->store != NULL ? feed->rules.dims : 0;
    message->is_last = is_last;
    message->skipped = feed->skipped;
    message->met_no_direction = feed->met_no_direction;
    sender->sent = pg_atomic_add_fetch_u32(&sender->queue->sent, 1);
    pg_atomic_add_fetch_u32(&sender->exchange->sent, 1);
    ConditionVariableSignal(&sender->exchange->was_sent);

    while (sender->sent - pg_atomic_read_u32(&sender->queue->taken) > most_unread)
        ConditionVariableSleep(&sender->queue->was_taken, PG_WAIT_EXTENSION);
    ConditionVariableCancelSleep();
    pg_memory_barrier();
}

static void start_chunk(Sender *sender)
{
    sender->sink.chunk = &message_at(sender->messages, sender->sent)->chunk;
    sender->sink.chunk->rows = 0;
}

static void send_chunk(RkChunkSink *sink)
{
    send_message((Sender *)sink, false, MESSAGES_PER_WORKER - 1);
    start_chunk((Sender *)sink);
}

Sender *exchange_join(Exchange *exchange, Reader *reader)
{
    exchange_await(exchange);
    SpinLockAcquire(&exchange->lock);

    bool closed = exchange->closed;

    exchange->joined += !closed;
    SpinLockRelease(&exchange->lock);
    if (closed)
        return NULL;

    Sender *sender = palloc0(sizeof(Sender));

    sender->sink.send = send_chunk;
    sender->exchange = exchange;
    sender->queue = &exchange->queues[ParallelWorkerNumber];
    sender->messages = dsm_create(QUEUE_BYTES, 0);
    sender->queue->messages = dsm_segment_handle(sender->messages);
    start_chunk(sender);

    sender->serialized_request = attach(exchange->request);
    sender->request = request_restore(dsm_segment_address(sender->serialized_request));
    feed_init_worker(&sender->feed, &sender->request, reader, &sender->sink);
    return sender;
}

Feed *exchange_feed(Sender *sender)
{
    return &sender->feed;
}

void exchange_leave(Sender *sender)
{
    send_message(sender, true, 0);
    feed_release(&sender->feed);
    dsm_detach(sender->serialized_request);
    dsm_detach(sender->messages);
}
