/*
 * progress_array.h: shared memory in which every backend has a slot for its running fit.
 */
#ifndef RINGKM_PG_PROGRESS_ARRAY_H
#define RINGKM_PG_PROGRESS_ARRAY_H

#include "datatype/timestamp.h"
#include "storage/dsm.h"
#include "storage/spin.h"

#include "core/base/host.h"
#include "core/observe/observer.h"

#pragma GCC visibility push(hidden)

/* Whose fit it is. Only the slot's backend writes this, under the lock. */
typedef struct SlotInfo {
    int pid;       /* 0: the slot is empty */
    uint64 serial; /* differs for each query that the slot has shown */
    Oid role;
    Oid database;
    TimestampTz started;
    TimestampTz idle_since; /* 0 unless the query is between two of its fits */
    int64 fits_done;
    int dims;
    char method[16];
    char device[NAMEDATALEN];
} SlotInfo;

typedef struct Slot {
    slock_t lock;
    SlotInfo info;
    dsm_handle peek; /* a request that waits, or DSM_HANDLE_INVALID; under the lock */
    _Atomic int64 rows_loaded;
    RkGauges gauges;
} pg_attribute_aligned(RK_ALIGNMENT) Slot;

/* Creates the array if need be. False if that fails, which it reports once, at this level. */
bool progress_array_attach(int elevel);

/* Of a progress array that is attached. */
int progress_array_size(void);
Slot *progress_array_slot(int number);

/* Attaches to the progress array. NULL if it cannot. */
Slot *progress_array_own_slot(void);

/* Whether the fit is still running. */
bool slot_info_is_live(const SlotInfo *info);

#pragma GCC visibility pop

#endif
