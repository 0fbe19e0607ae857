/*
 * plane.c: a first sketch of a map by projection, and turning a map to agree with another.
 *
 * Principal axes would swap or flip when two of them have about the same spread. So two fixed
 * directions can take just a few steps of the power method toward them, which makes the plane a
 * smooth function of the centers and of their shares of the rows. Both settle early in a fit.
 */
#include "core/picture/plane.h"

#include "core/base/hash.h"

/* What is left of an axis is rounding if it is this much shorter than before. */
#define LEAST_REMAINDER 1e-12

static double dot(const double *a, const double *b, int dims)
{
    double total = 0;

    for (int j = 0; j < dims; j++)
        total += a[j] * b[j];
    return total;
}

static double offset_at(const RkLandmarks *landmarks, const double *center, int j,
                        double per_radius)
{
    const double *scale = landmarks->space->scale;

    return (center[j] - landmarks->origin[j]) * (scale ? scale[j] : 1) * per_radius;
}

RkPoint rk_shadow(const RkPlane *plane, const double *center)
{
    const double per_radius = 1 / sqrt(plane->landmarks->square_radius);
    RkPoint shadow = {0, 0};

    for (int j = 0; j < plane->landmarks->space->dims; j++) {
        const double offset = offset_at(plane->landmarks, center, j, per_radius);

        shadow.x += offset * plane->axes[0][j];
        shadow.y += offset * plane->axes[1][j];
    }
    return shadow;
}

/* An axis that the centers give no room for becomes 0. */
static void make_orthonormal(double *const axes[2], int dims)
{
    const double before = dot(axes[1], axes[1], dims);

    rk_center_normalize(RK_COSINE, axes[0], dims);

    const double along = dot(axes[0], axes[1], dims);

    for (int j = 0; j < dims; j++)
        axes[1][j] -= along * axes[0][j];
    if (dot(axes[1], axes[1], dims) <= before * LEAST_REMAINDER * LEAST_REMAINDER)
        memset(axes[1], 0, sizeof(double) * dims);
    rk_center_normalize(RK_COSINE, axes[1], dims);
}

static RkPoint mean_of(const RkPoint *points, const double *weights, int count)
{
    RkPoint sum = {0, 0};
    double total = 0;

    for (int i = 0; i < count; i++) {
        sum.x += weights[i] * points[i].x;
        sum.y += weights[i] * points[i].y;
        total += weights[i];
    }
    return (RkPoint){sum.x / total, sum.y / total};
}

/* Multiplies the axes by the covariance of the centers, each weighing as its rows. */
static void take_power_step(RkArena *parent, const RkPlane *plane)
{
    const RkLandmarks *landmarks = plane->landmarks;
    const int dims = landmarks->space->dims;
    const double per_radius = 1 / sqrt(landmarks->square_radius);
    RkArena *arena = rk_arena_child(parent);
    RkPoint *shadows = RK_NEW(arena, RkPoint, landmarks->count);
    double *weights = RK_NEW(arena, double, landmarks->count);

    for (int i = 0; i < landmarks->count; i++) {
        rk_poll(rk_arena_host(arena));
        shadows[i] = rk_shadow(plane, landmarks->list[i].center);
        weights[i] = landmarks->list[i].weight;
    }

    const RkPoint mean = mean_of(shadows, weights, landmarks->count);

    memset(plane->axes[0], 0, sizeof(double) * dims);
    memset(plane->axes[1], 0, sizeof(double) * dims);
    for (int i = 0; i < landmarks->count; i++) {
        rk_poll(rk_arena_host(arena));
        for (int j = 0; j < dims; j++) {
            const double offset = offset_at(landmarks, landmarks->list[i].center, j, per_radius);

            plane->axes[0][j] += weights[i] * (shadows[i].x - mean.x) * offset;
            plane->axes[1][j] += weights[i] * (shadows[i].y - mean.y) * offset;
        }
    }
    make_orthonormal(plane->axes, dims);
    rk_arena_destroy(arena);
}

RkPlane rk_choose_plane(RkArena *arena, const RkLandmarks *landmarks, int seed, int power)
{
    const int dims = landmarks->space->dims;
    const RkPlane plane = {landmarks,
                           {RK_NEW(arena, double, dims), RK_NEW(arena, double, dims)}};
    RkRandom random = {(uint64_t)seed, 0};

    for (int j = 0; j < dims; j++) {
        plane.axes[0][j] = rk_random_fraction(&random) - 0.5;
        plane.axes[1][j] = rk_random_fraction(&random) - 0.5;
    }
    for (int step = 0; step < power; step++)
        take_power_step(arena, &plane);
    return plane;
}

RkMotion rk_centering(const RkPoint *points, const double *weights, int count)
{
    return (RkMotion){.from = mean_of(points, weights, count), .mirror = 1, .turn = {1, 0}};
}

/* Procrustes' problem: in the plane, the best turn is the angle of a sum of complex products. */
RkMotion rk_alignment(const RkPoint *points, const RkPoint *targets, const double *weights,
                      int count)
{
    RkMotion motion = rk_centering(points, weights, count);
    double xx = 0, xy = 0, yx = 0, yy = 0;

    motion.to = mean_of(targets, weights, count);
    for (int i = 0; i < count; i++) {
        const double x = weights[i] * (points[i].x - motion.from.x);
        const double y = weights[i] * (points[i].y - motion.from.y);

        xx += x * (targets[i].x - motion.to.x);
        xy += x * (targets[i].y - motion.to.y);
        yx += y * (targets[i].x - motion.to.x);
        yy += y * (targets[i].y - motion.to.y);
    }

    /* Points on one line fit as well either way, and rounding must not decide that. */
    if (xx * yy - xy * yx < -LEAST_REMAINDER * (xx * xx + xy * xy + yx * yx + yy * yy))
        motion.mirror = -1;

    double turn[2] = {xx + motion.mirror * yy, xy - motion.mirror * yx};

    if (rk_center_normalize(RK_COSINE, turn, 2))
        memcpy(motion.turn, turn, sizeof turn);
    return motion;
}

RkPoint rk_move(const RkMotion *motion, RkPoint point)
{
    const double x = point.x - motion->from.x, y = motion->mirror * (point.y - motion->from.y);

    return (RkPoint){motion->to.x + motion->turn[0] * x - motion->turn[1] * y,
                     motion->to.y + motion->turn[1] * x + motion->turn[0] * y};
}
