/*
 * pivot_lists.c: makes, keeps and uses the pivots' lists of neighbours.
 */
#include <sched.h>

#include "core/index/pivots.h"

/* Once so many lists have been asked for, one whole scan's worth is made ahead of demand. */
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

    /* Only while centers move; otherwise the pivot is its own anchor. */
    double *anchor;
    int slot;
    atomic_flag in_use;
    RkPeakSummary summary;
} RkList;

/* A list costs about as much as so many scans, so it is made once they have been spent. */
static const struct {
    double radius;
    int room, cost;
} kinds[] = {[RK_SHORT_LIST] = {0.88, 256, 3}, [RK_LONG_LIST] = {1.1, 2048, 12}};

static void enter(RkList *list, int center, double square)
{
    /* Rounded down, for two roundings of 2^-24 and the judge's own. */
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

    if (rk_summary_product(&list->summary, values, least) >= least)
        enter(list, center, rk_judge(space, values, list->anchor));
    atomic_flag_clear(&list->in_use);
}

void rk_pivots_list(RkPivots *pivots, RkProber *prober, int center)
{
    RkPeakHit hits[RK_QUANTIZED_WIDTH + 1];
    RkPeaks peaks;
    const double *values = rk_prober_open_center(prober, center, &peaks);
    const RkPeakTest test = rk_peaks_test(&peaks, kinds[RK_LONG_LIST].radius);
    const int floors[] = {rk_peaks_test_with(&peaks, test.count, kinds[RK_SHORT_LIST].radius).floor,
                          test.floor};

    for (int block = 0; block < rk_quantized_blocks(&pivots->anchors); block++) {
        const int count = rk_quantized_scan(&pivots->anchors, block, &peaks, test, hits);

        for (int i = 0; i < count; i++) {
            RkList *list = pivots->lists[block * pivots->anchors.width + hits[i].slot];

            if (hits[i].score >= floors[list->kind])
                offer(list, pivots->quantized.space, center, values);
        }
    }
}

/*
 * The farthest that two steps of these lengths can go on the unit sphere: a chord is twice the sine
 * of half its angle, and the angles add. Near a length of 2, the roots turn a rounding of 2^-52
 * into 1.5e-8 each, which the 1e-7 covers.
 */
static double across(double a, double b)
{
    return a * a + b * b < 4 ? a * sqrt(1 - b * b / 4) + b * sqrt(1 - a * a / 4) + 1e-7 : 2;
}

static bool lacks(const RkPivot *pivot, RkListKind kind)
{
    return !pivot->list || pivot->list->kind < kind;
}

static void note_miss(RkPivots *pivots, int number, double radius)
{
    RkPivot *pivot = &pivots->pivots[number];

    for (RkListKind kind = 0; kind < RK_LIST_KINDS; kind++)
        if (lacks(pivot, kind) && radius < kinds[kind].radius &&
            atomic_load(&pivot->misses[kind]) < kinds[kind].cost &&
            atomic_fetch_add(&pivot->misses[kind], 1) + 1 == kinds[kind].cost)
            pivot->next_due[kind] = atomic_exchange(&pivots->first_due[kind], number + 1);
}

/* A listed center is within twice the drift of where it was listed, until it is inserted again. */
bool rk_pivots_probe_list(RkPivots *pivots, int pivot, RkProber *prober, RkProbe *probe)
{
    const RkList *list = pivots->pivots[pivot].list;
    const double square = list && list->anchor ? rk_judge(pivots->quantized.space,
                                                          rk_probe_row(prober, probe), list->anchor)
                                               : prober->pivot_square;
    const double limit =
        across(rk_radius_beyond(square), probe->query->radius + 2 * pivots->index->drift);

    if (!list || limit >= list->radius) {
        note_miss(pivots, pivot, limit);
        return false;
    }
    probe->skips_pivots = true;
    for (int i = 0; i < list->count && list->neighbours[i].distance <= limit; i++)
        rk_probe_queue(prober, probe, list->neighbours[i].center);
    rk_probe_evaluate_pending(prober, probe);
    return true;
}

static void visit_neighbour(RkQuery *query, int center, double square)
{
    RkList *list = query->state;

    enter(list, center, square);
    query->radius = list->radius;
}

/* Neighbours that do not fit would be most of a long list's cost, so it starts as others ended. */
static void learn_long_radius(RkPivots *pivots)
{
    const RkList *last = pivots->last_long;
    const double most = kinds[RK_LONG_LIST].radius;

    if (pivots->long_radius == 0)
        pivots->long_radius = most;
    if (!last)
        return;

    const bool had_room = last->count < kinds[RK_LONG_LIST].room / 2;

    pivots->long_radius =
        fmin(0.75 * pivots->long_radius + 0.25 * last->radius * (had_room ? 1.03 : 1), most);
    pivots->last_long = NULL;
}

static void anchor_list(RkPivots *pivots, RkList *list, int center, int slot, RkProber *prober)
{
    RkPeaks peaks;

    if (slot == pivots->list_capacity)
        RK_GROW(pivots->index->arena, pivots->lists, pivots->list_capacity);
    pivots->lists[slot] = list;
    list->slot = slot;
    memcpy(list->anchor, rk_prober_open_center(prober, center, &peaks),
           sizeof(double) * pivots->quantized.space->stride);
    list->summary = rk_peak_summary(&peaks, list->anchor);
    rk_quantized_put(&pivots->anchors, slot, list->anchor);
}

static RkList *begin_list(RkPivots *pivots, int number, RkListKind kind, RkProber *prober)
{
    RkPivot *pivot = &pivots->pivots[number];
    const size_t anchor_values = pivots->index->drift > 0 ? pivots->quantized.space->stride : 0;
    RkList *list = rk_alloc(pivots->index->arena, sizeof *list + sizeof(double) * anchor_values +
                                                      sizeof(Neighbour) * kinds[kind].room);

    *list = (RkList){.radius = kind == RK_LONG_LIST ? pivots->long_radius : kinds[kind].radius,
                     .kind = kind,
                     .neighbours = (Neighbour *)((double *)(list + 1) + anchor_values),
                     .anchor = anchor_values > 0 ? (double *)(list + 1) : NULL,
                     .in_use = ATOMIC_FLAG_INIT};
    if (list->anchor)
        anchor_list(pivots, list, pivots->centers[number],
                    pivot->list ? pivot->list->slot : pivots->anchors.slots, prober);
    if (pivot->list)
        rk_free(pivot->list);
    if (kind == RK_LONG_LIST)
        pivots->last_long = list;
    return pivot->list = list;
}

typedef struct Wanted {
    RkQuery *queries;
    int count, capacity;
} Wanted;

static void want_list(RkPivots *pivots, int pivot, RkListKind kind, RkProber *prober,
                      Wanted *wanted)
{
    RkIndex *index = pivots->index;

    if (!lacks(&pivots->pivots[pivot], kind) || !rk_can_spare(index->pass->host, 0.25))
        return;
    rk_poll(index->pass->host);
    if (wanted->count == wanted->capacity)
        RK_GROW(index->arena, wanted->queries, wanted->capacity);

    RkList *list = begin_list(pivots, pivot, kind, prober);

    wanted->queries[wanted->count++] =
        (RkQuery){index->center_set->entries[pivots->centers[pivot]].record,
                  .is_center = true,
                  .is_rough = true,
                  .radius = list->radius,
                  .visit = visit_neighbour,
                  .state = list};
}

RkQuery *rk_pivots_begin_lists(RkPivots *pivots, RkProber *prober, int *count)
{
    Wanted wanted = {};

    learn_long_radius(pivots);
    for (int kind = RK_LONG_LIST; kind >= RK_SHORT_LIST; kind--)
        for (int due = atomic_exchange(&pivots->first_due[kind], 0); due > 0;
             due = pivots->pivots[due - 1].next_due[kind])
            want_list(pivots, due - 1, kind, prober, &wanted);
    pivots->lists_wanted += wanted.count;

    /*
     * Making a list takes a scan of all small clusters, and queries that scan together share its
     * memory traffic. So those that need no upkeep are also made ahead of demand, the oldest pivots
     * first, since they tend to be the busiest.
     */
    if (pivots->index->drift == 0 && pivots->lists_wanted >= LISTS_BEFORE_BULK) {
        pivots->lists_wanted = 0;
        for (; pivots->listed_ahead < pivots->quantized.slots && wanted.count < BULK;
             pivots->listed_ahead++)
            want_list(pivots, pivots->listed_ahead, RK_SHORT_LIST, prober, &wanted);
    }
    *count = wanted.count;
    return wanted.queries;
}
