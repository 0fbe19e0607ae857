/*
 * progress_array.c: finds the slots without preloading, in a segment that is never freed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif

#include "pg/observe/attempt.h"
#include "pg/observe/progress_array.h"

#define PROGRESS_ARRAY_NAME "ringkm progress"

/* A query of many short fits would otherwise be missed in the gaps between them. */
#define LINGER_MILLISECONDS 100

#define RETRY_MILLISECONDS 1000

static Slot *slots;

static size_t progress_array_bytes(void)
{
    return sizeof(Slot) * (MaxBackends + 1);
}

static Slot *first_slot(void *memory)
{
    return (Slot *)TYPEALIGN(RK_ALIGNMENT, memory);
}

static void initialize(void *memory)
{
    memset(memory, 0, progress_array_bytes());
    for (int i = 0; i < MaxBackends; i++)
        SpinLockInit(&first_slot(memory)[i].lock);
}

#if PG_VERSION_NUM >= 170000

static void *attach(void)
{
    bool found;

    return GetNamedDSMSegment(PROGRESS_ARRAY_NAME, progress_array_bytes(), initialize, &found);
}

#else

/*
 * The main shared memory has little to spare, so it holds only the segment's handle. A lock table
 * that overflows takes even that room, until the server restarts.
 */
static void *attach(void)
{
    dsm_segment *segment;
    bool found;

    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);

    dsm_handle *handle = ShmemInitStruct(PROGRESS_ARRAY_NAME, sizeof(dsm_handle), &found);

    if (!found)
        *handle = DSM_HANDLE_INVALID;
    if (*handle == DSM_HANDLE_INVALID) {
        segment = dsm_create(progress_array_bytes(), 0);
        initialize(dsm_segment_address(segment));
        dsm_pin_segment(segment);
        *handle = dsm_segment_handle(segment);
    } else if ((segment = dsm_attach(*handle)) == NULL) {
        elog(ERROR, "could not attach to the shared memory of ringkm_progress");
    }
    dsm_pin_mapping(segment);
    LWLockRelease(AddinShmemInitLock);
    return dsm_segment_address(segment);
}

#endif

static void attach_slots(void *unused)
{
    slots = first_slot(attach());
}

bool progress_array_attach(int elevel)
{
    static TimestampTz failed_at;
    static int told_level;
    static char cause[256];

    if (likely(slots != NULL))
        return true;
    if (failed_at == 0 ||
        TimestampDifferenceExceeds(failed_at, GetCurrentTimestamp(), RETRY_MILLISECONDS)) {
        if (attempt(attach_slots, NULL, cause, sizeof(cause)))
            return true;
        failed_at = GetCurrentTimestamp();
    }
    if (elevel > told_level) {
        told_level = elevel;
        ereport(elevel, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
                errmsg("fits cannot be watched, for lack of shared memory"),
                errdetail_internal("%s", cause),
                errhint("They run all the same. If the lock table has overflowed, raise "
                        "max_locks_per_transaction and restart the server."));
    }
    return false;
}

int progress_array_size(void)
{
    return MaxBackends;
}

Slot *progress_array_slot(int number)
{
    Assert(slots != NULL);
    return &slots[number];
}

Slot *progress_array_own_slot(void)
{
    ptrdiff_t number = MyProc - ProcGlobal->allProcs;

    if (number >= MaxBackends)
        elog(ERROR, "an auxiliary process cannot run a fit");
    return progress_array_attach(LOG) ? progress_array_slot((int)number) : NULL;
}

bool slot_info_is_live(const SlotInfo *info)
{
    return info->pid != 0 && (info->idle_since == 0 ||
                              !TimestampDifferenceExceeds(info->idle_since, GetCurrentTimestamp(),
                                                          LINGER_MILLISECONDS));
}
