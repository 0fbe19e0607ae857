/*
 * thread_pool.h: the threads of a fit. Worker 0 is the host's own thread.
 *
 * The other workers call nothing in the host and allocate nothing. Whenever the work is to stop,
 * they have all ended before worker 0 leaves, so a job may live on its stack.
 */
#ifndef RINGKM_THREAD_POOL_H
#define RINGKM_THREAD_POOL_H

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>

#include "core/base/arena.h"

typedef struct RkThreadPool RkThreadPool;

typedef struct RkWorker {
    /* The ring steps that it has begun. Its successor watches this. */
    alignas(RK_ALIGNMENT) atomic_int_fast64_t steps;
    alignas(RK_ALIGNMENT) atomic_bool asleep;
    pthread_mutex_t lock;
    pthread_cond_t alarm;
    pthread_t thread;
    jmp_buf exit;
    RkThreadPool *pool;
    int index;
} RkWorker;

typedef void RkTask(RkWorker *worker, void *job);

struct RkThreadPool {
    RkHost *host;
    int size;
    int started; /* threads, not counting the host's */
    bool spins;
    RkWorker *workers;
    atomic_bool stopping;
    atomic_int file_error;

    alignas(RK_ALIGNMENT) atomic_int_fast64_t tasks_begun;
    RkTask *task;
    void *job;
    alignas(RK_ALIGNMENT) atomic_int_fast64_t tasks_ended; /* summed over the threads */
};

/*
 * The threads end when the arena does. If some cannot be started the pool is smaller, unless the
 * host names a number of threads: then that is a failure.
 */
RkThreadPool *rk_pool_create(RkArena *arena, int size);

/* Every worker runs the task; returns when all have. */
void rk_pool_run(RkThreadPool *pool, RkTask *task, void *job);

/* Does not return if the work is to stop. Call it every few milliseconds. */
void rk_worker_poll(RkWorker *worker);

/* Stops the work, as an error of the temporary file, unless error is 0. */
void rk_worker_check_file(RkWorker *worker, int error);

/* Waits, abortably, until the counter reaches the target. Whoever raises it wakes the waiter. */
void rk_worker_await(RkWorker *worker, atomic_int_fast64_t *counter, int64_t target);
void rk_worker_wake(RkWorker *worker);

#endif
