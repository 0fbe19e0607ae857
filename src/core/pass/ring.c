/*
 * ring.c: the order of the ring's steps.
 *
 * A member waits only for its predecessor. That is also enough to keep it from overwriting a slice
 * that its successor has yet to read: it next writes that slice P - 1 steps after the read, and
 * the wait for that step reaches back round the ring to the successor.
 */
#include "core/pass/ring.h"

void rk_ring_reset(RkCrew *crew)
{
    for (int i = 0; i < crew->size; i++)
        atomic_store(&crew->members[i].steps, 0);
}

void rk_ring_reduce(RkMember *member, int size, RkRingTransfer *transfer, void *job)
{
    const int to = member->index, from = (to + size - 1) % size;
    RkMember *members = member->crew->members;

    for (int step = 0; step < 2 * (size - 1); step++) {
        int64_t done = atomic_fetch_add(&member->steps, 1) + 1;

        rk_member_wake(&members[(to + 1) % size]);
        rk_member_await(member, &members[from].steps, done);
        transfer(member, (RkRingStep){from, to, (from - step + 2 * size) % size, step < size - 1},
                 job);
    }
}
