/*
 * standardize.h: each column's weighted population standard deviation.
 */
#ifndef RINGKM_STANDARDIZE_H
#define RINGKM_STANDARDIZE_H

#include "core/pass/pass.h"

/* Padded, in the arena. A constant column gets 1. */
double *rk_column_deviations(RkArena *arena, RkPass *pass, const RkStore *store);

#endif
