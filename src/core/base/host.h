/*
 * host.h: what the core needs from the program that embeds it.
 *
 * Any callback but release and close_file may longjmp, so only the host's own thread calls them.
 * One host serves all the fits of a statement, which share its memory limit and its file.
 */
#ifndef RINGKM_HOST_H
#define RINGKM_HOST_H

#include <stddef.h>
#include <stdint.h>

/* Requests of this size or more are worth backing with huge pages. */
#define RK_HUGE_PAGE ((size_t)2 << 20)
#define RK_ALIGNMENT 64
#define RK_MAX_THREADS 1024

typedef enum RkSimd {
    RK_SIMD_AUTO,
    RK_SIMD_PORTABLE,
    RK_SIMD_AVX2,
    RK_SIMD_AVX512,
    RK_SIMD_NEON
} RkSimd;

typedef enum RkFailure {
    RK_FAIL_MEMORY_LIMIT, /* what cannot go to the file exceeds memory_limit */
    RK_FAIL_FILE,         /* errno says why */
    RK_FAIL_THREAD,       /* errno says why */
    RK_FAIL_LIMIT,        /* too many rows, or too large a model */
    RK_FAIL_RANGE         /* a result does not fit a double */
} RkFailure;

/* The core's record of the memory and file space in use. A new host zeroes it. */
typedef struct RkLedger {
    size_t held;
    size_t spillable;                           /* the part of held that can move to the file */
    struct RkAllocation *oldest[3], *newest[3]; /* spillable memory, by RkExtentKind */
    int descriptor;
    int64_t file_size;
    int64_t spilled_extents;
    int64_t free_space[48]; /* by log2 of size: 1 + the offset of a chain of unused extents */
} RkLedger;

typedef struct RkHost RkHost;
struct RkHost {
    /*
     * owner is the arena's, or NULL for the working memory of a call. Below RK_HUGE_PAGE any
     * alignment will do; from there on, the result is aligned to RK_ALIGNMENT or better. Never
     * returns NULL.
     */
    void *(*allocate)(RkHost *host, void *owner, size_t bytes);
    void (*release)(RkHost *host, void *memory, size_t bytes);

    /* Opens or lengthens the temporary file. Any thread may use the descriptor until close_file. */
    int (*grow_file)(RkHost *host, int64_t bytes);
    void (*close_file)(RkHost *host);

    /*
     * Returns if the work should go on; must be cheap. Otherwise it calls before_leaving, unless
     * that is NULL, while the caller's stack frames are still intact, and does not return.
     */
    void (*poll)(RkHost *host, void (*before_leaving)(void *), void *argument);

    /* Does not return. hint may be NULL. */
    void (*fail)(RkHost *host, RkFailure failure, const char *message, const char *hint);

    size_t memory_limit;
    int peers; /* other processes, with which it shares what the core may take beyond that limit */
    int threads; /* 0: by the size of the job */
    int max_threads;
    RkSimd simd;
    struct RkDevices *devices;   /* NULL: the CPU does all the work */
    struct RkObserver *observer; /* of the fit that is running; NULL if nobody can watch */

    RkLedger ledger;
};

/* How many CPUs this process may use, by its affinity mask and its control group's quota. */
int rk_usable_cpus(void);

/* The bytes of memory that its machine and its control group allow; INFINITY if unknown. */
double rk_usable_memory(void);

#endif
