/*
 * forces.h: springs between points on a map, each as long at rest as its centers are apart.
 */
#ifndef RINGKM_FORCES_H
#define RINGKM_FORCES_H

#include "core/pass/pass.h"
#include "core/picture/picture.h"

#define RK_MOST_STEPS 400

/* With this stress, the distances on a map about 1 across are right to twelve digits. */
#define RK_EXACT_STRESS 1e-25

/* Points that pull and push one another. Arrays by point are padded as doubles are, with zeros. */
typedef struct RkSprings {
    int count;
    const double *masses;    /* they add up to 1 */
    const double *distances; /* [count][pitch] */
    int pitch;
} RkSprings;

/* Where those points were at each step. */
typedef struct RkJourney {
    RkSprings springs;
    int steps;
    double *places;   /* [step][x, then y][pitch] */
    double *stresses; /* by step */
} RkJourney;

static inline size_t rk_journey_bytes(int pitch, int steps)
{
    return sizeof(double) * 2 * pitch * (steps + 1);
}

/* Moves the points from their starts until the stress hardly falls, or for most_steps. */
RkJourney rk_relax(RkArena *arena, RkPass *pass, RkSprings springs, const RkPoint *starts,
                   int most_steps);

double rk_least_stress(const RkJourney *journey);

/* Ends a journey at its first step whose stress is within this share of the least. */
void rk_shorten(RkJourney *journey, double slack);

RkPoint rk_destination(const RkJourney *journey, int point);

/* Where another point ends, which feels the journey's points but moves none. Any thread may ask. */
RkPoint rk_follow(const RkJourney *journey, const double *distances, RkPoint start);

#endif
