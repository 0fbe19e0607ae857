/*
 * rounds.h: Papenhausen's figure 4. Each round founds some clusters from unclustered rows, then
 * iterates them over all rows that are not yet within the sub-threshold of a center.
 */
#ifndef RINGKM_ROUNDS_H
#define RINGKM_ROUNDS_H

#include "core/threshold/absorb.h"
#include "core/threshold/progress.h"

/*
 * Appends to the center set, whose centers so far count as an earlier round's. keys give the order,
 * as for rk_order_create. Returns the number of rounds, which stop early if the fit is to finish.
 */
int rk_gather_rounds(RkArena *parent, RkCenterSet *center_set, const RkStore *store, RkColumn *keys,
                     const RkThresholdOptions *options, int max_iter, RkMembers *members,
                     RkThresholdProgress *progress);

#endif
