/*
 * plane.h: what gives a map its orientation.
 */
#ifndef RINGKM_PLANE_H
#define RINGKM_PLANE_H

#include "core/picture/landmarks.h"

/* Two axes along which the landmarks' rows spread widely, and which turn little as they change. */
typedef struct RkPlane {
    const RkLandmarks *landmarks;
    double *axes[2];
} RkPlane;

/* The landmarks' unit is not 0. */
RkPlane rk_choose_plane(RkArena *arena, const RkLandmarks *landmarks);

/* Where a selected center falls on the plane, within 1 of the origin. Any thread may ask. */
RkPoint rk_shadow(const RkPlane *plane, const double *center);

/* Turns, mirrors and shifts count points so that the first few come closest to their targets. */
void rk_align(RkPoint *points, int count, const RkPoint *targets, const double *weights, int few);

#endif
