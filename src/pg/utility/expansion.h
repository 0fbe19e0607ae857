/*
 * expansion.h: an exact sum, written out as a few doubles.
 */
#ifndef RINGKM_PG_EXPANSION_H
#define RINGKM_PG_EXPANSION_H

#include "core/pass/exact.h"

/* The terms add up to the sum exactly. The first is the sum, rounded; a sum of 0 has none. */
typedef struct Expansion {
    int count;
    double terms[RK_ALL_LIMBS]; /* each takes more bits than a limb has */
} Expansion;

/* Depends only on the value of the sum, which it uses up. */
static inline void expand_sum(const RkKernels *kernels, RkExact *sum, Expansion *expansion)
{
    double term;

    expansion->count = 0;
    while ((term = rk_exact_value(kernels, sum).high) != 0) {
        expansion->terms[expansion->count++] = term;
        rk_exact_add(sum, -term);
    }
}

#endif
