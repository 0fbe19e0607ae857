/*
 * faults.c: linked with ringkm's own objects, it makes the Nth call of some kind fail.
 */
#include "postgres.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/host.h"

/* As in test_faults.py. */
typedef enum Fault { FAULT_ALLOCATION, FAULT_THREAD, FAULT_WRITE, FAULT_READ, FAULT_POLL } Fault;

static Fault armed;
static atomic_long calls_left;
static void (*real_poll)(RkHost *, void (*)(void *), void *);

static bool is_due(Fault fault)
{
    return fault == armed && atomic_fetch_sub(&calls_left, 1) == 1;
}

static bool fails_with(Fault fault, int error)
{
    if (!is_due(fault))
        return false;
    errno = error;
    return true;
}

static void try_allocation(void)
{
    if (is_due(FAULT_ALLOCATION))
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): the linker's --wrap fixes these names */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, palloc, (Size bytes))
{
    try_allocation();
    return __real_palloc(bytes);
}

WRAP(void *, palloc0, (Size bytes))
{
    try_allocation();
    return __real_palloc0(bytes);
}

WRAP(void *, palloc_extended, (Size bytes, int flags))
{
    try_allocation();
    return __real_palloc_extended(bytes, flags);
}

WRAP(void *, repalloc, (void *old, Size bytes))
{
    try_allocation();
    return __real_repalloc(old, bytes);
}

WRAP(void *, MemoryContextAlloc, (MemoryContext memory, Size bytes))
{
    try_allocation();
    return __real_MemoryContextAlloc(memory, bytes);
}

WRAP(void *, MemoryContextAllocZero, (MemoryContext memory, Size bytes))
{
    try_allocation();
    return __real_MemoryContextAllocZero(memory, bytes);
}

WRAP(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset))
{
    return fails_with(FAULT_ALLOCATION, ENOMEM)
               ? MAP_FAILED
               : __real_mmap(at, bytes, access, flags, file, offset);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *argument))
{
    return is_due(FAULT_THREAD) ? EAGAIN : __real_pthread_create(thread, how, run, argument);
}

WRAP(ssize_t, pwrite, (int file, const void *from, size_t bytes, off_t offset))
{
    return fails_with(FAULT_WRITE, ENOSPC) ? -1 : __real_pwrite(file, from, bytes, offset);
}

WRAP(ssize_t, pread, (int file, void *to, size_t bytes, off_t offset))
{
    return fails_with(FAULT_READ, EIO) ? -1 : __real_pread(file, to, bytes, offset);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*) */

static void poll_with_cancel(RkHost *host, void (*before_leaving)(void *), void *argument)
{
    if (is_due(FAULT_POLL))
        QueryCancelPending = InterruptPending = true;
    real_poll(host, before_leaving, argument);
}

/* Takes a Fault and N. */
PG_FUNCTION_INFO_V1(arm_fault);
Datum arm_fault(PG_FUNCTION_ARGS)
{
    if (real_poll == NULL) {
        real_poll = fit_host.poll;
        fit_host.poll = labeler_host.poll = poll_with_cancel;
    }
    armed = (Fault)PG_GETARG_INT32(0);
    atomic_store(&calls_left, PG_GETARG_INT32(1));
    PG_RETURN_VOID();
}

/* Returns whether the fault has struck. */
PG_FUNCTION_INFO_V1(disarm_fault);
Datum disarm_fault(PG_FUNCTION_ARGS)
{
    PG_RETURN_BOOL(atomic_exchange(&calls_left, 0) <= 0);
}

PG_FUNCTION_INFO_V1(bytes_in_fits);
Datum bytes_in_fits(PG_FUNCTION_ARGS)
{
    PG_RETURN_INT64((int64)(fit_host.ledger.held + labeler_host.ledger.held));
}
