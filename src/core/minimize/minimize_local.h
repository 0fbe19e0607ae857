/*
 * minimize_local.h: the search for a minimum near a point, and the two methods that it combines.
 *
 * Each takes a feasible point and leaves it no worse. The methods begin no step once the box's
 * count of evaluations has reached the deadline.
 */
#ifndef RINGKM_MINIMIZE_LOCAL_H
#define RINGKM_MINIMIZE_LOCAL_H

#include "core/minimize/minimize_box.h"

void rk_search_locally(RkArena *parent, RkBox *box, RkBoxPoint *point);

/* Fast where the objective is smooth. spacing, of its differences, is a share for a small step. */
void rk_descend_by_gradient(RkArena *parent, RkBox *box, RkBoxPoint *point, double spacing,
                            int64_t deadline);

/* Only compares values, so it copes with kinks, steps and the edge of the feasible region. */
void rk_descend_by_simplex(RkArena *parent, RkBox *box, RkBoxPoint *point, int64_t deadline);

#endif
