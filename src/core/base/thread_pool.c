/*
 * thread_pool.c: starts, synchronises and stops the threads.
 */
#include "core/base/thread_pool.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "core/base/extent.h"

#define STACK_BYTES ((size_t)512 << 10)
#define NANOSECONDS 1000000000L
/* Waking a thread costs tens of microseconds, which is a whole pass of a small fit. */
#define SPIN_NANOSECONDS 200000L
#define POLL_NANOSECONDS 10000000L

void rk_worker_wake(RkWorker *worker)
{
    if (!atomic_load(&worker->asleep))
        return;
    pthread_mutex_lock(&worker->lock);
    pthread_cond_signal(&worker->alarm);
    pthread_mutex_unlock(&worker->lock);
}

static void stop_threads(void *argument)
{
    RkThreadPool *pool = argument;

    atomic_store(&pool->stopping, true);
    for (int i = 1; i <= pool->started; i++)
        rk_worker_wake(&pool->workers[i]);
    for (; pool->started > 0; pool->started--)
        pthread_join(pool->workers[pool->started].thread, NULL);
}

void rk_worker_poll(RkWorker *worker)
{
    RkThreadPool *pool = worker->pool;
    bool stopping = atomic_load_explicit(&pool->stopping, memory_order_acquire);

    if (worker->index > 0) {
        if (stopping)
            longjmp(worker->exit, 1);
    } else if (stopping) {
        stop_threads(pool);
        rk_fail_file(pool->host, atomic_load(&pool->file_error));
    } else {
        pool->host->poll(pool->host, stop_threads, pool);
    }
}

void rk_worker_check_file(RkWorker *worker, int error)
{
    if (error == 0)
        return;
    atomic_store(&worker->pool->file_error, error);
    atomic_store(&worker->pool->stopping, true);
    rk_worker_poll(worker);
}

static int64_t now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static bool spin(atomic_int_fast64_t *counter, int64_t target, atomic_bool *stopping)
{
    const int64_t deadline = now(CLOCK_MONOTONIC) + SPIN_NANOSECONDS;

    for (int turn = 1; now(CLOCK_MONOTONIC) < deadline && !atomic_load(stopping); turn++) {
        if (atomic_load(counter) >= target)
            return true;
        /* On a busy server, the thread we wait for may be waiting for this CPU. */
        if (turn % 128 == 0)
            sched_yield();
    }
    return false;
}

void rk_worker_await(RkWorker *worker, atomic_int_fast64_t *counter, int64_t target)
{
    RkThreadPool *pool = worker->pool;

    if (atomic_load(counter) >= target || (pool->spins && spin(counter, target, &pool->stopping)))
        return;
    while (atomic_load(counter) < target) {
        int64_t until = now(CLOCK_REALTIME) + POLL_NANOSECONDS;
        struct timespec deadline = {until / NANOSECONDS, until % NANOSECONDS};

        pthread_mutex_lock(&worker->lock);
        atomic_store(&worker->asleep, true);
        if (atomic_load(counter) < target && !atomic_load(&pool->stopping)) {
            if (worker->index == 0)
                pthread_cond_timedwait(&worker->alarm, &worker->lock, &deadline);
            else
                pthread_cond_wait(&worker->alarm, &worker->lock);
        }
        atomic_store(&worker->asleep, false);
        pthread_mutex_unlock(&worker->lock);
        rk_worker_poll(worker);
    }
}

[[noreturn]] static void serve(RkWorker *worker)
{
    RkThreadPool *pool = worker->pool;

    for (int64_t number = 1;; number++) {
        rk_worker_await(worker, &pool->tasks_begun, number);
        pool->task(worker, pool->job);
        if (atomic_fetch_add(&pool->tasks_ended, 1) + 1 == number * (pool->size - 1))
            rk_worker_wake(&pool->workers[0]);
    }
}

static void *thread_main(void *argument)
{
    RkWorker *worker = argument;

    if (setjmp(worker->exit) == 0)
        serve(worker);
    return NULL;
}

void rk_pool_run(RkThreadPool *pool, RkTask *task, void *job)
{
    pool->task = task;
    pool->job = job;

    int64_t number = atomic_fetch_add(&pool->tasks_begun, 1) + 1;

    for (int i = 1; i < pool->size; i++)
        rk_worker_wake(&pool->workers[i]);
    task(&pool->workers[0], job);
    rk_worker_await(&pool->workers[0], &pool->tasks_ended, number * (pool->size - 1));
}

/* The workers that go must have no thread. */
static void shrink(RkThreadPool *pool, int size)
{
    for (; pool->size > size; pool->size--) {
        pthread_cond_destroy(&pool->workers[pool->size - 1].alarm);
        pthread_mutex_destroy(&pool->workers[pool->size - 1].lock);
    }
}

static void disband(void *argument)
{
    stop_threads(argument);
    shrink(argument, 0);
}

/* Threads inherit the signal mask, and the host's handlers must run on the host's thread. */
static int start_threads(RkThreadPool *pool)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    int error = pthread_attr_init(&attributes);

    if (error)
        return error;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (!error && pool->started < pool->size - 1) {
        RkWorker *worker = &pool->workers[pool->started + 1];

        error = pthread_create(&worker->thread, &attributes, thread_main, worker);
        pool->started += !error;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

RkThreadPool *rk_pool_create(RkArena *arena, int size)
{
    RkThreadPool *pool = RK_NEW_ZERO(arena, RkThreadPool, 1);

    pool->host = rk_arena_host(arena);
    pool->size = size;
    pool->workers = RK_NEW_ZERO(arena, RkWorker, size);
    for (int i = 0; i < size; i++) {
        pool->workers[i].pool = pool;
        pool->workers[i].index = i;
    }
    if (size == 1)
        return pool;

    static int cpus;

    if (cpus == 0)
        cpus = rk_usable_cpus();
    pool->spins = size <= cpus;
    for (int i = 0; i < size; i++) {
        pthread_mutex_init(&pool->workers[i].lock, NULL);
        pthread_cond_init(&pool->workers[i].alarm, NULL);
    }
    rk_arena_defer(arena, disband, pool);

    int error = start_threads(pool);

    if (error && pool->host->threads == 0) {
        /* The threads that have started read the size only once they have a task. */
        shrink(pool, pool->started + 1);
    } else if (error) {
        stop_threads(pool);
        errno = error;
        rk_fail(pool->host, RK_FAIL_THREAD,
                "Lower ringkm.threads, or set it to 0 to use as many as can be started.",
                "could not start %d threads", size);
    }
    return pool;
}
