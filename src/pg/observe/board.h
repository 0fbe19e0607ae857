/*
 * board.h: the shared memory in which every backend has a slot for the fit that it is running.
 */
#ifndef RINGKM_PG_BOARD_H
#define RINGKM_PG_BOARD_H

#include "datatype/timestamp.h"
#include "storage/dsm.h"
#include "storage/spin.h"

#include "core/base/host.h"
#include "core/observe/observer.h"

#pragma GCC visibility push(hidden)

/* Whose fit it is. Only the slot's backend writes this, under the lock. */
typedef struct Posting {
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
} Posting;

typedef struct Slot {
    slock_t lock;
    Posting posting;
    dsm_handle peek; /* a request that waits, or DSM_HANDLE_INVALID; under the lock */
    _Atomic int64 rows_loaded;
    RkGauges gauges;
} pg_attribute_aligned(RK_ALIGNMENT) Slot;

/* Creates the board if need be. False if it cannot be had; the first time, says so at this level.
 */
bool board_attach(int elevel);

/* Of a board that is attached. */
int board_size(void);
Slot *board_slot(int number);

/* Attaches to the board. NULL if it cannot. */
Slot *board_own_slot(void);

/* Whether the posting is of a fit that is running. */
bool posting_is_live(const Posting *posting);

#pragma GCC visibility pop

#endif
