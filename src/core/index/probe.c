/*
 * probe.c: the steps of a probe, each ordered so that memory is fetched before it is needed.
 */
#include "core/index/probe.h"

/* Centers that are on their way from memory while one is evaluated. */
#define FETCH_AHEAD 3

/* After this many slots a probe takes more peaks or fewer, to have about so many hits. */
#define SLOTS_PER_ADJUSTMENT 8192
#define HITS_TOGETHER 10
/* Then each peak has to come from main memory. */
#define HITS_ALONE 20
#define FEWEST_TOGETHER 16

void rk_prober_init(RkProber *prober, RkArena *arena, const RkIndex *index, const RkSpace *space,
                    RkPeakSummary *const *summaries, int thread)
{
    *prober = (RkProber){.index = index,
                         .summaries = summaries,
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
    RkQuery query = {prober->index->center_set->entries[center].record, .is_center = true};

    rk_prober_take_notes(prober, &query, peaks);
    rk_prober_forget(prober);
    return rk_tile_dense(prober->tile, 0);
}

void rk_probe_start(RkProber *prober, RkProbe *probe, RkQuery *query)
{
    probe->query = query;
    probe->peaks = query->notes;
    probe->pending_count = 0;
    probe->skips_pivots = false;
    prober->pivot_center = -1;
    prober->pivot_square = INFINITY;
}

const double *rk_probe_row(RkProber *prober, const RkProbe *probe)
{
    if (prober->opened != probe->query)
        open_query(prober, probe->query);
    return rk_tile_dense(prober->tile, 0);
}

void rk_probe_evaluate(RkProber *prober, RkProbe *probe, int center)
{
    rk_probe_row(prober, probe);

    const double square = rk_query_evaluate(prober->index, probe->query, prober->tile, center);

    if (square < prober->pivot_square && (*prober->summaries)[center].lines[0].is_pivot) {
        prober->pivot_square = square;
        prober->pivot_center = center;
    }
}

/* Preparing a center takes several times as long as this, which rules out most. */
static bool passes_product(RkProber *prober, RkQuery *query, int center, const double *row)
{
    const RkCenterSet *center_set = prober->index->center_set;
    const RkEntry *entry = &center_set->entries[center];
    RkRow mean = {.values = prober->values};

    if (entry->prepared || !(entry->record.form & RK_FORM_SPARSE))
        return true;
    rk_record_read(&center_set->bare_space, entry->record, &mean);

    const double product = rk_sparse_product(&center_set->center_space, &mean, row);

    /* The product is good to 1e-9, so taking off 1e-8 leaves a square that is not too high. */
    if (query->is_rough && !isnan(product)) {
        query->visit(query, center, fmax(2 - 2 * product - 1e-8, 0));
        return false;
    }
    return !(product < rk_least_product(query->radius + 2 * prober->index->drift));
}

static double snapshot_radius(const RkProber *prober, const RkProbe *probe)
{
    return probe->query->radius + prober->index->drift;
}

/* Keeps the pending centers that their summaries leave, with their products. Returns how many. */
static int sift_pending(RkProber *prober, RkProbe *probe, const double *row, double *products)
{
    const RkPeakSummary *summaries = *prober->summaries;
    const double least = rk_least_product(snapshot_radius(prober, probe));
    int32_t *centers = probe->pending;
    int count = 0;

    for (int i = 0; i < probe->pending_count; i++) {
        const RkPeakSummary *summary = &summaries[centers[i]];

        if (probe->skips_pivots && summary->lines[0].is_pivot)
            continue;
        products[count] = rk_summary_product(summary, row, least);
        if (products[count] < least)
            continue;
        __builtin_prefetch(&prober->index->center_set->entries[centers[i]]);
        centers[count++] = centers[i];
    }
    return count;
}

/* The likeliest comes first, since it shortens the radius. */
void rk_probe_evaluate_pending(RkProber *prober, RkProbe *probe)
{
    if (probe->pending_count == 0)
        return;
    for (int i = 0; i < probe->pending_count; i++) {
        __builtin_prefetch(&(*prober->summaries)[probe->pending[i]].lines[0]);
    }

    double products[RK_MOST_PENDING];
    const double *row = rk_probe_row(prober, probe);
    const int count = sift_pending(prober, probe, row, products);
    int likeliest = 0;

    rk_worker_poll(prober->tile->worker);
    for (int i = 1; i < count; i++)
        likeliest = products[i] > products[likeliest] ? i : likeliest;
    for (int turn = 0; turn < count; turn++) {
        const int i = (likeliest + turn) % count, ahead = (i + FETCH_AHEAD) % count;
        const double least = rk_least_product(snapshot_radius(prober, probe));

        if (turn + FETCH_AHEAD < count && products[ahead] >= least)
            rk_center_set_fetch(&prober->index->center_set->entries[probe->pending[ahead]]);
        if (products[i] >= least && passes_product(prober, probe->query, probe->pending[i], row))
            rk_probe_evaluate(prober, probe, probe->pending[i]);
    }
    probe->pending_count = 0;
}

void rk_probe_queue(RkProber *prober, RkProbe *probe, int center)
{
    probe->pending[probe->pending_count++] = center;
    if (probe->pending_count == RK_MOST_PENDING)
        rk_probe_evaluate_pending(prober, probe);
}

static void scan_block(RkProber *prober, RkProbe *probe, const RkQuantizedColumns *quantized,
                       int block, const int32_t *centers, int skipped)
{
    RkPeakHit hits[RK_QUANTIZED_WIDTH + 1];
    const int count = rk_quantized_scan(quantized, block, probe->peaks, probe->test, hits);
    const double radius = probe->query->radius;

    probe->hits += count;
    for (int i = 0; i < count; i++) {
        const int slot = block * quantized->width + hits[i].slot;

        if (slot != skipped)
            rk_probe_queue(prober, probe, centers ? centers[slot] : slot);
    }
    if (probe->query->radius < radius)
        probe->test =
            rk_peaks_test_with(probe->peaks, probe->test.count, snapshot_radius(prober, probe));
}

/* How many centers a floor lets through depends on the data, so it is found out on the way. */
static void adjust_test(const RkProber *prober, RkProbe *probe, int wanted_hits)
{
    const int step = 1 + probe->test.count / 12;
    const int change = probe->hits > 2 * wanted_hits   ? step
                       : 2 * probe->hits < wanted_hits ? -step
                                                       : 0;
    const RkPeakTest test = rk_peaks_test_with(probe->peaks, probe->test.count + change,
                                               snapshot_radius(prober, probe));

    /* A floor that fell far would let a flood through. */
    if (change < 0 ? 5 * test.floor > 4 * probe->test.floor : test.floor > probe->test.floor)
        probe->test = test;
    probe->hits = 0;
}

void rk_probe_quantized(RkProber *prober, RkProbe *probes, int count,
                        const RkQuantizedColumns *quantized, const int32_t *centers, int skipped)
{
    const int blocks_per_adjustment = SLOTS_PER_ADJUSTMENT / quantized->width;
    const bool alone = count < FEWEST_TOGETHER;

    for (RkProbe *probe = probes; probe < probes + count; probe++) {
        probe->test = rk_peaks_test(probe->peaks, snapshot_radius(prober, probe));
        probe->hits = 0;
    }
    for (int block = 0; block < rk_quantized_blocks(quantized); block++) {
        const bool adjusting = (block + 1) % blocks_per_adjustment == 0;

        if (!alone || adjusting)
            rk_worker_poll(prober->index->pass->tiles[prober->thread].worker);
        for (int i = 0; i < count; i++) {
            /* By the 64th probe, the earlier ones have brought most columns into the cache. */
            if (i < 64)
                rk_quantized_fetch(quantized, block + 1, probes[i].peaks, probes[i].test.count);
            scan_block(prober, &probes[i], quantized, block, centers, skipped);
            if (adjusting)
                adjust_test(prober, &probes[i], alone ? HITS_ALONE : HITS_TOGETHER);
        }
    }
    for (int i = 0; i < count; i++)
        rk_probe_evaluate_pending(prober, &probes[i]);
}
