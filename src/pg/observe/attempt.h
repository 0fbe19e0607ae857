/*
 * attempt.h: mapping shared memory where a failure must not fail the fit.
 */
#ifndef RINGKM_PG_ATTEMPT_H
#define RINGKM_PG_ATTEMPT_H

#pragma GCC visibility push(hidden)

/*
 * Runs the function, and returns false in place of its error, whose message goes to cause unless
 * that is NULL. The function may take LWLocks and map segments, but must need no other clean-up.
 * The caller must hold no LWLock. The segments belong to no resource owner.
 */
bool attempt(void (*function)(void *), void *argument, char *cause, size_t cause_size);

#pragma GCC visibility pop

#endif
