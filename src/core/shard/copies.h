/*
 * copies.h: a count-min sketch (Cormode and Muthukrishnan) of how often each row occurs.
 *
 * Copies of a row share its hash, so a sample takes all of them or none. The sketch finds the rows
 * that are too common to be left to that chance.
 */
#ifndef RINGKM_COPIES_H
#define RINGKM_COPIES_H

#include <stdint.h>

#define RK_SKETCH_DEPTH 3
#define RK_SKETCH_WIDTH 16384

typedef struct RkCopies {
    uint32_t counts[RK_SKETCH_DEPTH][RK_SKETCH_WIDTH]; /* they stop at their highest value */
} RkCopies;

void rk_copies_add(RkCopies *sketch, uint64_t hash);
void rk_copies_merge(RkCopies *sketch, const RkCopies *other);

/* Takes off what other rows add to a count. Returns whether any row stands out from that. */
bool rk_copies_sharpen(RkCopies *sketch);

/* After sharpening: about how many copies there are, or 0 if they do not stand out. */
uint32_t rk_copies_estimate(const RkCopies *sketch, uint64_t hash);

#endif
