/*
 * test_host.c: a host on the C library.
 */
#include <unistd.h>

#include "support.h"

[[noreturn]] static void escape(TestHost *test, int failure)
{
    test->failure = failure;
    CHECK(test->escape);
    longjmp(*test->escape, 1);
}

static bool is_due(TestHost *test, Fault fault)
{
    return ++test->calls[fault] == test->fail_at[fault];
}

static void *allocate(RkHost *host, void *, size_t bytes)
{
    TestHost *test = (TestHost *)host;
    void *memory;

    if (is_due(test, FAULT_ALLOCATION))
        escape(test, -1);
    CHECK(posix_memalign(&memory, bytes >= RK_HUGE_PAGE ? RK_ALIGNMENT : 8, bytes) == 0);
    /* Nothing may count on fresh memory being zero. */
    memset(memory, 0xff, bytes < 65536 ? bytes : 65536);
    test->allocations++;
    if (host->ledger.held + bytes > test->peak_bytes)
        test->peak_bytes = host->ledger.held + bytes;
    return memory;
}

static void release(RkHost *host, void *memory, size_t)
{
    ((TestHost *)host)->allocations--;
    free(memory);
}

static int grow_file(RkHost *host, int64_t bytes)
{
    TestHost *test = (TestHost *)host;

    if (is_due(test, FAULT_FILE))
        escape(test, -1);
    if (!test->file)
        test->file = tmpfile();
    CHECK(test->file && ftruncate(fileno(test->file), bytes) == 0);
    return test->unwritable_file ? -1 : fileno(test->file);
}

static void close_file(RkHost *host)
{
    TestHost *test = (TestHost *)host;

    CHECK(fclose(test->file) == 0);
    test->file = NULL;
}

static void poll_for_stop(RkHost *host, void (*before_leaving)(void *), void *argument)
{
    if (!is_due((TestHost *)host, FAULT_POLL))
        return;
    if (before_leaving)
        before_leaving(argument);
    escape((TestHost *)host, -1);
}

static void fail(RkHost *host, RkFailure failure, const char *message, const char *)
{
    if (!((TestHost *)host)->escape)
        printf("unexpected failure: %s\n", message);
    escape((TestHost *)host, (int)failure);
}

TestHost test_host(int threads, size_t memory_limit)
{
    return (TestHost){.host = {allocate, release, grow_file, close_file, poll_for_stop, fail,
                               .memory_limit = memory_limit, .threads = threads,
                               .max_threads = RK_MAX_THREADS}};
}

void finish(TestHost *test, RkArena *arena)
{
    rk_arena_destroy(arena);
    CHECK(test->allocations == 0 && !test->file);
    CHECK(test->host.ledger.held == 0 && test->host.ledger.spillable == 0);
}

int all_tables(const RkKernels *tables[MOST_TABLES], bool with_emulated)
{
    int count = rk_kernel_tables(RK_SIMD_AUTO, tables);

#ifdef HAVE_EMULATED_TABLES
    extern const RkKernels rk_emulated_avx512, rk_emulated_avx512_vnni;

    if (with_emulated && count < RK_MAX_TABLES) {
        tables[count++] = &rk_emulated_avx512;
        tables[count++] = &rk_emulated_avx512_vnni;
    }
#else
    (void)with_emulated;
#endif
    return count;
}
