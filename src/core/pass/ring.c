/*
 * ring.c: the order of the ring's steps.
 *
 * A worker waits only for its predecessor. That is also enough to keep it from overwriting a slice
 * that its successor has yet to read: it next writes that slice P - 1 steps after the read, and
 * the wait for that step reaches back round the ring to the successor.
 */
#include "core/pass/ring.h"

void rk_ring_reset(RkThreadPool *pool)
{
    for (int i = 0; i < pool->size; i++)
        atomic_store(&pool->workers[i].steps, 0);
}

void rk_ring_reduce(RkWorker *worker, int size, RkRingTransfer *transfer, void *job)
{
    const int to = worker->index, from = (to + size - 1) % size;
    RkWorker *workers = worker->pool->workers;

    for (int step = 0; step < 2 * (size - 1); step++) {
        int64_t done = atomic_fetch_add(&worker->steps, 1) + 1;

        rk_worker_wake(&workers[(to + 1) % size]);
        rk_worker_await(worker, &workers[from].steps, done);
        transfer(worker, (RkRingStep){from, to, (from - step + 2 * size) % size, step < size - 1},
                 job);
    }
}
