/*
 * hubs.h: the larger clusters of a peak index, and each one's list of the small ones near it.
 *
 * Most rows belong to a hub. Any center that is nearer than the hub is, by the triangle inequality,
 * near the hub too, so its list spares the row a scan of all centers. A list is measured from an
 * anchor: where the hub's center was when the list was begun.
 */
#ifndef RINGKM_HUBS_H
#define RINGKM_HUBS_H

#include "core/index/probe.h"

#define RK_HUB_SIZE 8

/* A short list is cheap, and serves most rows. A busy hub's is replaced with a long one. */
typedef enum RkListKind { RK_SHORT_LIST, RK_LONG_LIST, RK_LIST_KINDS } RkListKind;

typedef struct RkHub {
    atomic_int misses[RK_LIST_KINDS]; /* scans that each might have spared */
    int next_due[RK_LIST_KINDS];
    struct RkList *list;
} RkHub;

typedef struct RkHubs {
    RkIndex *index;
    RkShelf shelf; /* this and the next two go by hub */
    int32_t *centers;
    RkHub *hubs;
    int center_capacity, hub_capacity;

    RkShelf anchors; /* this and the next go by list; they are kept only while centers move */
    struct RkList **lists;
    int list_capacity;
    atomic_int first_due[RK_LIST_KINDS]; /* chains of 1 + the hubs that have missed enough */
    int lists_wanted, listed_ahead;
    double long_radius;       /* that the next long lists start with */
    struct RkList *last_long; /* if that has yet to allow for it */
} RkHubs;

/* Returns the new hub's number. */
int rk_hubs_add(RkHubs *hubs, int center);

/* Hears the hubs that are within reach, and leaves the nearest in the prober. */
void rk_hubs_probe(const RkHubs *hubs, RkProber *prober, RkProbe *probe);

/* Then hears the small clusters from that hub's list, or returns false if it will not do. */
bool rk_hubs_probe_list(RkHubs *hubs, int hub, RkProber *prober, RkProbe *probe);

/* Enters a small cluster in the lists that it is near. Several threads may do so at once. */
void rk_hubs_list(RkHubs *hubs, RkProber *prober, int center);

/*
 * Begins the lists that have been missed enough. Returns NULL, or a query for each, to be freed.
 * The small clusters must be scanned for these before any other query is answered.
 */
RkQuery *rk_hubs_begin_lists(RkHubs *hubs, RkProber *prober, int *count);

#endif
