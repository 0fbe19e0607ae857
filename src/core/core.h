/*
 * core.h: what a host calls to collect rows, to fit them, and to use a model on them.
 *
 * Results live in the arena that is passed in. Threads end before any call returns. After a
 * longjmp, destroy the arena at once.
 *
 * The store of a fit holds at least one row and takes no more afterwards. The model's skipped is
 * left at 0. If labels is not NULL, it receives those of the store's rows.
 *
 * A fit reports to the host's observer, and leaves its result on offer there. Asked to finish, it
 * stops improving, counts the rows as always, and returns a model that has not converged.
 */
#ifndef RINGKM_CORE_H
#define RINGKM_CORE_H

#include "core/apply/labeler.h"
#include "core/apply/score.h"
#include "core/kmeans/kmeans.h"
#include "core/threshold/incremental.h"

#endif
