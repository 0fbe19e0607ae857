/*
 * plane.h: what gives a map its orientation.
 */
#ifndef RINGKM_PLANE_H
#define RINGKM_PLANE_H

#include "core/picture/landmarks.h"

/* Two axes through the landmarks' origin, at right angles. */
typedef struct RkPlane {
    const RkLandmarks *landmarks;
    double *axes[2];
} RkPlane;

/* A random plane, after so many steps of the power method. The landmarks' unit is not 0. */
RkPlane rk_choose_plane(RkArena *arena, const RkLandmarks *landmarks, int seed, int power);

/* Where a selected center falls on the plane, within 1 of the origin. Any thread may ask. */
RkPoint rk_shadow(const RkPlane *plane, const double *center);

/* Mirrors a point or not, turns it about from, and shifts that to to. */
typedef struct RkMotion {
    RkPoint from, to;
    double mirror;  /* 1 or -1 */
    double turn[2]; /* cosine and sine */
} RkMotion;

/* The motion that brings the points' weighted mean to the origin. */
RkMotion rk_centering(const RkPoint *points, const double *weights, int count);

/* The motion that brings the points closest to their targets, by weighted least squares. */
RkMotion rk_alignment(const RkPoint *points, const RkPoint *targets, const double *weights,
                      int count);

RkPoint rk_move(const RkMotion *motion, RkPoint point);

#endif
