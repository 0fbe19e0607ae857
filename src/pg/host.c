/*
 * host.c: memory, the temporary file, interrupts and errors, as the core asks for them.
 */
#include "postgres.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/pmsignal.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/wait_event.h"

#include "pg/device.h"
#include "pg/host.h"
#include "pg/parallel.h"

/* Limits */

static size_t whole_memory_limit;
static int whole_max_threads;

/* The processes that share the caps, by host_share_among and by host_begin_sharing. */
static int job_processes = 1, step_processes = 1;

static void apply_shares(void)
{
    int processes = Max(job_processes, step_processes);

    fit_host.peers = processes - 1;
    fit_host.memory_limit = whole_memory_limit / processes;
    fit_host.max_threads = Max(whole_max_threads / job_processes, 1);
    device_share_among(processes);
}

void host_set_memory_limit(size_t bytes)
{
    whole_memory_limit = bytes;
    apply_shares();
}

size_t host_whole_memory_limit(void)
{
    return whole_memory_limit;
}

void host_set_max_threads(int threads)
{
    whole_max_threads = threads;
    apply_shares();
}

int host_whole_max_threads(void)
{
    return whole_max_threads;
}

void host_share_among(int processes)
{
    if (processes == job_processes)
        return;
    job_processes = processes;
    apply_shares();
}

int host_begin_sharing(void)
{
    step_processes = parallel_processes();
    apply_shares();
    return Max(whole_max_threads / step_processes, 1);
}

void host_end_sharing(void)
{
    step_processes = 1;
    apply_shares();
}

/* Memory */

#define BYTES_BETWEEN_TRIMS ((size_t)16 << 20)
/* Enough for a tiny fit, of which there may be millions. */
#define FIRST_BLOCK_BYTES ((size_t)128 << 10)

/* A fit that spills frees one huge page for each that it fills; reuse saves the page faults. */
static void *spare_pages[4];
static int spare_count;

/* A context keeps the small chunks that are freed, so this one is reset when it has no others. */
static MemoryContext working_memory;
static size_t working_chunks;

static size_t mapped_size(size_t bytes)
{
    return TYPEALIGN(sysconf(_SC_PAGESIZE), bytes);
}

/* The kernel gives huge pages only to aligned ranges, so map more and trim both ends. */
static void *map_huge_pages(size_t bytes)
{
    size_t size = mapped_size(bytes);
    char *mapped =
        mmap(NULL, size + RK_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapped == MAP_FAILED)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
                errdetail("Failed to map %zu bytes: %m.", bytes),
                errhint("With a lower ringkm.memory_limit, more rows go to a temporary file."));

    size_t lead = TYPEALIGN(RK_HUGE_PAGE, mapped) - (uintptr_t)mapped;
    char *memory = mapped + lead;

    if (lead > 0)
        munmap(mapped, lead);
    munmap(memory + size, RK_HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

static void *allocate_working(size_t bytes)
{
    if (working_memory == NULL)
        working_memory = AllocSetContextCreate(TopMemoryContext, "ringkm work", FIRST_BLOCK_BYTES,
                                               FIRST_BLOCK_BYTES, ALLOCSET_DEFAULT_MAXSIZE);

    void *memory = MemoryContextAlloc(working_memory, bytes);

    working_chunks++;
    return memory;
}

static void *allocate(RkHost *host, void *owner, size_t bytes)
{
    /* Hash aggregation sees an owner's, and puts further groups aside before memory runs out. */
    if (bytes < RK_HUGE_PAGE)
        return owner != NULL ? MemoryContextAlloc(owner, bytes) : allocate_working(bytes);
    if (bytes == RK_HUGE_PAGE && spare_count > 0)
        return spare_pages[--spare_count];
    return map_huge_pages(bytes);
}

/* malloc keeps what is freed, where it would stay resident beside the mappings that replace it. */
static void note_freed(size_t bytes)
{
    static size_t untrimmed;

    untrimmed += bytes;
    if (untrimmed < BYTES_BETWEEN_TRIMS)
        return;
    untrimmed = 0;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void free_small(void *memory, size_t bytes)
{
    bool was_working = GetMemoryChunkContext(memory) == working_memory;
    size_t freed = bytes > ALLOCSET_SEPARATE_THRESHOLD ? bytes : 0;

    pfree(memory);
    if (was_working && --working_chunks == 0) {
        freed += MemoryContextMemAllocated(working_memory, false) - FIRST_BLOCK_BYTES;
        MemoryContextReset(working_memory);
    }
    note_freed(freed);
}

static void release(RkHost *host, void *memory, size_t bytes)
{
    if (bytes < RK_HUGE_PAGE)
        free_small(memory, bytes);
    else if (bytes == RK_HUGE_PAGE && spare_count < (int)lengthof(spare_pages))
        spare_pages[spare_count++] = memory;
    else
        munmap(memory, mapped_size(bytes));
}

/* The temporary file */

static File file = -1;

/* A duplicate for the core's threads, since PostgreSQL may close the file's own at any time. */
static int descriptor = -1;

/*
 * Fits in different portals and subtransactions share the file, so none of their resource owners
 * may close it. It belongs to one that is never released; job.c closes it with the transaction.
 */
static File open_file(void)
{
    static ResourceOwner file_owner;
    ResourceOwner caller = CurrentResourceOwner;

    if (file_owner == NULL)
        file_owner = ResourceOwnerCreate(NULL, "ringkm");
    PrepareTempTablespaces();

    CurrentResourceOwner = file_owner;
    File opened = OpenTemporaryFile(false);
    CurrentResourceOwner = caller;
    return opened;
}

static int duplicate_descriptor(void)
{
    int duplicate = fcntl(FileGetRawDesc(file), F_DUPFD_CLOEXEC, 0);

    if (duplicate >= 0 && !AcquireExternalFD()) {
        close(duplicate);
        duplicate = -1;
        errno = EMFILE;
    }
    if (duplicate < 0)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not open temporary file \"%s\": %m", FilePathName(file)));
    return duplicate;
}

static int grow_file(RkHost *host, int64_t bytes)
{
    char last = 0;

    if (file < 0)
        file = open_file();

    /* Writing the last byte counts the whole length against temp_file_limit. */
    if (FileWrite(file, &last, 1, bytes - 1, WAIT_EVENT_BUFFILE_WRITE) != 1)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not extend temporary file \"%s\": %m", FilePathName(file)));

    /* The write has just made sure that the file is open. */
    if (descriptor < 0)
        descriptor = duplicate_descriptor();
    return descriptor;
}

static void close_file(RkHost *host)
{
    if (descriptor >= 0) {
        close(descriptor);
        ReleaseExternalFD();
        descriptor = -1;
    }
    if (file >= 0) {
        File closing = file;

        file = -1;
        FileClose(closing);
    }
}

/* Interrupts and errors */

typedef struct Cleanup {
    void (*function)(void *);
    void *argument;
} Cleanup;

static void run_cleanup(int code, Datum pointer)
{
    const Cleanup *cleanup = (const Cleanup *)DatumGetPointer(pointer);

    if (cleanup->function != NULL)
        cleanup->function(cleanup->argument);
}

static bool postmaster_died(void)
{
    return IsUnderPostmaster && !PostmasterIsAlive();
}

/* Many interrupts are no cancel. Only serving them tells, so the threads run on meanwhile. */
static pg_noinline void serve_interrupts(Cleanup cleanup)
{
    PG_ENSURE_ERROR_CLEANUP(run_cleanup, PointerGetDatum(&cleanup));
    {
        if (postmaster_died())
            ereport(FATAL, errcode(ERRCODE_ADMIN_SHUTDOWN),
                    errmsg("terminating connection due to unexpected postmaster exit"));
        CHECK_FOR_INTERRUPTS();
    }
    PG_END_ENSURE_ERROR_CLEANUP(run_cleanup, PointerGetDatum(&cleanup));
}

static void poll_interrupts(RkHost *host, void (*before_leaving)(void *), void *argument)
{
    if (INTERRUPTS_PENDING_CONDITION() || postmaster_died())
        serve_interrupts((Cleanup){before_leaving, argument});
}

static void fail(RkHost *host, RkFailure failure, const char *message, const char *hint)
{
    static const int sqlstates[] = {[RK_FAIL_MEMORY_LIMIT] = ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                                    [RK_FAIL_THREAD] = ERRCODE_INSUFFICIENT_RESOURCES,
                                    [RK_FAIL_LIMIT] = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                                    [RK_FAIL_RANGE] = ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE};
    bool has_errno = failure == RK_FAIL_FILE || failure == RK_FAIL_THREAD;
    bool has_share = failure == RK_FAIL_MEMORY_LIMIT && host->memory_limit < whole_memory_limit;

    ereport(ERROR,
            failure == RK_FAIL_FILE ? errcode_for_file_access() : errcode(sqlstates[failure]),
            has_errno ? errmsg("%s: %m", message) : errmsg("%s", message),
            has_share ? errdetail("The processes of a parallel query share ringkm.memory_limit. "
                                  "With max_parallel_workers_per_gather = 0, one has all of it.")
                      : 0,
            hint != NULL ? errhint("%s", hint) : 0);
}

/* The hosts */

#define CALLBACKS                                                                                  \
    .allocate = allocate, .release = release, .grow_file = grow_file, .close_file = close_file,    \
    .poll = poll_interrupts, .fail = fail

RkHost fit_host = {CALLBACKS};
RkHost labeler_host = {CALLBACKS, .threads = 1, .max_threads = 1};

void host_release_if_idle(void)
{
    if (fit_host.ledger.held > 0)
        return;

    host_end_sharing();
    while (spare_count > 0)
        munmap(spare_pages[--spare_count], RK_HUGE_PAGE);

    /* The core knows nothing of a file whose first growth failed. */
    if (file >= 0) {
        close_file(&fit_host);
        fit_host.ledger = (RkLedger){};
    }
}
