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

void rk_member_wake(RkMember *member)
{
    if (!atomic_load(&member->asleep))
        return;
    pthread_mutex_lock(&member->lock);
    pthread_cond_signal(&member->alarm);
    pthread_mutex_unlock(&member->lock);
}

static void stop_threads(void *argument)
{
    RkCrew *crew = argument;

    atomic_store(&crew->stopping, true);
    for (int i = 1; i <= crew->started; i++)
        rk_member_wake(&crew->members[i]);
    for (; crew->started > 0; crew->started--)
        pthread_join(crew->members[crew->started].thread, NULL);
}

void rk_member_poll(RkMember *member)
{
    RkCrew *crew = member->crew;
    bool stopping = atomic_load_explicit(&crew->stopping, memory_order_acquire);

    if (member->index > 0) {
        if (stopping)
            longjmp(member->exit, 1);
    } else if (stopping) {
        stop_threads(crew);
        rk_fail_file(crew->host, atomic_load(&crew->file_error));
    } else {
        crew->host->poll(crew->host, stop_threads, crew);
    }
}

void rk_member_check_file(RkMember *member, int error)
{
    if (error == 0)
        return;
    atomic_store(&member->crew->file_error, error);
    atomic_store(&member->crew->stopping, true);
    rk_member_poll(member);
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

void rk_member_await(RkMember *member, atomic_int_fast64_t *counter, int64_t target)
{
    RkCrew *crew = member->crew;

    if (atomic_load(counter) >= target || (crew->spins && spin(counter, target, &crew->stopping)))
        return;
    while (atomic_load(counter) < target) {
        int64_t until = now(CLOCK_REALTIME) + POLL_NANOSECONDS;
        struct timespec deadline = {until / NANOSECONDS, until % NANOSECONDS};

        pthread_mutex_lock(&member->lock);
        atomic_store(&member->asleep, true);
        if (atomic_load(counter) < target && !atomic_load(&crew->stopping)) {
            if (member->index == 0)
                pthread_cond_timedwait(&member->alarm, &member->lock, &deadline);
            else
                pthread_cond_wait(&member->alarm, &member->lock);
        }
        atomic_store(&member->asleep, false);
        pthread_mutex_unlock(&member->lock);
        rk_member_poll(member);
    }
}

static _Noreturn void serve(RkMember *member)
{
    RkCrew *crew = member->crew;

    for (int64_t number = 1;; number++) {
        rk_member_await(member, &crew->tasks_begun, number);
        crew->task(member, crew->job);
        if (atomic_fetch_add(&crew->tasks_ended, 1) + 1 == number * (crew->size - 1))
            rk_member_wake(&crew->members[0]);
    }
}

static void *thread_main(void *argument)
{
    RkMember *member = argument;

    if (setjmp(member->exit) == 0)
        serve(member);
    return NULL;
}

void rk_crew_run(RkCrew *crew, RkTask *task, void *job)
{
    crew->task = task;
    crew->job = job;

    int64_t number = atomic_fetch_add(&crew->tasks_begun, 1) + 1;

    for (int i = 1; i < crew->size; i++)
        rk_member_wake(&crew->members[i]);
    task(&crew->members[0], job);
    rk_member_await(&crew->members[0], &crew->tasks_ended, number * (crew->size - 1));
}

/* The members that go must have no thread. */
static void shrink(RkCrew *crew, int size)
{
    for (; crew->size > size; crew->size--) {
        pthread_cond_destroy(&crew->members[crew->size - 1].alarm);
        pthread_mutex_destroy(&crew->members[crew->size - 1].lock);
    }
}

static void disband(void *argument)
{
    stop_threads(argument);
    shrink(argument, 0);
}

/* Threads inherit the signal mask, and the host's handlers must run on the host's thread. */
static int start_threads(RkCrew *crew)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    int error = pthread_attr_init(&attributes);

    if (error)
        return error;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (!error && crew->started < crew->size - 1) {
        RkMember *member = &crew->members[crew->started + 1];

        error = pthread_create(&member->thread, &attributes, thread_main, member);
        crew->started += !error;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

RkCrew *rk_crew_create(RkArena *arena, int size)
{
    RkCrew *crew = RK_NEW_ZERO(arena, RkCrew, 1);

    crew->host = rk_arena_host(arena);
    crew->size = size;
    crew->members = RK_NEW_ZERO(arena, RkMember, size);
    for (int i = 0; i < size; i++) {
        crew->members[i].crew = crew;
        crew->members[i].index = i;
    }
    if (size == 1)
        return crew;

    static int cpus;

    if (cpus == 0)
        cpus = rk_usable_cpus();
    crew->spins = size <= cpus;
    for (int i = 0; i < size; i++) {
        pthread_mutex_init(&crew->members[i].lock, NULL);
        pthread_cond_init(&crew->members[i].alarm, NULL);
    }
    rk_arena_defer(arena, disband, crew);

    int error = start_threads(crew);

    if (error && crew->host->threads == 0) {
        /* The threads that have started read the size only once they have a task. */
        shrink(crew, crew->started + 1);
    } else if (error) {
        stop_threads(crew);
        errno = error;
        rk_fail(crew->host, RK_FAIL_THREAD,
                "Lower ringkm.threads, or set it to 0 to use as many as can be started.",
                "could not start %d threads", size);
    }
    return crew;
}
