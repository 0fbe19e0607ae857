/*
 * hubs.c: keeps the hubs' lists of neighbours.
 */
#include "core/threshold/hubs.h"

/* A list costs about as much as this many scans, so it is made once they have been spent. */
#define MISSES_BEFORE_LIST 16
#define KEPT_WHEN_FULL (RK_LIST_ROOM * 3 / 4)

int rk_hubs_add(RkHubs *hubs, int center)
{
    const int hub = hubs->shelf.slots;

    if (hub == hubs->capacity)
        RK_GROW(hubs->index->arena, hubs->hubs, hubs->capacity);
    hubs->hubs[hub] = (RkHub){.center = center};
    return hub;
}

static void enter(RkList *list, int center, double square)
{
    const RkNeighbour next = {center, (float)sqrt(square) * (1 - 0x1p-20F)};
    int low = 0, high = list->count;

    if (next.distance >= list->radius)
        return;
    while (low < high) {
        const int middle = (low + high) / 2;

        if (list->neighbours[middle].distance <= next.distance)
            low = middle + 1;
        else
            high = middle;
    }
    memmove(&list->neighbours[low + 1], &list->neighbours[low],
            sizeof next * (list->count++ - low));
    list->neighbours[low] = next;
    if (list->count == RK_LIST_ROOM) {
        list->radius = list->neighbours[KEPT_WHEN_FULL].distance;
        list->count = KEPT_WHEN_FULL;
    }
}

void rk_hubs_list(RkHubs *hubs, int center, const double *values, const RkPeaks *peaks)
{
    const RkPeakTest test = rk_peaks_test(peaks, RK_LIST_RADIUS);
    RkPeakHit hits[RK_SHELF_WIDTH + 1];

    for (int block = 0; block < rk_shelf_blocks(&hubs->anchors); block++) {
        const int count = rk_shelf_scan(&hubs->anchors, block, peaks, test, hits);

        for (int i = 0; i < count; i++) {
            RkList *list = hubs->lists[block * hubs->anchors.width + hits[i].slot];

            if (hits[i].score >= rk_peaks_floor(peaks, test.count, list->radius))
                enter(list, center, rk_judge(hubs->shelf.space, values, list->anchor));
        }
    }
}

void rk_hubs_note_miss(RkHubs *hubs, int hub)
{
    if (atomic_fetch_add(&hubs->hubs[hub].misses, 1) + 1 == MISSES_BEFORE_LIST)
        atomic_store(&hubs->lists_due, true);
}

static void visit_neighbour(RkQuery *query, int center, double square)
{
    RkList *list = query->state;

    enter(list, center, square);
    query->reach = list->radius;
}

static bool is_due(RkHub *hub)
{
    return !hub->list && atomic_load(&hub->misses) >= MISSES_BEFORE_LIST;
}

/* Most of a list's cost would go on neighbours that do not fit, so it starts as the latest ended.
 */
static double likely_radius(const RkHubs *hubs)
{
    const int count = hubs->anchors.slots < 16 ? hubs->anchors.slots : 16;
    double total = 0;

    for (int i = 1; i <= count; i++) {
        const RkList *list = hubs->lists[hubs->anchors.slots - i];

        total += list->radius * (list->count < RK_LIST_ROOM / 2 ? 1.02 : 1);
    }
    return count > 0 ? fmin(total / count, RK_LIST_RADIUS) : RK_LIST_RADIUS;
}

RkQuery *rk_hubs_begin_lists(RkHubs *hubs, int *count)
{
    RkIndex *index = hubs->index;
    const size_t bytes = sizeof(double) * hubs->shelf.space->stride;
    int due = 0;

    *count = 0;
    if (!atomic_exchange(&hubs->lists_due, false))
        return NULL;
    for (int hub = 0; hub < hubs->shelf.slots; hub++)
        due += is_due(&hubs->hubs[hub]);

    const double radius = likely_radius(hubs);
    RkQuery *queries = RK_NEW(index->arena, RkQuery, due);

    for (RkHub *hub = hubs->hubs; hub < hubs->hubs + hubs->shelf.slots; hub++) {
        if (!is_due(hub) || !rk_can_spare(index->pass->host, 0.25))
            continue;

        RkList *list = hub->list = rk_alloc(index->arena, sizeof *list + bytes);

        list->anchor = memcpy(list + 1, rk_roster_center(index->roster, hub->center, 0), bytes);
        list->radius = radius;
        list->count = 0;
        queries[(*count)++] = (RkQuery){.record = index->roster->entries[hub->center].record,
                                        .is_center = true,
                                        .is_rough = true,
                                        .reach = list->radius,
                                        .visit = visit_neighbour,
                                        .state = list};
        if (hubs->anchors.slots == hubs->list_capacity)
            RK_GROW(index->arena, hubs->lists, hubs->list_capacity);
        hubs->lists[hubs->anchors.slots] = list;
        rk_shelf_put(&hubs->anchors, hubs->anchors.slots, list->anchor);
    }
    return queries;
}
