/*
 * gather.h: Papenhausen's figure 3. Each row in turn joins the nearest center if that is within
 * the threshold, and moves it, or else founds a cluster.
 */
#ifndef RINGKM_GATHER_H
#define RINGKM_GATHER_H

#include "core/index/index.h"
#include "core/pass/order.h"

typedef struct RkGathering RkGathering;

/* Centers from position first_moving on follow their rows; the others stay. */
RkGathering *rk_gather_start(RkArena *arena, RkCenterSet *center_set, double threshold,
                             int first_moving);

/* Is told where each row went, when the center set has it there. Returns whether to go on. */
typedef bool RkJoinHook(const RkPick *pick, int center, void *argument);

/* Takes the order's rows until there are no more, or the hook, which may be NULL, says to stop. */
void rk_gather(RkGathering *job, RkOrder *order, RkJoinHook *hook, void *argument);

#endif
