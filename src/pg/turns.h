/*
 * turns.h: keeps a parallel query that has more processes than ringkm.max_threads within that cap.
 */
#ifndef RINGKM_PG_TURNS_H
#define RINGKM_PG_TURNS_H

#pragma GCC visibility push(hidden)

#define NO_TURN (-1)

/*
 * Waits until fewer than so many of the query's other processes have a turn, and returns one. Its
 * holder must not wait for any of them. An error gives it back.
 */
int turn_take(int turns);

/* Does nothing for NO_TURN. */
void turn_give_back(int turn);

#pragma GCC visibility pop

#endif
