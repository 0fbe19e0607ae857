/*
 * hubs.h: the larger clusters of a peak index, and each one's list of the small ones near it.
 *
 * Most rows belong to a hub. Any center that is nearer than the hub is, by the triangle inequality,
 * near the hub too, so its list spares the row a scan of all centers. A list is measured from an
 * anchor: where the hub's center was when the list was begun.
 */
#ifndef RINGKM_HUBS_H
#define RINGKM_HUBS_H

#include "core/threshold/index.h"
#include "core/threshold/shelf.h"

#define RK_HUB_SIZE 8
#define RK_LIST_RADIUS 1.1
#define RK_LIST_ROOM 2048

typedef struct RkNeighbour {
    int32_t center;
    float distance; /* from the anchor, at most what it was when the center was listed */
} RkNeighbour;

typedef struct RkList {
    double *anchor;
    double radius; /* it has every small cluster that was this near when last filed */
    int count;
    RkNeighbour neighbours[RK_LIST_ROOM]; /* nearest first */
} RkList;

typedef struct RkHub {
    int32_t center;
    atomic_int misses; /* scans that a list might have spared */
    RkList *list;
} RkHub;

typedef struct RkHubs {
    RkIndex *index;
    RkShelf shelf; /* their centers, by hub */
    RkHub *hubs;
    int capacity;

    RkShelf anchors; /* by list */
    RkList **lists;
    int list_capacity;
    atomic_bool lists_due;
} RkHubs;

/* Returns the new hub's number. */
int rk_hubs_add(RkHubs *hubs, int center);

/* Enters a small cluster in the lists that it is near. */
void rk_hubs_list(RkHubs *hubs, int center, const double *values, const RkPeaks *peaks);

/* Any thread may call this. */
void rk_hubs_note_miss(RkHubs *hubs, int hub);

/*
 * Begins the lists that have been missed enough. Returns NULL, or a query for each, to be freed.
 * The small clusters must be scanned for these before any other query is answered.
 */
RkQuery *rk_hubs_begin_lists(RkHubs *hubs, int *count);

#endif
