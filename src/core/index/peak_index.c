/*
 * peak_index.c: an index for spectra. README.md explains the method.
 *
 * A query goes to the pivots first, and is often answered from the nearest one's list. Otherwise it
 * scans the quantized columns of small clusters together with other queries, so that each block is
 * read from memory once for all of them. Recent centers enter the lists only when the next search
 * begins, on all threads.
 */
#include "core/index/pivots.h"

/* Queries that share a scan. With more, their own probes would crowd a block out of the cache. */
#define MOST_TOGETHER 512
/* With fewer centers than this, a scan costs no more than a list. */
#define CENTERS_FOR_LISTS 2048
#define NOT_A_PIVOT (-1)

typedef struct PeakIndex {
    RkIndex index;
    RkQuantizedColumns small; /* this and the next two go by center; a pivot's slot is blank */
    RkPeakSummary *summaries;
    int32_t *pivot_numbers;
    int summary_capacity, number_capacity;
    RkPivots pivots;

    RkQuantizedColumns recent;
    int32_t *recent_centers;
    int recent_capacity;
    bool searched; /* until then nothing counts as recent */

    RkProber *probers; /* by thread */
    RkProbe *probes;   /* MOST_TOGETHER for each */
    RkPeaks *notes;    /* on the queries of the latest search */
    int note_capacity;
} PeakIndex;

static void insert(RkIndex *index, int center)
{
    PeakIndex *self = (PeakIndex *)index;
    const RkEntry *entry = &index->center_set->entries[center];
    RkPeaks peaks;

    if (center == self->summary_capacity) {
        RK_GROW(index->arena, self->summaries, self->summary_capacity);
        RK_GROW(index->arena, self->pivot_numbers, self->number_capacity);
    }
    if (center == self->small.slots)
        self->pivot_numbers[center] = NOT_A_PIVOT;
    if (self->pivot_numbers[center] == NOT_A_PIVOT && entry->size >= RK_PIVOT_SIZE) {
        self->pivot_numbers[center] = rk_pivots_add(&self->pivots, center);
        rk_quantized_put(&self->small, center, NULL);
    }

    const int pivot = self->pivot_numbers[center];
    const double *values = rk_prober_open_center(self->probers, center, &peaks);

    self->summaries[center] = rk_peak_summary(&peaks, values);
    self->summaries[center].lines[0].is_pivot = pivot != NOT_A_PIVOT;
    if (pivot == NOT_A_PIVOT)
        rk_quantized_put(&self->small, center, values);
    else
        rk_quantized_put(&self->pivots.quantized, pivot, values);
    if (!self->searched)
        return;
    if (self->recent.slots == self->recent_capacity)
        RK_GROW(index->arena, self->recent_centers, self->recent_capacity);
    self->recent_centers[self->recent.slots] = center;
    rk_quantized_put(&self->recent, self->recent.slots, values);
}

static RkProbe *probes_of(const PeakIndex *self, int thread)
{
    return self->probes + (size_t)MOST_TOGETHER * thread;
}

/* Returns whether that has answered the query, but for recent centers. */
static bool search_pivots(PeakIndex *self, RkQuery *query, int thread)
{
    RkProber *prober = &self->probers[thread];
    RkProbe *probe = probes_of(self, thread);

    rk_probe_start(prober, probe, query);
    rk_pivots_probe(&self->pivots, prober, probe);
    return prober->pivot_center >= 0 && self->small.slots >= CENTERS_FOR_LISTS &&
           rk_pivots_probe_list(&self->pivots, self->pivot_numbers[prober->pivot_center], prober,
                                probe);
}

typedef struct Searching {
    PeakIndex *self;
    RkQuery *queries;
    RkPeaks *notes;
    int32_t *open; /* the queries that are yet to scan the small clusters; NULL for all */
    int count, together;
} Searching;

static void note_query(int item, int thread, void *argument)
{
    const Searching *job = argument;

    rk_prober_take_notes(&job->self->probers[thread], &job->queries[item], &job->notes[item]);
}

static void try_pivots(int item, int thread, void *argument)
{
    const Searching *job = argument;

    note_query(item, thread, argument);
    job->open[item] = search_pivots(job->self, &job->queries[item], thread) ? -1 : item;
}

static void scan_together(int item, int thread, void *argument)
{
    const Searching *job = argument;
    RkProber *prober = &job->self->probers[thread];
    RkProbe *probes = probes_of(job->self, thread);
    const int first = item * job->together;
    const int count = job->count - first < job->together ? job->count - first : job->together;

    rk_prober_forget(prober);
    for (int i = 0; i < count; i++) {
        rk_probe_start(prober, &probes[i],
                       &job->queries[job->open ? job->open[first + i] : first + i]);
        probes[i].skips_pivots = true;
    }
    rk_probe_quantized(prober, probes, count, &job->self->small, NULL, -1);
}

static void scan_small(Searching job)
{
    RkPass *pass = job.self->index.pass;

    if (job.count == 0)
        return;

    const int rounds = 1 + (job.count - 1) / (MOST_TOGETHER * pass->threads);

    job.together = 1 + (job.count - 1) / (rounds * pass->threads);
    rk_pass_each(pass, 1 + (job.count - 1) / job.together,
                 job.together * (2000 + job.self->small.slots / 2.0), scan_together, &job);
}

static void make_lists(PeakIndex *self)
{
    Searching job = {.self = self};

    job.queries = rk_pivots_begin_lists(&self->pivots, self->probers, &job.count);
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

    if (self->pivot_numbers[center] == NOT_A_PIVOT)
        rk_pivots_list(&self->pivots, &self->probers[thread], center);
}

static void search(RkIndex *index, RkQuery *queries, int count)
{
    PeakIndex *self = (PeakIndex *)index;

    if (self->pivots.anchors.slots > 0)
        rk_pass_each(index->pass, self->recent.slots, 3000 + 4.0 * self->pivots.anchors.slots,
                     list_recent, self);
    self->searched = true;
    rk_quantized_empty(&self->recent);
    make_lists(self);
    while (count > self->note_capacity)
        RK_GROW(index->arena, self->notes, self->note_capacity);

    Searching job = {self, queries, self->notes, RK_NEW(index->arena, int32_t, count), 0, 0};

    rk_pass_each(index->pass, count, 3000 + self->pivots.quantized.slots, try_pivots, &job);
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
    if (!only_recent && !search_pivots(self, query, 0)) {
        self->probes->skips_pivots = true;
        rk_probe_quantized(self->probers, self->probes, 1, &self->small, NULL, -1);
    } else if (self->recent.slots > 0) {
        rk_probe_start(self->probers, self->probes, query);
        rk_probe_quantized(self->probers, self->probes, 1, &self->recent, self->recent_centers, -1);
    }
    query->notes = known;
}

RkIndex *rk_peak_index_create(RkArena *arena, const RkCenterSet *center_set)
{
    const RkPass *pass = center_set->pass;
    PeakIndex *self = RK_NEW_ZERO(arena, PeakIndex, 1);

    self->index =
        (RkIndex){.batch_rows = 8192, .insert = insert, .search = search, .search_one = search_one};
    self->small = self->recent = self->pivots.quantized = self->pivots.anchors =
        rk_quantized(arena, pass->space);
    self->pivots.index = &self->index;
    self->probers = RK_NEW(arena, RkProber, pass->threads);
    self->probes = RK_NEW(arena, RkProbe, MOST_TOGETHER * pass->threads);
    for (int i = 0; i < pass->threads; i++)
        rk_prober_init(&self->probers[i], arena, &self->index, pass->space, &self->summaries, i);
    return &self->index;
}
