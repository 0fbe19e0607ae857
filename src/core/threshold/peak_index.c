/*
 * peak_index.c: an index for spectra.
 *
 * A query goes to the hubs first, and is often settled by the nearest one's list. Otherwise it
 * scans the shelf of all centers, in company, so that each block is read from memory once for many.
 */
#include "core/threshold/hubs.h"

#define COMPANY 1024
#define MOST_PENDING 96
/* With fewer centers than this, a scan costs no more than a list. */
#define CENTERS_FOR_LISTS 2048
#define GUESSING_PEAKS 6
#define NOT_A_HUB (-1)

/* A query under way, and the centers that have passed a shelf but are yet to be heard. */
typedef struct Probe {
    RkQuery *query;
    RkPeakTest test;
    int pending_count;
    RkPeaks peaks;
    int32_t pending[MOST_PENDING];
} Probe;

typedef struct Prober {
    _Alignas(RK_ALIGNMENT) Probe *probes;
    int32_t *links;
    double *values;
    RkTile *tile;
    const RkQuery *opened; /* in the tile */
    int thread;
    double hub_square; /* of the nearest hub heard */
    int hub;
} Prober;

typedef struct PeakIndex {
    RkIndex index;
    RkShelf all; /* by center; a hub's slot is out of date, and ignored */
    RkSketch *sketches;
    int32_t *hub_numbers;
    int sketch_capacity, number_capacity;
    RkHubs hubs;
    RkShelf recent;
    int32_t *recent_centers;
    int recent_capacity;
    bool searched; /* until then nothing counts as recent */
    Prober *probers;
} PeakIndex;

static void file(RkIndex *index, int center)
{
    PeakIndex *self = (PeakIndex *)index;
    const RkEntry *entry = &index->roster->entries[center];
    RkTile *tile = rk_query_open(index, &(RkQuery){entry->record, .is_center = true}, 0);
    const double *values = rk_tile_dense(tile, 0);
    const bool is_new = center == self->all.slots;
    RkPeaks peaks;

    if (center == self->sketch_capacity) {
        RK_GROW(index->arena, self->sketches, self->sketch_capacity);
        RK_GROW(index->arena, self->hub_numbers, self->number_capacity);
    }
    if (is_new)
        self->hub_numbers[center] = NOT_A_HUB;
    if (self->hub_numbers[center] == NOT_A_HUB && entry->size >= RK_HUB_SIZE)
        self->hub_numbers[center] = rk_hubs_add(&self->hubs, center);

    const int hub = self->hub_numbers[center];

    rk_find_peaks(self->all.space, &tile->row, self->probers->links, &peaks);
    self->sketches[center] = rk_sketch(&peaks);
    if (is_new || hub == NOT_A_HUB)
        rk_shelf_put(&self->all, center, values);
    if (hub == NOT_A_HUB)
        rk_hubs_list(&self->hubs, center, values, &peaks);
    else
        rk_shelf_put(&self->hubs.shelf, hub, values);
    if (!self->searched)
        return;
    if (self->recent.slots == self->recent_capacity)
        RK_GROW(index->arena, self->recent_centers, self->recent_capacity);
    self->recent_centers[self->recent.slots] = center;
    rk_shelf_put(&self->recent, self->recent.slots, values);
}

static const double *open_probe(const PeakIndex *self, Prober *prober, const Probe *probe)
{
    if (prober->opened != probe->query)
        prober->tile = rk_query_open(&self->index, probe->query, prober->thread);
    prober->opened = probe->query;
    return rk_tile_dense(prober->tile, 0);
}

static void retest(const PeakIndex *self, Probe *probe)
{
    probe->test = rk_peaks_test(&probe->peaks, probe->query->reach + self->index.drift);
}

static void start_probe(const PeakIndex *self, Prober *prober, Probe *probe, RkQuery *query)
{
    prober->tile = rk_query_open(&self->index, query, prober->thread);
    prober->opened = probe->query = query;
    probe->pending_count = 0;
    rk_find_peaks(self->all.space, &prober->tile->row, prober->links, &probe->peaks);
}

static void hear(const PeakIndex *self, Prober *prober, RkQuery *query, int center)
{
    const double square = rk_query_hear(&self->index, query, prober->tile, center);

    if (self->hub_numbers[center] != NOT_A_HUB && square < prober->hub_square) {
        prober->hub_square = square;
        prober->hub = self->hub_numbers[center];
    }
}

/* Preparing a center takes several times as long as this, which rules out most. */
static bool passes_product(const PeakIndex *self, Prober *prober, RkQuery *query, int center,
                           const double *row)
{
    const RkRoster *roster = self->index.roster;
    const RkEntry *entry = &roster->entries[center];
    RkRow mean = {.values = prober->values};

    if (entry->prepared || !(entry->record.form & RK_FORM_SPARSE))
        return true;
    rk_record_read(&roster->bare_space, entry->record, &mean);

    const double product = rk_sparse_product(self->all.space, &mean, row);

    if (query->is_rough && !isnan(product)) {
        query->visit(query, center, fmax(2 - 2 * product - 1e-8, 0));
        return false;
    }
    return !(product < rk_least_product(query->reach + 2 * self->index.drift));
}

/* Hears those that their sketches leave, the likeliest first, since it shortens the reach. */
static void hear_pending(const PeakIndex *self, Prober *prober, Probe *probe)
{
    const int count = probe->pending_count;
    RkQuery *query = probe->query;
    double products[MOST_PENDING];
    int likeliest = 0;

    if (count == 0)
        return;

    const double *row = open_probe(self, prober, probe);

    rk_member_poll(prober->tile->member);
    for (int i = 0; i < count; i++) {
        products[i] = rk_sketch_product(&self->sketches[probe->pending[i]], row);
        likeliest = products[i] > products[likeliest] ? i : likeliest;
    }
    for (int turn = 0, i = likeliest; turn < count; turn++, i = i + 1 < count ? i + 1 : 0)
        if (products[i] >= rk_least_product(query->reach + self->index.drift) &&
            passes_product(self, prober, query, probe->pending[i], row))
            hear(self, prober, query, probe->pending[i]);
    probe->pending_count = 0;
}

/* Returns whether the reach may have changed. */
static bool queue(const PeakIndex *self, Prober *prober, Probe *probe, int center)
{
    __builtin_prefetch(&self->sketches[center]);
    probe->pending[probe->pending_count++] = center;
    if (probe->pending_count < MOST_PENDING)
        return false;
    hear_pending(self, prober, probe);
    return true;
}

static void scan_block(const PeakIndex *self, Prober *prober, Probe *probe, const RkShelf *shelf,
                       int block, int skipped)
{
    RkPeakHit hits[RK_SHELF_WIDTH + 1];
    const int count = rk_shelf_scan(shelf, block, &probe->peaks, probe->test, hits);
    bool heard = false;

    for (int i = 0; i < count; i++) {
        const int slot = block * shelf->width + hits[i].slot;

        if (shelf == &self->recent)
            heard |= queue(self, prober, probe, self->recent_centers[slot]);
        else if (shelf == &self->all ? self->hub_numbers[slot] == NOT_A_HUB : slot != skipped)
            heard |= queue(self, prober, probe,
                           shelf == &self->all ? slot : self->hubs.hubs[slot].center);
    }
    if (heard)
        retest(self, probe);
}

static void scan_shelf(const PeakIndex *self, Prober *prober, Probe *probes, int count,
                       const RkShelf *shelf, int skipped)
{
    for (int i = 0; i < count; i++)
        retest(self, &probes[i]);
    for (int block = 0; block < rk_shelf_blocks(shelf); block++) {
        if (shelf == &self->all)
            rk_member_poll(prober->tile->member);
        for (int i = 0; i < count; i++) {
            /* Later in a company, the others have brought most columns in. */
            if (i < 64)
                rk_shelf_fetch(shelf, block + 1, &probes[i].peaks, probes[i].test.count);
            scan_block(self, prober, &probes[i], shelf, block, skipped);
        }
    }
    for (int i = 0; i < count; i++)
        hear_pending(self, prober, &probes[i]);
}

/* The hub that best matches the first few peaks. */
static int guess_hub(const PeakIndex *self, const RkPeaks *peaks)
{
    const RkShelf *shelf = &self->hubs.shelf;
    const int count = peaks->count < GUESSING_PEAKS ? peaks->count : GUESSING_PEAKS;
    RkPeakTest test = {count, rk_peaks_floor(peaks, count, 0) / 2};
    RkPeakHit hits[RK_SHELF_WIDTH + 1];
    int best = NOT_A_HUB;

    for (int block = 0; block < rk_shelf_blocks(shelf); block++) {
        rk_shelf_fetch(shelf, block + 1, peaks, count);
        for (int i = rk_shelf_scan(shelf, block, peaks, test, hits) - 1; i >= 0; i--) {
            if (hits[i].score >= test.floor) {
                test.floor = hits[i].score;
                best = block * shelf->width + hits[i].slot;
            }
        }
    }
    return best;
}

/* The farthest that two steps of these lengths can go on the unit sphere. */
static double across(double a, double b)
{
    return a + b < 2 ? a * sqrt(1 - b * b / 4) + b * sqrt(1 - a * a / 4) + 1e-7 : 2;
}

/* A listed center is within twice the drift of where it was listed, until it is filed again. */
static bool search_list(const PeakIndex *self, Prober *prober, Probe *probe, const RkList *list)
{
    const double *row = open_probe(self, prober, probe);
    const double from_anchor = rk_reach_beyond(rk_judge(self->all.space, row, list->anchor));
    const double slack = 2 * self->index.drift,
                 limit = across(from_anchor, probe->query->reach + slack);

    if (limit >= list->radius)
        return false;
    for (int i = 0; i < list->count && list->neighbours[i].distance <= limit; i++)
        if (slack == 0 || self->hub_numbers[list->neighbours[i].center] == NOT_A_HUB)
            queue(self, prober, probe, list->neighbours[i].center);
    hear_pending(self, prober, probe);
    return true;
}

/* Returns whether that has answered the query in full. */
static bool search_hubs(PeakIndex *self, Prober *prober, RkQuery *query)
{
    Probe *probe = prober->probes;

    if (self->hubs.shelf.slots == 0)
        return false;
    start_probe(self, prober, probe, query);
    prober->hub = NOT_A_HUB;
    prober->hub_square = INFINITY;

    const int guess = guess_hub(self, &probe->peaks);

    if (guess != NOT_A_HUB)
        hear(self, prober, query, self->hubs.hubs[guess].center);
    scan_shelf(self, prober, probe, 1, &self->hubs.shelf, guess);
    if (prober->hub == NOT_A_HUB || self->all.slots < CENTERS_FOR_LISTS)
        return false;

    const RkList *list = self->hubs.hubs[prober->hub].list;

    if (!list && across(sqrt(prober->hub_square), query->reach) < RK_LIST_RADIUS)
        rk_hubs_note_miss(&self->hubs, prober->hub);
    return list && search_list(self, prober, probe, list);
}

typedef struct Searching {
    PeakIndex *self;
    RkQuery *queries;
    int32_t *open; /* the queries that are yet to scan all centers */
    int count, company;
} Searching;

static void try_hubs(int item, int thread, void *argument)
{
    const Searching *job = argument;

    job->open[item] =
        search_hubs(job->self, &job->self->probers[thread], &job->queries[item]) ? -1 : item;
}

static void scan_in_company(int item, int thread, void *argument)
{
    const Searching *job = argument;
    Prober *prober = &job->self->probers[thread];
    const int first = item * job->company;
    const int count = job->count - first < job->company ? job->count - first : job->company;

    for (int i = 0; i < count; i++)
        start_probe(job->self, prober, &prober->probes[i],
                    &job->queries[job->open ? job->open[first + i] : first + i]);
    scan_shelf(job->self, prober, prober->probes, count, &job->self->all, NOT_A_HUB);
}

static void scan_all(PeakIndex *self, RkQuery *queries, int32_t *open, int count)
{
    RkPass *pass = self->index.pass;

    if (count == 0)
        return;

    const int rounds = 1 + (count - 1) / (COMPANY * pass->threads);
    const int company = 1 + (count - 1) / (rounds * pass->threads);

    rk_pass_each(pass, 1 + (count - 1) / company, company * (2000 + self->all.slots / 2.0),
                 scan_in_company, &(Searching){self, queries, open, count, company});
}

static void make_lists(PeakIndex *self)
{
    int count;
    RkQuery *queries = rk_hubs_begin_lists(&self->hubs, &count);

    if (!queries)
        return;
    scan_all(self, queries, NULL, count);
    rk_free(queries);
}

static void search(RkIndex *index, RkQuery *queries, int count)
{
    PeakIndex *self = (PeakIndex *)index;
    Searching job = {self, queries, RK_NEW(index->arena, int32_t, count), 0, 0};

    self->searched = true;
    self->recent.slots = 0;
    make_lists(self);
    rk_pass_each(index->pass, count, 3000 + self->hubs.shelf.slots, try_hubs, &job);
    for (int i = 0; i < count; i++)
        if (job.open[i] >= 0)
            job.open[job.count++] = i;
    scan_all(self, queries, job.open, job.count);
    rk_free(job.open);
}

static void search_one(RkIndex *index, RkQuery *query, bool only_recent)
{
    PeakIndex *self = (PeakIndex *)index;

    if (only_recent && self->recent.slots == 0)
        return;
    if (!only_recent) {
        make_lists(self);
        if (search_hubs(self, self->probers, query))
            return;
    }
    start_probe(self, self->probers, self->probers->probes, query);
    scan_shelf(self, self->probers, self->probers->probes, 1,
               only_recent ? &self->recent : &self->all, NOT_A_HUB);
}

RkIndex *rk_peak_index_create(RkArena *arena, const RkRoster *roster)
{
    const RkPass *pass = roster->pass;
    PeakIndex *self = RK_NEW_ZERO(arena, PeakIndex, 1);

    self->index =
        (RkIndex){.batch_rows = 8192, .file = file, .search = search, .search_one = search_one};
    self->all = self->recent = self->hubs.shelf = self->hubs.anchors = rk_shelf(arena, pass->space);
    self->hubs.index = &self->index;
    self->probers = RK_NEW_ZERO(arena, Prober, pass->threads);
    for (int i = 0; i < pass->threads; i++) {
        self->probers[i].thread = i;
        self->probers[i].probes = RK_NEW(arena, Probe, COMPANY);
        self->probers[i].values = RK_NEW(arena, double, pass->space->stride);
        self->probers[i].links = RK_NEW(arena, int32_t, pass->space->dims);
    }
    return &self->index;
}
