/*
 * tally.h: exact totals by cluster: the sum of its rows, their number and their weight.
 *
 * In a pass each thread adds to a part of its own, and the parts then go round the ring; or if the
 * sums are large, the threads share them. Sums, sizes and weights carry over from pass to pass, so
 * that only rows that move need be touched.
 */
#ifndef RINGKM_TALLY_H
#define RINGKM_TALLY_H

#include "core/pass/exact.h"
#include "core/pass/pass.h"

#define RK_NO_CLUSTER (-1)

typedef struct RkTally RkTally;

RkTally *rk_tally_create(RkArena *arena, RkPass *pass, const RkStore *store, int clusters);

/*
 * Runs a task that moves rows. If some row needs more limbs than there are, they are widened, and
 * the sums are built again by recount, which moves every row from RK_NO_CLUSTER to where it is.
 */
void rk_tally_moves(RkTally *tally, RkTileTask *task, RkTileTask *recount, void *job);

/* For such a task. The cluster that it comes from may be RK_NO_CLUSTER. */
void rk_tally_move(RkTally *tally, RkTile *tile, const RkRow *row, double weight, int from, int to);
/* The same for a stored row, at most once in a pass. It is faster with large sums. */
void rk_tally_move_row(RkTally *tally, RkTile *tile, int row, int from, int to);
/* Also for such a task: counts changes of label, and adds to the fall in cost. */
void rk_tally_note(RkTally *tally, const RkTile *tile, int moved, double fall);

/* Moves a row that is in the tally, between passes. */
void rk_tally_move_now(RkTally *tally, const RkRow *row, double weight, int from, int to);

/* The totals, between passes. */

int64_t rk_tally_moved(const RkTally *tally);
double rk_tally_fall(const RkTally *tally);
/* Whether the cluster gained or lost a row in the last pass of moves, or since. */
bool rk_tally_changed(const RkTally *tally, int cluster);
int64_t rk_tally_size(const RkTally *tally, int cluster);
double rk_tally_weight(const RkTally *tally, int cluster);
/* The cluster has some rows. */
RkLimbs rk_tally_sums(const RkTally *tally, int cluster);
/* The cluster has some weight. Any thread may call this. */
void rk_tally_mean(const RkTally *tally, int cluster, double *mean);

#endif
