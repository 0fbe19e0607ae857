/*
 * vector.h: a row as the host hands it over, and the core's verdict on it.
 */
#ifndef RINGKM_VECTOR_H
#define RINGKM_VECTOR_H

#include <string.h>

#define RK_MAX_DIMS 65535
#define RK_MAX_MAGNITUDE 1e100

typedef struct RkVector {
    const void *values; /* double or float, in any alignment; never read past the last */
    int dims;           /* from 1 to RK_MAX_DIMS */
    bool is_double;
} RkVector;

static inline double rk_vector_element(RkVector vector, int position)
{
    double wide;
    float narrow;

    if (vector.is_double) {
        memcpy(&wide, (const char *)vector.values + sizeof wide * position, sizeof wide);
        return wide;
    }
    memcpy(&narrow, (const char *)vector.values + sizeof narrow * position, sizeof narrow);
    return narrow;
}

typedef enum RkRowStatus {
    RK_ROW_USABLE,
    RK_ROW_NO_DIRECTION,
    RK_ROW_NOT_A_NUMBER,
    RK_ROW_TOO_LARGE,     /* infinite, or beyond RK_MAX_MAGNITUDE */
    RK_ROW_OUTSIDE_DOMAIN /* of the transform: below 0 for sqrt, -1 or below for log1p */
} RkRowStatus;

typedef struct RkVerdict {
    RkRowStatus status;
    int element; /* of an invalid row: the first at fault, from 0 */
} RkVerdict;

#endif
