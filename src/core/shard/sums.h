/*
 * sums.h: exact sums of rows that widen on demand, since a shard cannot know their range.
 *
 * An empty one has no limbs and only a stride.
 */
#ifndef RINGKM_SUMS_H
#define RINGKM_SUMS_H

#include "core/pass/exact.h"
#include "core/shard/wire.h"
#include "core/store/space.h"

void rk_sums_merge(RkArena *arena, RkLimbs *sums, RkLimbs other);

/* The row is dense and padded. scratch holds two such rows. */
void rk_sums_subtract(RkArena *arena, const RkKernels *kernels, RkLimbs *sums, const double *row,
                      double *scratch);

/* Room for the limbs of any sum of this stride, in the two calls below. */
int64_t *rk_sums_scratch(RkArena *arena, int stride);

/* Equal sums give equal bytes, and carry nothing over: each takes 2^31 more terms afterwards. */
void rk_sums_write(RkWriter *writer, RkLimbs sums, int64_t *scratch);

/* sums comes in with its stride, and with scratch for its limbs. False if the bytes are invalid. */
bool rk_sums_read(RkReader *reader, RkLimbs *sums);

#endif
