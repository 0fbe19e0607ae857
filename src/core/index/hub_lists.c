/*
 * hub_lists.c: makes, keeps and uses the hubs' lists of neighbours.
 */
#include <sched.h>

#include "core/index/hubs.h"

#define LISTS_BEFORE_BULK 64
#define BULK 512

typedef struct Neighbour {
    int32_t center;
    float distance; /* from the anchor, at most what it was when the center was listed */
} Neighbour;

typedef struct RkList {
    double radius; /* it has every small cluster that was this near when last listed */
    int count;
    RkListKind kind;
    Neighbour *neighbours; /* nearest first */

    /* Only while centers move; otherwise the hub is its own anchor. */
    double *anchor;
    int slot;
    atomic_flag in_use;
    RkSketch sketch;
} RkList;

/* A list costs about as much as so many scans, so it is made once they have been spent. */
static const struct {
    double radius;
    int room, cost;
} kinds[] = {[RK_SHORT_LIST] = {0.88, 256, 3}, [RK_LONG_LIST] = {1.1, 2048, 12}};

static void enter(RkList *list, int center, double square)
{
    const Neighbour next = {center, (float)sqrt(square) * (1 - 0x1p-20F)};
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
    if (list->count == kinds[list->kind].room) {
        list->count = list->count * 3 / 4;
        list->radius = list->neighbours[list->count].distance;
    }
}

static void lock(RkList *list)
{
    while (atomic_flag_test_and_set(&list->in_use))
        sched_yield();
}

static void offer(RkList *list, const RkSpace *space, int center, const double *values)
{
    lock(list);

    const double least = rk_least_product(list->radius);

    if (rk_sketch_product(&list->sketch, values, least) >= least)
        enter(list, center, rk_judge(space, values, list->anchor));
    atomic_flag_clear(&list->in_use);
}

void rk_hubs_list(RkHubs *hubs, RkProber *prober, int center)
{
    RkPeakHit hits[RK_SHELF_WIDTH + 1];
    RkPeaks peaks;
    const double *values = rk_prober_open_center(prober, center, &peaks);
    const RkPeakTest test = rk_peaks_test(&peaks, kinds[RK_LONG_LIST].radius);
    const int floors[] = {rk_peaks_test_with(&peaks, test.count, kinds[RK_SHORT_LIST].radius).floor,
                          test.floor};

    for (int block = 0; block < rk_shelf_blocks(&hubs->anchors); block++) {
        const int count = rk_shelf_scan(&hubs->anchors, block, &peaks, test, hits);

        for (int i = 0; i < count; i++) {
            RkList *list = hubs->lists[block * hubs->anchors.width + hits[i].slot];

            if (hits[i].score >= floors[list->kind])
                offer(list, hubs->shelf.space, center, values);
        }
    }
}

/* The farthest that two steps of these lengths can go on the unit sphere. */
static double across(double a, double b)
{
    return a * a + b * b < 4 ? a * sqrt(1 - b * b / 4) + b * sqrt(1 - a * a / 4) + 1e-7 : 2;
}

static bool lacks(const RkHub *hub, RkListKind kind)
{
    return !hub->list || hub->list->kind < kind;
}

static void note_miss(RkHubs *hubs, int number, double radius)
{
    RkHub *hub = &hubs->hubs[number];

    for (RkListKind kind = 0; kind < RK_LIST_KINDS; kind++)
        if (lacks(hub, kind) && radius < kinds[kind].radius &&
            atomic_load(&hub->misses[kind]) < kinds[kind].cost &&
            atomic_fetch_add(&hub->misses[kind], 1) + 1 == kinds[kind].cost)
            hub->next_due[kind] = atomic_exchange(&hubs->first_due[kind], number + 1);
}

/* A listed center is within twice the drift of where it was listed, until it is filed again. */
bool rk_hubs_probe_list(RkHubs *hubs, int hub, RkProber *prober, RkProbe *probe)
{
    const RkList *list = hubs->hubs[hub].list;
    const double square = list && list->anchor ? rk_judge(hubs->shelf.space,
                                                          rk_probe_row(prober, probe), list->anchor)
                                               : prober->hub_square;
    const double limit =
        across(rk_reach_beyond(square), probe->query->reach + 2 * hubs->index->drift);

    if (!list || limit >= list->radius) {
        note_miss(hubs, hub, limit);
        return false;
    }
    probe->skips_hubs = true;
    for (int i = 0; i < list->count && list->neighbours[i].distance <= limit; i++)
        rk_probe_queue(prober, probe, list->neighbours[i].center);
    rk_probe_hear_pending(prober, probe);
    return true;
}

static void visit_neighbour(RkQuery *query, int center, double square)
{
    RkList *list = query->state;

    enter(list, center, square);
    query->reach = list->radius;
}

/* Neighbours that do not fit would be most of a long list's cost, so it starts as others ended. */
static void learn_long_radius(RkHubs *hubs)
{
    const RkList *last = hubs->last_long;
    const double most = kinds[RK_LONG_LIST].radius;

    if (hubs->long_radius == 0)
        hubs->long_radius = most;
    if (!last)
        return;

    const bool had_room = last->count < kinds[RK_LONG_LIST].room / 2;

    hubs->long_radius =
        fmin(0.75 * hubs->long_radius + 0.25 * last->radius * (had_room ? 1.03 : 1), most);
    hubs->last_long = NULL;
}

static void anchor_list(RkHubs *hubs, RkList *list, int center, int slot, RkProber *prober)
{
    RkPeaks peaks;

    if (slot == hubs->list_capacity)
        RK_GROW(hubs->index->arena, hubs->lists, hubs->list_capacity);
    hubs->lists[slot] = list;
    list->slot = slot;
    memcpy(list->anchor, rk_prober_open_center(prober, center, &peaks),
           sizeof(double) * hubs->shelf.space->stride);
    list->sketch = rk_sketch(&peaks, list->anchor);
    rk_shelf_put(&hubs->anchors, slot, list->anchor);
}

static RkList *begin_list(RkHubs *hubs, int number, RkListKind kind, RkProber *prober)
{
    RkHub *hub = &hubs->hubs[number];
    const size_t anchor_values = hubs->index->drift > 0 ? hubs->shelf.space->stride : 0;
    RkList *list = rk_alloc(hubs->index->arena, sizeof *list + sizeof(double) * anchor_values +
                                                    sizeof(Neighbour) * kinds[kind].room);

    *list = (RkList){.radius = kind == RK_LONG_LIST ? hubs->long_radius : kinds[kind].radius,
                     .kind = kind,
                     .neighbours = (Neighbour *)((double *)(list + 1) + anchor_values),
                     .anchor = anchor_values > 0 ? (double *)(list + 1) : NULL,
                     .in_use = ATOMIC_FLAG_INIT};
    if (list->anchor)
        anchor_list(hubs, list, hubs->centers[number],
                    hub->list ? hub->list->slot : hubs->anchors.slots, prober);
    if (hub->list)
        rk_free(hub->list);
    if (kind == RK_LONG_LIST)
        hubs->last_long = list;
    return hub->list = list;
}

typedef struct Wanted {
    RkQuery *queries;
    int count, capacity;
} Wanted;

static void want_list(RkHubs *hubs, int hub, RkListKind kind, RkProber *prober, Wanted *wanted)
{
    RkIndex *index = hubs->index;

    if (!lacks(&hubs->hubs[hub], kind) || !rk_can_spare(index->pass->host, 0.25))
        return;
    rk_poll(index->pass->host);
    if (wanted->count == wanted->capacity)
        RK_GROW(index->arena, wanted->queries, wanted->capacity);

    RkList *list = begin_list(hubs, hub, kind, prober);

    wanted->queries[wanted->count++] = (RkQuery){index->roster->entries[hubs->centers[hub]].record,
                                                 .is_center = true,
                                                 .is_rough = true,
                                                 .reach = list->radius,
                                                 .visit = visit_neighbour,
                                                 .state = list};
}

RkQuery *rk_hubs_begin_lists(RkHubs *hubs, RkProber *prober, int *count)
{
    Wanted wanted = {0};

    learn_long_radius(hubs);
    for (int kind = RK_LONG_LIST; kind >= RK_SHORT_LIST; kind--)
        for (int due = atomic_exchange(&hubs->first_due[kind], 0); due > 0;
             due = hubs->hubs[due - 1].next_due[kind])
            want_list(hubs, due - 1, kind, prober, &wanted);
    hubs->lists_wanted += wanted.count;

    /*
     * Lists cost far less in company. So those that need no upkeep are also made ahead of demand,
     * the oldest hubs first, since they tend to be the busiest.
     */
    if (hubs->index->drift == 0 && hubs->lists_wanted >= LISTS_BEFORE_BULK) {
        hubs->lists_wanted = 0;
        for (; hubs->listed_ahead < hubs->shelf.slots && wanted.count < BULK; hubs->listed_ahead++)
            want_list(hubs, hubs->listed_ahead, RK_SHORT_LIST, prober, &wanted);
    }
    *count = wanted.count;
    return wanted.queries;
}
