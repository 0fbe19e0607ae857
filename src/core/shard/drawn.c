/*
 * drawn.c: how large the sample from the shards is, what its rows weigh, and how it is fitted.
 */
#include "core/shard/drawn.h"

#include "core/kmeans/kmeans.h"
#include "core/kmeans/relocate.h"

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

/* Returns how many picks make the sample. If they are full, the last only sets the cutoff. */
static int close_sample(RkPicks *picks, double *cutoff)
{
    rk_picks_trim(picks);
    if (picks->count < picks->capacity)
        return picks->count;
    *cutoff = picks->items[picks->count - 1].score;
    return picks->count - 1;
}

/* A row that needed luck to beat the cutoff stands for this many times its own copies. */
static double share_of(const RkPicked *pick, double cutoff)
{
    return fmin(fmax(cutoff / pick->value, 1), 0x1p60);
}

RkStore *rk_drawn_store(RkArena *parent, RkPartial *result, double *cutoff)
{
    const RkSpace *space = &result->space;
    RkArena *arena = rk_arena_child(parent);
    RkStore *sample = rk_store_create(arena, result->request->options, space->dims, true);
    double *row = RK_NEW(arena, double, 2 * space->stride);
    const int count = close_sample(&result->picks, cutoff);

    for (int i = 0; i < count; i++) {
        const RkPicked *pick = &result->picks.items[i];
        /* Few significant bits make a weight's products with rows cheaper to add up. */
        const float share = (float)share_of(pick, *cutoff);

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

static RkFarRows far_rows_of(RkArena *arena, RkPartial *result, const RkMerging *clusters)
{
    const RkSpace *space = &result->space;
    const size_t stride = space->stride;
    double cutoff = 0, *scratch = RK_NEW(arena, double, stride);
    const int count = close_sample(&result->picks, &cutoff);
    const RkFarRows far = {count, RK_NEW(arena, RkFarRow, count),
                           RK_NEW(arena, double, stride * count)};

    for (int i = 0; i < count; i++) {
        const RkPicked *pick = &result->picks.items[i];
        double *values = far.values + stride * i;
        RkFarRow row = {(double)pick->copies, (double)pick->copies * share_of(pick, cutoff),
                        INFINITY, 0};

        rk_record_spread(space, pick->record, values, scratch);
        for (int c = 0; c < clusters->count; c++) {
            const double square = rk_judge(space, values, clusters->centers + stride * c);

            row.center = square < row.square ? c : row.center;
            row.square = fmin(square, row.square);
        }
        far.rows[i] = row;
        rk_poll(rk_arena_host(arena));
    }
    return far;
}

bool rk_drawn_relocate(RkPartial *result, RkModel *counted)
{
    RkArena *arena = result->arena;
    const size_t stride = result->space.stride;
    const int count = counted->cluster_count;
    RkCluster *clusters = (RkCluster *)counted->clusters;
    RkMerging merging = {rk_pass_create(arena, &result->space, 1), count,
                         RK_NEW_ZERO(arena, double, stride * count), RK_NEW(arena, double, count),
                         NULL};

    for (int c = 0; c < count; c++) {
        rk_model_center(counted, c, merging.centers + stride * c);
        merging.weights[c] = clusters[c].weight;
        clusters[c].stored = (uint32_t)counted->dims;
        clusters[c].first_value = (uint32_t)(stride * c);
        rk_poll(rk_arena_host(arena));
    }
    counted->values = merging.centers;

    RkFarRows far = far_rows_of(arena, result, &merging);
    const double squares = counted->cost / rk_space_cost(&result->space, 1);

    return far.count > 0 && squares > 0 && rk_relocate(arena, &merging, squares, &far);
}
