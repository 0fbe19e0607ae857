/*
 * drawn.h: the weighted samples that stand for the rows of all shards.
 */
#ifndef RINGKM_DRAWN_H
#define RINGKM_DRAWN_H

#include "core/shard/partial.h"
#include "core/store/store.h"

/* How many rows to draw at most. Fails if no model could hold the clusters. */
int64_t rk_drawn_size(RkHost *host, const RkOptions *options, int64_t clusters, int64_t rows,
                      int dims);

/* The mean number of copies of the picks that do not stand out in the sketch, which may be NULL. */
double rk_usual_copies(const RkPicks *picks, const RkCopies *sketch);

/*
 * The result's picks, in a new child of parent. Each row stands for its copies, and for more if it
 * needed luck to beat the cutoff. That is raised if the picks are full.
 */
RkStore *rk_drawn_store(RkArena *parent, RkPartial *result, double *cutoff);

/* The caller's options, with more restarts where those are cheap. */
RkOptions rk_drawn_options(RkOptions options, const RkStore *sample, int64_t k, int64_t all_rows);

/* For RK_FAR: relocates centers of the result's counted model, if that should pay, and says so. */
bool rk_drawn_relocate(RkPartial *result, RkModel *counted);

#endif
