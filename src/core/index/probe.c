/*
 * probe.c: the steps of a probe, each ordered so that memory is fetched before it is needed.
 */
#include "core/index/probe.h"

#define FETCH_AHEAD 3

/* After this many slots a probe takes more peaks or fewer, to have about so many hits. */
#define SLOTS_PER_ADJUSTMENT 8192
#define HITS_IN_COMPANY 10
/* Then each peak has to come from main memory. */
#define HITS_ALONE 20
#define LEAST_COMPANY 16

void rk_prober_init(RkProber *prober, RkArena *arena, const RkIndex *index, const RkSpace *space,
                    RkSketch *const *sketches, int thread)
{
    *prober = (RkProber){.index = index,
                         .sketches = sketches,
                         .thread = thread,
                         .scratch = RK_NEW(arena, uint16_t, 2 * space->dims),
                         .values = RK_NEW(arena, double, space->stride)};
}

static void open_query(RkProber *prober, const RkQuery *query)
{
    prober->tile = rk_query_open(prober->index, query, prober->thread);
    prober->opened = query;
}

void rk_prober_take_notes(RkProber *prober, RkQuery *query, RkPeaks *peaks)
{
    open_query(prober, query);
    rk_find_peaks(prober->tile->space, &prober->tile->row, prober->scratch, peaks);
    query->notes = peaks;
}

const double *rk_prober_open_center(RkProber *prober, int center, RkPeaks *peaks)
{
    RkQuery query = {prober->index->roster->entries[center].record, .is_center = true};

    rk_prober_take_notes(prober, &query, peaks);
    rk_prober_forget(prober);
    return rk_tile_dense(prober->tile, 0);
}

void rk_probe_start(RkProber *prober, RkProbe *probe, RkQuery *query)
{
    probe->query = query;
    probe->peaks = query->notes;
    probe->pending_count = 0;
    probe->skips_hubs = false;
    prober->hub_center = -1;
    prober->hub_square = INFINITY;
}

const double *rk_probe_row(RkProber *prober, const RkProbe *probe)
{
    if (prober->opened != probe->query)
        open_query(prober, probe->query);
    return rk_tile_dense(prober->tile, 0);
}

void rk_probe_hear(RkProber *prober, RkProbe *probe, int center)
{
    rk_probe_row(prober, probe);

    const double square = rk_query_hear(prober->index, probe->query, prober->tile, center);

    if (square < prober->hub_square && (*prober->sketches)[center].lines[0].is_hub) {
        prober->hub_square = square;
        prober->hub_center = center;
    }
}

/* Preparing a center takes several times as long as this, which rules out most. */
static bool passes_product(RkProber *prober, RkQuery *query, int center, const double *row)
{
    const RkRoster *roster = prober->index->roster;
    const RkEntry *entry = &roster->entries[center];
    RkRow mean = {.values = prober->values};

    if (entry->prepared || !(entry->record.form & RK_FORM_SPARSE))
        return true;
    rk_record_read(&roster->bare_space, entry->record, &mean);

    const double product = rk_sparse_product(&roster->center_space, &mean, row);

    if (query->is_rough && !isnan(product)) {
        query->visit(query, center, fmax(2 - 2 * product - 1e-8, 0));
        return false;
    }
    return !(product < rk_least_product(query->reach + 2 * prober->index->drift));
}

static double snapshot_reach(const RkProber *prober, const RkProbe *probe)
{
    return probe->query->reach + prober->index->drift;
}

/* Keeps the pending centers that their sketches leave, with their products. Returns how many. */
static int sift_pending(RkProber *prober, RkProbe *probe, const double *row, double *products)
{
    const RkSketch *sketches = *prober->sketches;
    const double least = rk_least_product(snapshot_reach(prober, probe));
    int32_t *centers = probe->pending;
    int count = 0;

    for (int i = 0; i < probe->pending_count; i++) {
        const RkSketch *sketch = &sketches[centers[i]];

        if (probe->skips_hubs && sketch->lines[0].is_hub)
            continue;
        products[count] = rk_sketch_product(sketch, row, least);
        if (products[count] < least)
            continue;
        __builtin_prefetch(&prober->index->roster->entries[centers[i]]);
        centers[count++] = centers[i];
    }
    return count;
}

/* The likeliest comes first, since it shortens the reach. */
void rk_probe_hear_pending(RkProber *prober, RkProbe *probe)
{
    if (probe->pending_count == 0)
        return;
    for (int i = 0; i < probe->pending_count; i++) {
        __builtin_prefetch(&(*prober->sketches)[probe->pending[i]].lines[0]);
    }

    double products[RK_MOST_PENDING];
    const double *row = rk_probe_row(prober, probe);
    const int count = sift_pending(prober, probe, row, products);
    int likeliest = 0;

    rk_member_poll(prober->tile->member);
    for (int i = 1; i < count; i++)
        likeliest = products[i] > products[likeliest] ? i : likeliest;
    for (int turn = 0; turn < count; turn++) {
        const int i = (likeliest + turn) % count, ahead = (i + FETCH_AHEAD) % count;
        const double least = rk_least_product(snapshot_reach(prober, probe));

        if (turn + FETCH_AHEAD < count && products[ahead] >= least)
            rk_roster_fetch(&prober->index->roster->entries[probe->pending[ahead]]);
        if (products[i] >= least && passes_product(prober, probe->query, probe->pending[i], row))
            rk_probe_hear(prober, probe, probe->pending[i]);
    }
    probe->pending_count = 0;
}

void rk_probe_queue(RkProber *prober, RkProbe *probe, int center)
{
    probe->pending[probe->pending_count++] = center;
    if (probe->pending_count == RK_MOST_PENDING)
        rk_probe_hear_pending(prober, probe);
}

static void scan_block(RkProber *prober, RkProbe *probe, const RkShelf *shelf, int block,
                       const int32_t *centers, int skipped)
{
    RkPeakHit hits[RK_SHELF_WIDTH + 1];
    const int count = rk_shelf_scan(shelf, block, probe->peaks, probe->test, hits);
    const double reach = probe->query->reach;

    probe->hits += count;
    for (int i = 0; i < count; i++) {
        const int slot = block * shelf->width + hits[i].slot;

        if (slot != skipped)
            rk_probe_queue(prober, probe, centers ? centers[slot] : slot);
    }
    if (probe->query->reach < reach)
        probe->test =
            rk_peaks_test_with(probe->peaks, probe->test.count, snapshot_reach(prober, probe));
}

/* How many centers a floor lets through depends on the data, so it is found out on the way. */
static void adjust_test(const RkProber *prober, RkProbe *probe, int wanted_hits)
{
    const int step = 1 + probe->test.count / 12;
    const int change = probe->hits > 2 * wanted_hits   ? step
                       : 2 * probe->hits < wanted_hits ? -step
                                                       : 0;
    const RkPeakTest test =
        rk_peaks_test_with(probe->peaks, probe->test.count + change, snapshot_reach(prober, probe));

    /* A floor that fell far would let a flood through. */
    if (change < 0 ? 5 * test.floor > 4 * probe->test.floor : test.floor > probe->test.floor)
        probe->test = test;
    probe->hits = 0;
}

void rk_probe_shelf(RkProber *prober, RkProbe *probes, int count, const RkShelf *shelf,
                    const int32_t *centers, int skipped)
{
    const int blocks_per_adjustment = SLOTS_PER_ADJUSTMENT / shelf->width;
    const bool alone = count < LEAST_COMPANY;

    for (RkProbe *probe = probes; probe < probes + count; probe++) {
        probe->test = rk_peaks_test(probe->peaks, snapshot_reach(prober, probe));
        probe->hits = 0;
    }
    for (int block = 0; block < rk_shelf_blocks(shelf); block++) {
        const bool adjusting = (block + 1) % blocks_per_adjustment == 0;

        if (!alone || adjusting)
            rk_member_poll(prober->index->pass->tiles[prober->thread].member);
        for (int i = 0; i < count; i++) {
            /* Later in a company, the others have brought most columns in. */
            if (i < 64)
                rk_shelf_fetch(shelf, block + 1, probes[i].peaks, probes[i].test.count);
            scan_block(prober, &probes[i], shelf, block, centers, skipped);
            if (adjusting)
                adjust_test(prober, &probes[i], alone ? HITS_ALONE : HITS_IN_COMPANY);
        }
    }
    for (int i = 0; i < count; i++)
        rk_probe_hear_pending(prober, &probes[i]);
}
