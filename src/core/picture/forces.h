/*
 * forces.h: springs between points on a map, each as long at rest as its centers are apart.
 */
#ifndef RINGKM_FORCES_H
#define RINGKM_FORCES_H

#include "core/pass/pass.h"
#include "core/picture/picture.h"

/* The points that pull and push. Arrays by point, distances too, are padded as doubles are. */
typedef struct RkField {
    int count;
    double *x, *y;
    double *masses; /* they add up to 1, and are 0 in the padding */
} RkField;

/* Its points are at the origin and have no mass yet. */
RkField rk_field_create(RkArena *arena, int capacity);

/* Lets one more point come to rest in the field, from a start. Any thread may. */
RkPoint rk_settle(const RkField *field, const double *distances, RkPoint start);

/* Lets the field's own points move, for at most so many steps. distances is [count][pitch]. */
void rk_relax(RkPass *pass, RkField *field, const double *distances, int pitch, int steps);

#endif
