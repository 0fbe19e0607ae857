/*
 * peak_index.c: an index for spectra.
 *
 * A query goes to the hubs first, and is often settled by the nearest one's list. Otherwise it
 * scans the shelf of small clusters, in company, so that each block is read from memory once for
 * many. Recent centers enter the lists only when the next search begins, on all threads.
 */
#include "core/index/hubs.h"

#define COMPANY 512
/* With fewer centers than this, a scan costs no more than a list. */
#define CENTERS_FOR_LISTS 2048
#define NOT_A_HUB (-1)

typedef struct PeakIndex {
    RkIndex index;
    RkShelf small; /* this and the next two go by center; a hub's slot is blank */
    RkSketch *sketches;
    int32_t *hub_numbers;
    int sketch_capacity, number_capacity;
    RkHubs hubs;

    RkShelf recent;
    int32_t *recent_centers;
    int recent_capacity;
    bool searched; /* until then nothing counts as recent */

    RkProber *probers; /* by thread */
    RkProbe *probes;   /* COMPANY for each */
    RkPeaks *notes;    /* on the queries of the latest search */
    int note_capacity;
} PeakIndex;

static void file(RkIndex *index, int center)
{
    PeakIndex *self = (PeakIndex *)index;
    const RkEntry *entry = &index->roster->entries[center];
    RkPeaks peaks;

    if (center == self->sketch_capacity) {
        RK_GROW(index->arena, self->sketches, self->sketch_capacity);
        RK_GROW(index->arena, self->hub_numbers, self->number_capacity);
    }
    if (center == self->small.slots)
        self->hub_numbers[center] = NOT_A_HUB;
    if (self->hub_numbers[center] == NOT_A_HUB && entry->size >= RK_HUB_SIZE) {
        self->hub_numbers[center] = rk_hubs_add(&self->hubs, center);
        rk_shelf_put(&self->small, center, NULL);
    }

    const int hub = self->hub_numbers[center];
    const double *values = rk_prober_open_center(self->probers, center, &peaks);

    self->sketches[center] = rk_sketch(&peaks, values);
    self->sketches[center].lines[0].is_hub = hub != NOT_A_HUB;
    if (hub == NOT_A_HUB)
        rk_shelf_put(&self->small, center, values);
    else
        rk_shelf_put(&self->hubs.shelf, hub, values);
    if (!self->searched)
        return;
    if (self->recent.slots == self->recent_capacity)
        RK_GROW(index->arena, self->recent_centers, self->recent_capacity);
    self->recent_centers[self->recent.slots] = center;
    rk_shelf_put(&self->recent, self->recent.slots, values);
}

static RkProbe *probes_of(const PeakIndex *self, int thread)
{
    return self->probes + (size_t)COMPANY * thread;
}

/* Returns whether that has answered the query, but for recent centers. */
static bool search_hubs(PeakIndex *self, RkQuery *query, int thread)
{
    RkProber *prober = &self->probers[thread];
    RkProbe *probe = probes_of(self, thread);

    rk_probe_start(prober, probe, query);
    rk_hubs_probe(&self->hubs, prober, probe);
    return prober->hub_center >= 0 && self->small.slots >= CENTERS_FOR_LISTS &&
           rk_hubs_probe_list(&self->hubs, self->hub_numbers[prober->hub_center], prober, probe);
}

typedef struct Searching {
    PeakIndex *self;
    RkQuery *queries;
    RkPeaks *notes;
    int32_t *open; /* the queries that are yet to scan the small clusters; NULL for all */
    int count, company;
} Searching;

static void note_query(int item, int thread, void *argument)
{
    const Searching *job = argument;

    rk_prober_take_notes(&job->self->probers[thread], &job->queries[item], &job->notes[item]);
}

static void try_hubs(int item, int thread, void *argument)
{
    const Searching *job = argument;

    note_query(item, thread, argument);
    job->open[item] = search_hubs(job->self, &job->queries[item], thread) ? -1 : item;
}

static void scan_in_company(int item, int thread, void *argument)
{
    const Searching *job = argument;
    RkProber *prober = &job->self->probers[thread];
    RkProbe *probes = probes_of(job->self, thread);
    const int first = item * job->company;
    const int count = job->count - first < job->company ? job->count - first : job->company;

    rk_prober_forget(prober);
    for (int i = 0; i < count; i++) {
        rk_probe_start(prober, &probes[i],
                       &job->queries[job->open ? job->open[first + i] : first + i]);
        probes[i].skips_hubs = true;
    }
    rk_probe_shelf(prober, probes, count, &job->self->small, NULL, -1);
}

static void scan_small(Searching job)
{
    RkPass *pass = job.self->index.pass;

    if (job.count == 0)
        return;

    const int rounds = 1 + (job.count - 1) / (COMPANY * pass->threads);

    job.company = 1 + (job.count - 1) / (rounds * pass->threads);
    rk_pass_each(pass, 1 + (job.count - 1) / job.company,
                 job.company * (2000 + job.self->small.slots / 2.0), scan_in_company, &job);
}

static void make_lists(PeakIndex *self)
{
    Searching job = {.self = self};

    job.queries = rk_hubs_begin_lists(&self->hubs, self->probers, &job.count);
    if (!job.queries)
        return;
    job.notes = RK_NEW(self->index.arena, RkPeaks, job.count);
    rk_pass_each(self->index.pass, job.count, 4000, note_query, &job);
    scan_small(job);
    rk_free(job.notes);
    rk_free(job.queries);
}

static void list_recent(int slot, int thread, void *argument)
{
    PeakIndex *self = argument;
    const int center = self->recent_centers[slot];

    if (self->hub_numbers[center] == NOT_A_HUB)
        rk_hubs_list(&self->hubs, &self->probers[thread], center);
}

static void search(RkIndex *index, RkQuery *queries, int count)
{
    PeakIndex *self = (PeakIndex *)index;

    if (self->hubs.anchors.slots > 0)
        rk_pass_each(index->pass, self->recent.slots, 3000 + 4.0 * self->hubs.anchors.slots,
                     list_recent, self);
    self->searched = true;
    rk_shelf_empty(&self->recent);
    make_lists(self);
    while (count > self->note_capacity)
        RK_GROW(index->arena, self->notes, self->note_capacity);

    Searching job = {self, queries, self->notes, RK_NEW(index->arena, int32_t, count), 0, 0};

    rk_pass_each(index->pass, count, 3000 + self->hubs.shelf.slots, try_hubs, &job);
    for (int i = 0; i < count; i++)
        if (job.open[i] >= 0)
            job.open[job.count++] = i;
    scan_small(job);
    rk_free(job.open);
}

static void search_one(RkIndex *index, RkQuery *query, bool only_recent)
{
    PeakIndex *self = (PeakIndex *)index;
    const RkPeaks *known = query->notes;
    RkPeaks peaks;

    if (only_recent && self->recent.slots == 0)
        return;
    if (!only_recent)
        make_lists(self);
    rk_prober_forget(self->probers);
    if (!known)
        rk_prober_take_notes(self->probers, query, &peaks);
    if (!only_recent && !search_hubs(self, query, 0)) {
        self->probes->skips_hubs = true;
        rk_probe_shelf(self->probers, self->probes, 1, &self->small, NULL, -1);
    } else if (self->recent.slots > 0) {
        rk_probe_start(self->probers, self->probes, query);
        rk_probe_shelf(self->probers, self->probes, 1, &self->recent, self->recent_centers, -1);
    }
    query->notes = known;
}

RkIndex *rk_peak_index_create(RkArena *arena, const RkRoster *roster)
{
    const RkPass *pass = roster->pass;
    PeakIndex *self = RK_NEW_ZERO(arena, PeakIndex, 1);

    self->index =
        (RkIndex){.batch_rows = 8192, .file = file, .search = search, .search_one = search_one};
    self->small = self->recent = self->hubs.shelf = self->hubs.anchors =
        rk_shelf(arena, pass->space);
    self->hubs.index = &self->index;
    self->probers = RK_NEW(arena, RkProber, pass->threads);
    self->probes = RK_NEW(arena, RkProbe, COMPANY * pass->threads);
    for (int i = 0; i < pass->threads; i++)
        rk_prober_init(&self->probers[i], arena, &self->index, pass->space, &self->sketches, i);
    return &self->index;
}
