/*
 * start.h: the centers that Lloyd's iterations on all rows start from, by the option init.
 */
#ifndef RINGKM_START_H
#define RINGKM_START_H

#include "core/kmeans/preview.h"
#include "core/kmeans/sample.h"

/* How many rows seeding looks at, if there are as many. */
int rk_seeding_rows(int64_t all_rows, int count);

/*
 * Writes at most count distinct centers, and returns how many. If that is fewer, the store may have
 * more distinct rows only if it has more than rk_seeding_rows. keys is from rk_row_keys.
 * The preview may be left pointing to the centers.
 */
int rk_start_centers(RkArena *parent, RkPass *pass, const RkStore *store, RkColumn *keys,
                     RkInit init, int count, RkRandom *random, double *centers, RkPreview *preview);

#endif
