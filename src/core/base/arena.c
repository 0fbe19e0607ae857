/*
 * arena.c: the statement's memory budget, and which extents give way when it runs out.
 */
#include "core/base/arena.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/extent.h"

/*
 * How far past the limit we go for what cannot spill, and for extents still being filled, so that
 * a small limit slows a fit and does not stop it. Both stay within the 64 MB that the docs allow.
 */
#define WORKING_ALLOWANCE ((size_t)44 << 20)
#define FILLING_ALLOWANCE ((size_t)16 << 20)

/* Up to here PostgreSQL rounds a request up, and so must the count of what is held. */
#define LARGEST_ROUNDED 8192
#define BYTES_BETWEEN_POLLS ((size_t)8 << 20)

typedef struct RkAllocation {
    struct RkAllocation *previous, *next; /* in the arena */
    struct RkAllocation *older, *newer;   /* among extents of one kind */
    RkExtent *extent;
    RkArena *arena;
    void *start;
    size_t bytes;
} RkAllocation;

static_assert(sizeof(RkAllocation) <= RK_ALIGNMENT, "the header must fit the alignment");

/* An extent's header lies outside its memory, so the first to write there takes the page fault. */
typedef struct TrackedExtent {
    RkExtent extent;
    RkAllocation allocation;
} TrackedExtent;

typedef struct Cleanup {
    void (*run)(void *);
    void *argument;
    struct Cleanup *next;
} Cleanup;

struct RkArena {
    RkHost *host;
    void *owner;
    RkArena *parent, *children, *sibling;
    RkAllocation *allocations;
    RkExtent *extents;
    Cleanup *cleanups;
    size_t expected; /* a limit that is enough for the work under this arena; 0 if unknown */
};

void rk_poll(RkHost *host)
{
    host->poll(host, NULL, NULL);
}

void rk_fail(RkHost *host, RkFailure failure, const char *hint, const char *format, ...)
{
    int cause = errno;
    char message[256];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    errno = cause;
    host->fail(host, failure, message, hint);
    abort();
}

RkArena *rk_arena_create(RkHost *host, void *owner)
{
    RkArena *arena = host->allocate(host, owner, sizeof *arena);

    *arena = (RkArena){.host = host, .owner = owner};
    return arena;
}

RkArena *rk_arena_child(RkArena *parent)
{
    RkArena *arena = rk_arena_create(parent->host, NULL);

    arena->parent = parent;
    arena->sibling = parent->children;
    parent->children = arena;
    return arena;
}

RkHost *rk_arena_host(const RkArena *arena)
{
    return arena->host;
}

void rk_arena_defer(RkArena *arena, void (*cleanup)(void *), void *argument)
{
    Cleanup *entry = RK_NEW(arena, Cleanup, 1);

    *entry = (Cleanup){cleanup, argument, arena->cleanups};
    arena->cleanups = entry;
}

static RkAllocation *allocation_of(RkExtent *extent)
{
    return &((TrackedExtent *)extent)->allocation;
}

static void enlist(RkLedger *ledger, RkAllocation *allocation)
{
    RkExtentKind kind = allocation->extent->kind;

    allocation->older = ledger->newest[kind];
    allocation->newer = NULL;
    *(allocation->older ? &allocation->older->newer : &ledger->oldest[kind]) = allocation;
    ledger->newest[kind] = allocation;
    ledger->spillable += allocation->bytes;
}

static void delist(RkLedger *ledger, RkAllocation *allocation)
{
    RkExtentKind kind = allocation->extent->kind;

    *(allocation->older ? &allocation->older->newer : &ledger->oldest[kind]) = allocation->newer;
    *(allocation->newer ? &allocation->newer->older : &ledger->newest[kind]) = allocation->older;
    ledger->spillable -= allocation->bytes;
}

static void release(RkAllocation *allocation)
{
    RkArena *arena = allocation->arena;
    RkHost *host = arena->host;

    if (allocation->extent) {
        delist(&host->ledger, allocation);
        allocation->extent->memory = NULL;
    }
    *(allocation->previous ? &allocation->previous->next : &arena->allocations) = allocation->next;
    if (allocation->next)
        allocation->next->previous = allocation->previous;
    assert(host->ledger.held >= allocation->bytes);
    host->ledger.held -= allocation->bytes;
    host->release(host, allocation->start, allocation->bytes);
}

void rk_free(void *memory)
{
    release((RkAllocation *)((char *)memory - RK_ALIGNMENT));
}

void rk_arena_destroy(RkArena *arena)
{
    for (Cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->run(cleanup->argument);
    while (arena->children)
        rk_arena_destroy(arena->children);
    for (RkExtent *extent = arena->extents; extent; extent = extent->next) {
        if (extent->memory)
            release(allocation_of(extent));
        if (extent->offset >= 0)
            rk_extent_release_file(arena->host, extent);
    }
    while (arena->allocations)
        release(arena->allocations);
    if (arena->parent) {
        RkArena **link = &arena->parent->children;

        while (*link != arena)
            link = &(*link)->sibling;
        *link = arena->sibling;
    }
    arena->host->release(arena->host, arena, sizeof *arena);
}

/* Moves extents of one kind to the file, oldest first. Returns whether bytes more now fit. */
static bool spill(RkHost *host, RkExtentKind kind, size_t bytes, size_t ceiling)
{
    RkLedger *ledger = &host->ledger;

    while (ledger->held + bytes > ceiling) {
        if (!ledger->oldest[kind])
            return false;

        RkExtent *extent = ledger->oldest[kind]->extent;

        rk_poll(host);
        if (extent->offset < 0)
            rk_extent_claim_file(host, extent);

        int error = rk_extent_write(host, extent, 0, extent->memory, extent->used);

        if (error)
            rk_fail_file(host, error);
        release(allocation_of(extent));
    }
    return true;
}

/* This process's share of an allowance. */
static size_t allowed(const RkHost *host, size_t allowance)
{
    return allowance / (size_t)(host->peers + 1);
}

size_t rk_working_room(const RkHost *host)
{
    size_t working = host->ledger.held - host->ledger.spillable;
    size_t ceiling = host->memory_limit + allowed(host, WORKING_ALLOWANCE);

    return working < ceiling ? ceiling - working : 0;
}

bool rk_can_spare(const RkHost *host, double share)
{
    return (double)rk_working_room(host) >
           share * (double)host->memory_limit + 0.75 * (double)allowed(host, WORKING_ALLOWANCE);
}

void rk_arena_expect(RkArena *arena, size_t bytes)
{
    arena->expected = bytes > arena->expected ? bytes : arena->expected;
}

/* The allocation that happens to fail says nothing of those to come, so it gives no figure. */
[[noreturn]] static void fail_memory(RkHost *host, const RkArena *arena)
{
    static const char hint[] = "Ask for fewer clusters, by a lower k or a higher threshold, or for "
                               "fewer groups at once; or raise ringkm.memory_limit.";
    /* Both figures are for the setting, which the processes of a parallel query share equally. */
    const size_t processes = (size_t)host->peers + 1;
    const size_t kilobytes = (host->memory_limit * processes + 1023) >> 10;
    size_t expected = 0;

    /* The outermost figure covers the most work. */
    for (; arena; arena = arena->parent)
        expected = arena->expected > 0 ? arena->expected : expected;
    if (expected > host->memory_limit)
        rk_fail(host, RK_FAIL_MEMORY_LIMIT, hint,
                "fit needs %zu MB of memory besides its rows, but the limit is %zu kB",
                (expected * processes >> 20) + 1, kilobytes);
    rk_fail(host, RK_FAIL_MEMORY_LIMIT, hint,
            "centers and working memory do not fit within the limit of %zu kB", kilobytes);
}

void rk_arena_require(const RkArena *arena, size_t bytes)
{
    if (bytes > rk_working_room(arena->host))
        fail_memory(arena->host, arena);
}

void rk_make_room(RkHost *host, size_t bytes)
{
    if (bytes > rk_working_room(host))
        fail_memory(host, NULL);
    if (!spill(host, RK_EXTENT_ROWS, bytes, host->memory_limit) &&
        !spill(host, RK_EXTENT_COLUMN, bytes, host->memory_limit))
        spill(host, RK_EXTENT_FILLING, bytes,
              host->memory_limit + allowed(host, FILLING_ALLOWANCE));
}

/* With the header, and room to align what the host does not. Small sizes go by powers of two. */
static size_t gross_size(size_t bytes)
{
    const size_t gross =
        bytes + (bytes + RK_ALIGNMENT < RK_HUGE_PAGE ? 2 * RK_ALIGNMENT : RK_ALIGNMENT);

    return gross > LARGEST_ROUNDED ? gross : (size_t)1 << (64 - __builtin_clzll(gross - 1));
}

/* Without an allocation to fill in, it puts one just before the memory. */
static void *allocate(RkArena *arena, size_t bytes, size_t freed, RkAllocation *allocation)
{
    RkHost *host = arena->host;
    const size_t gross = gross_size(bytes), growth = gross > freed ? gross - freed : 0;

    if (host->ledger.held + growth > host->memory_limit) {
        rk_arena_require(arena, growth);
        rk_make_room(host, growth);
    }

    char *start = host->allocate(host, arena->owner, gross);
    char *header = start + (-(uintptr_t)start & (RK_ALIGNMENT - 1));

    allocation = allocation ? allocation : (RkAllocation *)header;
    *allocation =
        (RkAllocation){.next = arena->allocations, .arena = arena, .start = start, .bytes = gross};
    if (allocation->next)
        allocation->next->previous = allocation;
    arena->allocations = allocation;
    host->ledger.held += gross;
    return header + RK_ALIGNMENT;
}

void *rk_alloc_replacing(RkArena *arena, size_t bytes, size_t freed)
{
    return allocate(arena, bytes, freed, NULL);
}

void *rk_alloc(RkArena *arena, size_t bytes)
{
    return rk_alloc_replacing(arena, bytes, 0);
}

void *rk_alloc_zero(RkArena *arena, size_t bytes)
{
    char *memory = rk_alloc(arena, bytes);
    size_t done = 0;

    for (; bytes - done > BYTES_BETWEEN_POLLS; done += BYTES_BETWEEN_POLLS) {
        memset(memory + done, 0, BYTES_BETWEEN_POLLS);
        rk_poll(arena->host);
    }
    memset(memory + done, 0, bytes - done);
    return memory;
}

void rk_copy(RkHost *host, void *to, const void *from, size_t bytes)
{
    size_t done = 0;

    for (; bytes - done > BYTES_BETWEEN_POLLS; done += BYTES_BETWEEN_POLLS) {
        memcpy((char *)to + done, (const char *)from + done, BYTES_BETWEEN_POLLS);
        rk_poll(host);
    }
    memcpy((char *)to + done, (const char *)from + done, bytes - done);
}

void *rk_grow(RkArena *arena, void *array, size_t item_bytes, int *capacity)
{
    const int grown = *capacity == 0 ? 4 : *capacity > INT32_MAX / 2 ? INT32_MAX : 2 * *capacity;
    void *larger = rk_alloc(arena, item_bytes * grown);

    if (array) {
        rk_copy(arena->host, larger, array, item_bytes * *capacity);
        rk_free(array);
    }
    *capacity = grown;
    return larger;
}

static RkExtent *new_extent(RkArena *arena, RkExtentKind kind, size_t used)
{
    RkExtent *extent = &RK_NEW(arena, TrackedExtent, 1)->extent;

    *extent = (RkExtent){.offset = -1, .used = used, .kind = kind, .next = arena->extents};
    arena->extents = extent;
    return extent;
}

static void give_memory(RkArena *arena, RkExtent *extent, size_t bytes)
{
    extent->memory = allocate(arena, bytes, 0, allocation_of(extent));
    allocation_of(extent)->extent = extent;
    enlist(&arena->host->ledger, allocation_of(extent));
}

RkExtent *rk_extent_for_rows(RkArena *arena, size_t bytes)
{
    RkExtent *extent = new_extent(arena, RK_EXTENT_FILLING, 0);

    give_memory(arena, extent, bytes);
    return extent;
}

void rk_extent_filled(RkHost *host, RkExtent *extent)
{
    if (!extent->memory)
        return;
    delist(&host->ledger, allocation_of(extent));
    extent->kind = RK_EXTENT_ROWS;
    enlist(&host->ledger, allocation_of(extent));
}

RkExtent *rk_extent_for_column(RkArena *arena, size_t bytes)
{
    RkHost *host = arena->host;
    RkExtent *extent = new_extent(arena, RK_EXTENT_COLUMN, bytes);

    /* One column does not push out another, which was made first because it is needed more. */
    if (!spill(host, RK_EXTENT_ROWS, gross_size(bytes), host->memory_limit)) {
        rk_extent_claim_file(host, extent);
        return extent;
    }
    give_memory(arena, extent, bytes);
    /* Unused bytes may go to the file too. Only huge pages never held anything but a fit's data. */
    if (gross_size(bytes) < RK_HUGE_PAGE)
        memset(extent->memory, 0, bytes);
    return extent;
}
