/*
 * hubs.c: finds a row's nearest hub, mostly in one scan of their shelf.
 */
#include "core/index/hubs.h"

/* Most rows are this near to a hub, so a scan for such hubs is likely to be the only one. */
#define LIKELY_REACH 0.55
#define FEWEST_PEAKS 6
#define MOST_CONTENDERS 256
/* Hubs that score this close to the best are as likely to be the nearest. */
#define CLOSE_SCORE 15

typedef struct Contender {
    int32_t hub, score;
} Contender;

/* The hubs that reach the floor. That rises if there are too many. */
typedef struct Field {
    RkPeakTest test;
    int count, best_score;
    Contender contenders[MOST_CONTENDERS];
} Field;

int rk_hubs_add(RkHubs *hubs, int center)
{
    const int hub = hubs->shelf.slots;

    if (hub == hubs->hub_capacity) {
        RK_GROW(hubs->index->arena, hubs->centers, hubs->center_capacity);
        RK_GROW(hubs->index->arena, hubs->hubs, hubs->hub_capacity);
    }
    hubs->centers[hub] = center;
    hubs->hubs[hub] = (RkHub){0};
    return hub;
}

static void raise_floor(Field *field)
{
    const int count = field->count;

    field->test.floor += 1 + (field->best_score - field->test.floor) / 2;
    field->count = 0;
    for (int i = 0; i < count; i++)
        if (field->contenders[i].score >= field->test.floor)
            field->contenders[field->count++] = field->contenders[i];
}

static void find_contenders(const RkShelf *shelf, const RkPeaks *peaks, double reach, Field *field)
{
    RkPeakHit hits[RK_SHELF_WIDTH + 1];

    field->test = rk_peaks_test(peaks, reach);
    if (field->test.count < FEWEST_PEAKS)
        field->test = rk_peaks_test_with(peaks, FEWEST_PEAKS, reach);
    field->count = field->best_score = 0;
    for (int block = 0; block < rk_shelf_blocks(shelf) && field->test.floor <= UINT8_MAX; block++) {
        const int count = rk_shelf_scan(shelf, block, peaks, field->test, hits);

        for (int i = 0; i < count; i++) {
            field->contenders[field->count] =
                (Contender){block * shelf->width + hits[i].slot, hits[i].score};
            field->count += hits[i].score >= field->test.floor;
            field->best_score =
                hits[i].score > field->best_score ? hits[i].score : field->best_score;
            while (field->count == MOST_CONTENDERS)
                raise_floor(field);
        }
    }
}

/* By their sketches, of those that score best; -1 if there are none. */
static int likeliest_hub(const RkHubs *hubs, RkProber *prober, const RkProbe *probe,
                         const Field *field)
{
    const double *row = rk_probe_row(prober, probe);
    double best_product = -INFINITY;
    int best = -1;

    for (const Contender *next = field->contenders; next < field->contenders + field->count;
         next++) {
        if (next->score < field->best_score - CLOSE_SCORE)
            continue;

        const double product =
            rk_sketch_product(&(*prober->sketches)[hubs->centers[next->hub]], row, best_product);

        if (product > best_product) {
            best_product = product;
            best = next->hub;
        }
    }
    return best;
}

void rk_hubs_probe(const RkHubs *hubs, RkProber *prober, RkProbe *probe)
{
    const double drift = hubs->index->drift;
    Field field;

    find_contenders(&hubs->shelf, probe->peaks, fmin(probe->query->reach + drift, LIKELY_REACH),
                    &field);

    const int guess = likeliest_hub(hubs, prober, probe, &field);

    if (guess >= 0)
        rk_probe_hear(prober, probe, hubs->centers[guess]);

    const int floor =
        rk_peaks_test_with(probe->peaks, field.test.count, probe->query->reach + drift).floor;

    if (floor < field.test.floor) {
        rk_probe_shelf(prober, probe, 1, &hubs->shelf, hubs->centers, guess);
        return;
    }
    for (int i = 0; i < field.count; i++)
        if (field.contenders[i].score >= floor && field.contenders[i].hub != guess)
            rk_probe_queue(prober, probe, hubs->centers[field.contenders[i].hub]);
    rk_probe_hear_pending(prober, probe);
}
