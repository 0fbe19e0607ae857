/*
 * pivots.h: the larger clusters of a peak index, and each one's list of the small ones near it.
 *
 * Most rows belong to a pivot. Any center that is nearer than the pivot is, by the triangle
 * inequality, near the pivot too, so its list spares the row a scan of all centers. A list is
 * measured from an anchor: where the pivot's center was when the list was begun.
 */
#ifndef RINGKM_PIVOTS_H
#define RINGKM_PIVOTS_H

#include "core/index/probe.h"

/* A cluster of this many rows is likely to get more. Most clusters never do. */
#define RK_PIVOT_SIZE 8

/* A short list is cheap, and serves most rows. A busy pivot's is replaced with a long one. */
typedef enum RkListKind { RK_SHORT_LIST, RK_LONG_LIST, RK_LIST_KINDS } RkListKind;

typedef struct RkPivot {
    atomic_int misses[RK_LIST_KINDS]; /* scans that each might have spared */
    int next_due[RK_LIST_KINDS];
    struct RkList *list;
} RkPivot;

typedef struct RkPivots {
    RkIndex *index;
    RkQuantizedColumns quantized; /* this and the next two go by pivot */
    int32_t *centers;
    RkPivot *pivots;
    int center_capacity, pivot_capacity;

    RkQuantizedColumns
        anchors; /* this and the next go by list; they are kept only while centers move */
    struct RkList **lists;
    int list_capacity;
    atomic_int first_due[RK_LIST_KINDS]; /* chains of 1 + the pivots that have missed enough */
    int lists_wanted, listed_ahead;
    double long_radius;       /* that the next long lists start with */
    struct RkList *last_long; /* if that has yet to allow for it */
} RkPivots;

/* Returns the new pivot's number. */
int rk_pivots_add(RkPivots *pivots, int center);

/* Evaluates the pivots that are within the radius, and leaves the nearest in the prober. */
void rk_pivots_probe(const RkPivots *pivots, RkProber *prober, RkProbe *probe);

/* Then evaluates the small clusters from that pivot's list, or returns false if it will not do. */
bool rk_pivots_probe_list(RkPivots *pivots, int pivot, RkProber *prober, RkProbe *probe);

/* Enters a small cluster in the lists that it is near. Several threads may do so at once. */
void rk_pivots_list(RkPivots *pivots, RkProber *prober, int center);

/*
 * Begins the lists that have been missed enough. Returns NULL, or a query for each, to be freed.
 * The small clusters must be scanned for these before any other query is answered.
 */
RkQuery *rk_pivots_begin_lists(RkPivots *pivots, RkProber *prober, int *count);

#endif
