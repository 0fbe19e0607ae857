/*
 * drawn.c: how large the sample from the shards is, what its rows weigh, and how it is fitted.
 */
#include "core/shard/drawn.h"

/* Where rows have little structure, a smaller sample costs several more passes over them all. */
#define SAMPLE_PER_CLUSTER 2048
#define LEAST_SAMPLE 32768
#define MOST_SAMPLE 262144

/* Small fits differ most from one optimum to the next, and cost little beside a pass. */
#define SMALL_FIT_RESTARTS 3
#define SMALL_FIT_WORK 0x1p32

/* A row takes the room and time of so many values besides its own. */
#define ROW_OVERHEAD 32

int64_t rk_drawn_size(RkHost *host, const RkOptions *options, int64_t clusters, int64_t rows,
                      int dims)
{
    const double k = rk_clusters_within_limit(
        host, options->max_k > clusters ? options->max_k : clusters, rows, dims);
    const double affordable =
        fmin(MOST_SAMPLE, (double)RK_MAX_CENTER_VALUES / (dims + ROW_OVERHEAD));

    return (int64_t)fmax(fmin(fmax(LEAST_SAMPLE, SAMPLE_PER_CLUSTER * k), affordable), 2 * k);
}

double rk_usual_copies(const RkPicks *picks, const RkCopies *sketch)
{
    double copies = 1, rows = 1;

    for (const RkPicked *pick = picks->items; pick < picks->items + picks->count; pick++) {
        if (!sketch || rk_copies_estimate(sketch, pick->hash) == 0) {
            copies += (double)pick->copies;
            rows++;
        }
    }
    return copies / rows;
}

RkStore *rk_drawn_store(RkArena *parent, RkPartial *result, double *cutoff)
{
    RkPicks *picks = &result->picks;
    const RkSpace *space = &result->space;
    RkArena *arena = rk_arena_child(parent);
    RkStore *sample = rk_store_create(arena, result->errand->options, space->dims, true);
    double *row = RK_NEW(arena, double, 2 * space->stride);

    rk_picks_settle(picks);
    if (picks->count == picks->capacity)
        *cutoff = picks->items[picks->count - 1].score;
    for (int i = 0; i < picks->count && i < picks->capacity - 1; i++) {
        const RkPicked *pick = &picks->items[i];
        /* Few significant bits make a weight's products with rows cheaper to add up. */
        const float share = (float)fmin(fmax(*cutoff / pick->value, 1), 0x1p60);

        rk_store_add(sample, rk_record_vector(space, pick->record, row),
                     (double)pick->copies * share);
        rk_poll(sample->host);
    }
    if (sample->rows == 0)
        rk_fail(sample->host, RK_FAIL_RANGE, "Run the fit while nothing deletes from the table.",
                "the shards sent an empty sample");
    return sample;
}

RkOptions rk_drawn_options(RkOptions options, const RkStore *sample, int64_t k, int64_t all_rows)
{
    const double work = (double)sample->rows * (double)k * (sample->space.dims + ROW_OVERHEAD);

    if (options.init == RK_INIT_AUTO && options.max_k == 0 && sample->rows < all_rows &&
        work < SMALL_FIT_WORK && options.restarts < SMALL_FIT_RESTARTS)
        options.restarts = SMALL_FIT_RESTARTS;
    return options;
}

RkModel *rk_drawn_fit(RkStore *sample, const double *deviations, int64_t k, RkOptions options,
                      RkObserver *observer)
{
    RkObserver *outer = sample->host->observer;

    options.standardize = false;
    if (deviations) {
        rk_space_scale(&sample->space, sample->arena, deviations, false);
        sample->tiny = false;
    }
    sample->host->observer = observer;

    RkModel *model = rk_cluster(sample->arena, sample, k, &options, NULL);

    sample->host->observer = outer;
    return model;
}
