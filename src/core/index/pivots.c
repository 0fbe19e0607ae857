/*
 * pivots.c: finds a row's nearest pivot, mostly in one scan of their quantized columns.
 */
#include "core/index/pivots.h"

/* Most rows are this near to a pivot, so a scan for such pivots is likely to be the only one. */
#define LIKELY_RADIUS 0.55
#define FEWEST_PEAKS 6
#define MOST_CONTENDERS 256
/* Pivots that score this close to the best are as likely to be the nearest. */
#define CLOSE_SCORE 15

typedef struct Contender {
    int32_t pivot, score;
} Contender;

/* The pivots that reach the floor. That rises if there are too many. */
typedef struct Shortlist {
    RkPeakTest test;
    int count, best_score;
    Contender contenders[MOST_CONTENDERS];
} Shortlist;

int rk_pivots_add(RkPivots *pivots, int center)
{
    const int pivot = pivots->quantized.slots;

    if (pivot == pivots->pivot_capacity) {
        RK_GROW(pivots->index->arena, pivots->centers, pivots->center_capacity);
        RK_GROW(pivots->index->arena, pivots->pivots, pivots->pivot_capacity);
    }
    pivots->centers[pivot] = center;
    pivots->pivots[pivot] = (RkPivot){};
    return pivot;
}

static void raise_floor(Shortlist *shortlist)
{
    const int count = shortlist->count;

    shortlist->test.floor += 1 + (shortlist->best_score - shortlist->test.floor) / 2;
    shortlist->count = 0;
    for (int i = 0; i < count; i++)
        if (shortlist->contenders[i].score >= shortlist->test.floor)
            shortlist->contenders[shortlist->count++] = shortlist->contenders[i];
}

static void find_contenders(const RkQuantizedColumns *quantized, const RkPeaks *peaks,
                            double radius, Shortlist *shortlist)
{
    RkPeakHit hits[RK_QUANTIZED_WIDTH + 1];

    shortlist->test = rk_peaks_test(peaks, radius);
    if (shortlist->test.count < FEWEST_PEAKS)
        shortlist->test = rk_peaks_test_with(peaks, FEWEST_PEAKS, radius);
    shortlist->count = shortlist->best_score = 0;
    for (int block = 0;
         block < rk_quantized_blocks(quantized) && shortlist->test.floor <= UINT8_MAX; block++) {
        const int count = rk_quantized_scan(quantized, block, peaks, shortlist->test, hits);

        for (int i = 0; i < count; i++) {
            shortlist->contenders[shortlist->count] =
                (Contender){block * quantized->width + hits[i].slot, hits[i].score};
            shortlist->count += hits[i].score >= shortlist->test.floor;
            shortlist->best_score =
                hits[i].score > shortlist->best_score ? hits[i].score : shortlist->best_score;
            while (shortlist->count == MOST_CONTENDERS)
                raise_floor(shortlist);
        }
    }
}

/* By their summaries, of those that score best; -1 if there are none. */
static int likeliest_pivot(const RkPivots *pivots, RkProber *prober, const RkProbe *probe,
                           const Shortlist *shortlist)
{
    const double *row = rk_probe_row(prober, probe);
    double best_product = -INFINITY;
    int best = -1;

    for (const Contender *next = shortlist->contenders;
         next < shortlist->contenders + shortlist->count; next++) {
        if (next->score < shortlist->best_score - CLOSE_SCORE)
            continue;

        const double product = rk_summary_product(
            &(*prober->summaries)[pivots->centers[next->pivot]], row, best_product);

        if (product > best_product) {
            best_product = product;
            best = next->pivot;
        }
    }
    return best;
}

void rk_pivots_probe(const RkPivots *pivots, RkProber *prober, RkProbe *probe)
{
    const double drift = pivots->index->drift;
    Shortlist shortlist;

    find_contenders(&pivots->quantized, probe->peaks,
                    fmin(probe->query->radius + drift, LIKELY_RADIUS), &shortlist);

    const int guess = likeliest_pivot(pivots, prober, probe, &shortlist);

    if (guess >= 0)
        rk_probe_evaluate(prober, probe, pivots->centers[guess]);

    const int floor =
        rk_peaks_test_with(probe->peaks, shortlist.test.count, probe->query->radius + drift).floor;

    if (floor < shortlist.test.floor) {
        rk_probe_quantized(prober, probe, 1, &pivots->quantized, pivots->centers, guess);
        return;
    }
    for (int i = 0; i < shortlist.count; i++)
        if (shortlist.contenders[i].score >= floor && shortlist.contenders[i].pivot != guess)
            rk_probe_queue(prober, probe, pivots->centers[shortlist.contenders[i].pivot]);
    rk_probe_evaluate_pending(prober, probe);
}
