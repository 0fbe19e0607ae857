/*
 * attempt.c: catches an error without a subtransaction, which a parallel query may not start.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "utils/resowner.h"

#include "pg/observe/attempt.h"

bool attempt(void (*function)(void *), void *argument, char *cause, size_t cause_size)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    uint32 holdoffs = InterruptHoldoffCount, cancel_holdoffs = QueryCancelHoldoffCount;
    volatile bool succeeded = true;

    /* An owner would complain, at commit, of a segment that failed halfway. */
    CurrentResourceOwner = NULL;

    /* A cancel must not be taken for the function's error, and lost. */
    HOLD_INTERRUPTS();
    PG_TRY();
    {
        function(argument);
    }
    PG_CATCH();
    {
        succeeded = false;
        CurrentResourceOwner = owner;
        MemoryContextSwitchTo(caller);
        LWLockReleaseAll();
        if (cause != NULL) {
            ErrorData *error = CopyErrorData();

            strlcpy(cause, error->message, cause_size);
            FreeErrorData(error);
        }
        FlushErrorState();
    }
    PG_END_TRY();
    CurrentResourceOwner = owner;
    InterruptHoldoffCount = holdoffs;
    QueryCancelHoldoffCount = cancel_holdoffs;
    return succeeded;
}
