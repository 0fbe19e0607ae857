/*
 * landmarks.h: the clusters that exert forces on a map. The others only feel them.
 */
#ifndef RINGKM_LANDMARKS_H
#define RINGKM_LANDMARKS_H

#include "core/picture/selection.h"

#define RK_MOST_LANDMARKS 1024

typedef struct RkLandmark {
    int32_t item;
    double stands_for; /* so many of the selected clusters */
    double weight;     /* and so many of their rows */
    double *center;
} RkLandmark;

typedef struct RkLandmarks {
    const RkSpace *space;
    RkLandmark *list; /* largest first */
    int count;
    const double *origin; /* the largest cluster's center */
    double square_radius; /* the judge's square from there to the farthest selected center */
    double unit;          /* the same as a distance. Maps are worked out in multiples of it */
} RkLandmarks;

static inline int rk_landmark_count(const RkSelection *selection)
{
    return selection->count < RK_MOST_LANDMARKS ? selection->count : RK_MOST_LANDMARKS;
}

/* The selection is not empty. */
RkLandmarks rk_choose_landmarks(RkArena *arena, const RkSelection *selection);

/* In units, of which there must be some. */
static inline double rk_landmark_distance(const RkLandmarks *landmarks, int landmark,
                                          const double *center)
{
    const double square = rk_judge(landmarks->space, landmarks->list[landmark].center, center);

    return rk_space_distance(landmarks->space, square) / landmarks->unit;
}

#endif
