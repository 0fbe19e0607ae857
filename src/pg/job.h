/*
 * job.h: a top arena of the core, tied to the life of a memory context.
 */
#ifndef RINGKM_PG_JOB_H
#define RINGKM_PG_JOB_H

#include "lib/ilist.h"
#include "storage/ipc.h"

#include "core/base/arena.h"
#include "pg/turns.h"

#pragma GCC visibility push(hidden)

/* Starts zeroed, and must stay allocated in its owner until that is reset. */
typedef struct Job {
    RkArena *arena; /* NULL unless the job is running */
    bool shares;    /* other processes of a parallel operation may be running such jobs too */
    MemoryContextCallback on_reset;
    dlist_node link;
} Job;

/* A job that has ended may begin again, with the same owner. */
void job_begin(Job *job, RkHost *host, MemoryContext owner);

/* Destroys the arena, if there is one. Resetting the owner or ending the transaction does too. */
void job_end(Job *job);

/* For JOB_RUN: renews the job's share of the caps, and waits if that is less than one thread. */
int job_await_turn(Job *job);

void job_abandon(int code, Datum job);

/* For a call that may start threads: they stop at once on an error or the backend's exit. */
#define JOB_RUN(job, call)                                                                         \
    do {                                                                                           \
        const int job_turn = job_await_turn(job);                                                  \
        PG_ENSURE_ERROR_CLEANUP(job_abandon, PointerGetDatum(job));                                \
        {                                                                                          \
            call;                                                                                  \
        }                                                                                          \
        PG_END_ENSURE_ERROR_CLEANUP(job_abandon, PointerGetDatum(job));                            \
        turn_give_back(job_turn);                                                                  \
    } while (0)

#pragma GCC visibility pop

#endif
