/*
 * descent.h: a run on all rows: Lloyd's iterations, and relocations for as long as they pay.
 */
#ifndef RINGKM_DESCENT_H
#define RINGKM_DESCENT_H

#include "core/base/hash.h"
#include "core/kmeans/lloyd.h"

typedef struct RkDescent {
    RkLloyd *lloyd;
    const RkOptions *options;
    RkColumn *keys; /* from rk_row_keys */
    RkColumn *assignments;
    RkRandom *random;
    double *spare_centers; /* scratch, as large as the run's */
} RkDescent;

/* Returns the cost. The run is left measured, and the assignments are those of its last centers. */
double rk_descend(const RkDescent *descent);

/* Without iterations, the plain kinds of seeding give just their seeds. */
static inline bool rk_may_relocate(const RkOptions *options, int clusters)
{
    return clusters > 1 && (options->max_iter > 0 || options->init == RK_INIT_AUTO);
}

#endif
