/*
 * peek.c: a request is a segment of shared memory, whose handle waits in the fit's slot.
 *
 * The fit takes the handle away only when it is done with the segment. So a backend that finds its
 * handle gone may read the reply, and asks again if there is none.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "pg/observe/attempt.h"
#include "pg/observe/peek.h"

/* For a slot that another peek holds, or a fit that ends: nobody wakes us for those. */
#define RECHECK_MILLISECONDS 10

/* Sparse centers may take far less than their number suggests. */
#define MOST_GUESSED_BYTES ((size_t)16 << 20)

#define MOST_IGNORED_REQUESTS 100

/* The snapshot's data and then the options' dim_names follow it. */
typedef struct Envelope {
    int pid; /* of the fit, with the serial of its query */
    uint64 serial;
    int asker; /* in allProcs */
    bool answered;
    size_t needed; /* room, for the data and the names */
    Options options;
} Envelope;

#define HEADER_BYTES (MAXALIGN(sizeof(Envelope)) + offsetof(RkSnapshot, data))

static RkSnapshot *snapshot_in(Envelope *envelope)
{
    return (RkSnapshot *)((char *)envelope + MAXALIGN(sizeof(Envelope)));
}

static void take_away(Slot *slot, dsm_handle handle)
{
    SpinLockAcquire(&slot->lock);
    if (slot->peek == handle) {
        slot->peek = DSM_HANDLE_INVALID;
        RK_SET_GAUGE(&slot->gauges, asked, false);
    }
    SpinLockRelease(&slot->lock);
}

/* The fit's side */

typedef struct Mapping {
    dsm_handle handle;
    dsm_segment *segment;
} Mapping;

static void map_segment(void *argument)
{
    Mapping *mapping = argument;

    mapping->segment = dsm_attach(mapping->handle);
}

/* NULL if the segment is gone, or for want of memory or descriptors. */
static dsm_segment *attach_quietly(dsm_handle handle)
{
    Mapping mapping = {handle};

    return attempt(map_segment, &mapping, NULL, 0) ? mapping.segment : NULL;
}

static void fill(Envelope *envelope, const RkObserver *observer, const Options *options)
{
    RkSnapshot *snapshot = snapshot_in(envelope);
    DimNames names = options->dim_names;

    observer->write_snapshot(observer->subject, snapshot);
    envelope->needed = snapshot->bytes + names.bytes;
    if (names.bytes > 0 && envelope->needed <= snapshot->room)
        memcpy((char *)snapshot->data + snapshot->bytes, names.text, names.bytes);
    envelope->options = *options;
    envelope->answered = true;
}

void peek_answer(Slot *slot, const RkObserver *observer, const Options *options)
{
    Latch *asker = NULL;

    SpinLockAcquire(&slot->lock);

    dsm_handle handle = slot->peek;

    SpinLockRelease(&slot->lock);

    dsm_segment *segment = handle != DSM_HANDLE_INVALID ? attach_quietly(handle) : NULL;

    if (segment != NULL) {
        Envelope *envelope = dsm_segment_address(segment);

        /* The asker may have left just now, and its handle gone to something else. */
        if (dsm_segment_map_length(segment) >= HEADER_BYTES && envelope->pid == MyProcPid &&
            envelope->serial == slot->info.serial) {
            fill(envelope, observer, options);
            asker = &GetPGProcByNumber(envelope->asker)->procLatch;
        }
        dsm_detach(segment);
    }
    take_away(slot, handle);
    if (asker != NULL)
        SetLatch(asker);
}

/* The asker's side */

static void retract(dsm_segment *segment, Datum slot)
{
    take_away((Slot *)DatumGetPointer(slot), dsm_segment_handle(segment));
}

static dsm_segment *create_request(Slot *slot, const SlotInfo *info, size_t room)
{
    dsm_segment *segment = dsm_create(HEADER_BYTES + room, 0);
    Envelope *envelope = dsm_segment_address(segment);

    *envelope = (Envelope){
        .pid = info->pid, .serial = info->serial, .asker = (int)(MyProc - ProcGlobal->allProcs)};
    snapshot_in(envelope)->room = room;
    on_dsm_detach(segment, retract, PointerGetDatum(slot));
    return segment;
}

typedef enum Standing { ANSWERED, NO_MODEL, WAITING, POSTED } Standing;

/* Posts the request, unless it is answered or another is in the way. */
static Standing pursue(Slot *slot, dsm_handle handle, const Envelope *envelope)
{
    Standing standing = WAITING;

    SpinLockAcquire(&slot->lock);
    if (slot->peek != handle && envelope->answered) {
        standing = ANSWERED;
    } else if (slot->info.pid != envelope->pid || slot->info.serial != envelope->serial ||
               !RK_GAUGE(&slot->gauges, has_model)) {
        standing = NO_MODEL;
    } else if (slot->peek == DSM_HANDLE_INVALID) {
        slot->peek = handle;
        RK_SET_GAUGE(&slot->gauges, asked, true);
        standing = POSTED;
    }
    SpinLockRelease(&slot->lock);
    return standing;
}

static bool await_answer(Slot *slot, dsm_segment *segment)
{
    const Envelope *envelope = dsm_segment_address(segment);

    for (int requests = 0; requests <= MOST_IGNORED_REQUESTS;) {
        Standing standing = pursue(slot, dsm_segment_handle(segment), envelope);

        if (standing == ANSWERED || standing == NO_MODEL)
            return standing == ANSWERED;
        requests += standing == POSTED;
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        RECHECK_MILLISECONDS, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
            errmsg("the fit of process %d could not answer", envelope->pid),
            errdetail("It could not map the shared memory for its model."));
}

static StoredModel *pack_reply(Envelope *envelope)
{
    const RkSnapshot *snapshot = snapshot_in(envelope);
    Options options = envelope->options;

    if (snapshot->cluster_count == 0)
        return NULL;

    RkCluster *clusters = palloc(sizeof(RkCluster) * snapshot->cluster_count);
    RkModel model = rk_snapshot_model(snapshot, clusters);

    options.dim_names.text = (const char *)snapshot->data + snapshot->bytes;
    return model_pack(&model, &options);
}

/* The model may grow before the fit gets to the request. */
static size_t with_margin(size_t bytes)
{
    return bytes + bytes / 4 + 65536;
}

static size_t guess_room(Slot *slot, const SlotInfo *info)
{
    int clusters = strcmp(info->method, "kmeans") == 0 ? RK_GAUGE(&slot->gauges, clusters)
                                                       : RK_GAUGE(&slot->gauges, significant);
    size_t each = sizeof(RkCluster) + sizeof(double) * info->dims;

    return Min(with_margin(each * (Max(clusters, 0) + 1)), MOST_GUESSED_BYTES);
}

StoredModel *peek_ask(Slot *slot, const SlotInfo *info)
{
    if (!RK_GAUGE(&slot->gauges, has_model))
        return NULL;

    for (size_t room = guess_room(slot, info);;) {
        dsm_segment *segment = create_request(slot, info, room);
        Envelope *envelope = dsm_segment_address(segment);
        bool answered = await_answer(slot, segment);
        size_t needed = answered ? envelope->needed : 0;
        StoredModel *model = answered && needed <= room ? pack_reply(envelope) : NULL;

        dsm_detach(segment);
        if (needed <= room)
            return model;
        if (needed > MaxAllocSize)
            ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                    errmsg("the model so far is too large to peek at"),
                    errdetail("It takes more than 1 GB."));
        room = with_margin(needed);
    }
}
