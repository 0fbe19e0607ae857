/*
 * turns.c: a counting semaphore for a leader and its workers, made of one lock for each turn.
 *
 * Locks need no shared memory of our own, and go with a process that fails. But those of one
 * parallel query never block each other. So a process takes a lock, and has the turn if it then
 * finds no other holder. Two that come at once may both give way, and try again at different times.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/wait_event.h"

#include "pg/turns.h"

/* Sets these locks apart from those of other extensions: "rkm" in ASCII. */
#define LOCK_CLASS 0x726b6d

#define LONGEST_WAIT_MS 5

static LOCKTAG tag_of(int turn)
{
    return (LOCKTAG){.locktag_field1 = LOCK_CLASS,
                     .locktag_field2 = (uint32)MyProc->lockGroupLeader->pid,
                     .locktag_field3 = (uint32)turn,
                     .locktag_type = LOCKTAG_USERLOCK,
                     .locktag_lockmethodid = USER_LOCKMETHOD};
}

static bool try_turn(int turn)
{
    LOCKTAG tag = tag_of(turn);
    int others;

    LockAcquire(&tag, ShareLock, false, false);
    pfree(GetLockConflicts(&tag, ExclusiveLock, &others));
    if (others > 0)
        turn_give_back(turn);
    return others == 0;
}

int turn_take(int turns)
{
    /* It has never started a worker. */
    if (MyProc->lockGroupLeader == NULL)
        return NO_TURN;

    for (;;) {
        for (int turn = 0; turn < turns; turn++)
            if (try_turn(turn))
                return turn;

        long milliseconds = (long)pg_prng_uint64_range(&pg_global_prng_state, 1, LONGEST_WAIT_MS);

        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
                  PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
}

void turn_give_back(int turn)
{
    if (turn == NO_TURN)
        return;

    LOCKTAG tag = tag_of(turn);

    LockRelease(&tag, ShareLock, false);
}
