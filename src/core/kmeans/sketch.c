/*
 * sketch.c: keeps a run's sizes and cost where a peek can read them in the middle of a pass.
 */
#include "core/kmeans/sketch.h"

RkSketch *rk_sketch_create(RkArena *arena, const RkStore *store, const double *deviations,
                           int most_clusters)
{
    if (!store->host->observer)
        return NULL;

    RkSketch *sketch = RK_NEW(arena, RkSketch, 1);

    *sketch = (RkSketch){.store = store,
                         .deviations = deviations,
                         .clusters = RK_NEW(arena, RkCluster, most_clusters),
                         .cost = RK_UNKNOWN};
    return sketch;
}

static void paint(const void *subject, RkSnapshot *snapshot)
{
    const RkSketch *sketch = subject;
    const RkSpace *space = &sketch->store->space;

    rk_snapshot_start(snapshot, &(RkModel){.dims = space->dims,
                                           .iterations = sketch->iterations,
                                           .rows = sketch->store->rows,
                                           .cost = fmax(sketch->cost, 0),
                                           .deviations = sketch->deviations});
    for (int c = 0; c < sketch->count; c++) {
        const RkCluster cluster = {
            .size = sketch->clusters[c].size,
            .weight = ldexp(sketch->clusters[c].weight, -sketch->store->weight_exponent),
            .number = sketch->names ? sketch->names[c].number : c + 1,
            .stored = (uint32_t)space->dims};

        rk_snapshot_add(snapshot, cluster, sketch->centers + (size_t)c * space->stride, NULL);
    }
}

void rk_sketch_offer(const RkSketch *sketch)
{
    if (sketch && !sketch->hidden)
        rk_offer(sketch->store->host->observer, paint, sketch);
}

static void show(RkSketch *sketch, const double *centers, int count)
{
    RkGauges *gauges = sketch->store->host->observer->gauges;
    int significant = 0;

    sketch->centers = centers;
    sketch->count = count;
    for (int c = 0; c < count; c++)
        significant += rk_is_significant(sketch->clusters[c].size);
    RK_SET_GAUGE(gauges, clusters, count);
    RK_SET_GAUGE(gauges, significant, significant);
    rk_sketch_offer(sketch);
}

void rk_sketch_count(RkSketch *sketch, const RkTally *tally, const double *centers, int count)
{
    if (!sketch)
        return;
    for (int c = 0; c < count; c++) {
        RkCluster *cluster = &sketch->clusters[c];

        cluster->size = rk_tally_size(tally, c);
        cluster->weight =
            sketch->store->weighted ? rk_tally_weight(tally, c) : (double)cluster->size;
    }
    show(sketch, centers, count);
}

void rk_sketch_estimate(RkSketch *sketch, const RkTally *tally, const double *centers, int count,
                        double cost)
{
    if (!sketch)
        return;

    const RkStore *store = sketch->store;
    const double whole = store->weighted ? sketch->sampled_weight : (double)store->rows;
    double total = 0;

    for (int c = 0; c < count; c++)
        total += sketch->clusters[c].weight = rk_tally_weight(tally, c);
    for (int c = 0; c < count; c++) {
        RkCluster *cluster = &sketch->clusters[c];

        cluster->size = (int64_t)(cluster->weight * (double)store->rows / total);
        cluster->weight = store->weighted ? cluster->weight / total * whole : (double)cluster->size;
    }
    rk_sketch_note(sketch, 0, cost / total * whole);
    show(sketch, centers, count);
}

void rk_sketch_note(RkSketch *sketch, int iterations, double cost)
{
    if (!sketch)
        return;

    const RkStore *store = sketch->store;
    const double reported = ldexp(rk_space_cost(&store->space, cost), -store->weight_exponent);

    sketch->iterations = iterations;
    sketch->cost = cost >= 0 && isfinite(reported) ? reported : RK_UNKNOWN;
    RK_REPORT(store->host->observer, iteration, iterations);
    RK_REPORT(store->host->observer, cost, sketch->cost);
}

void rk_sketch_keep(RkSketch *kept, const RkSketch *sketch, const double *centers)
{
    if (!sketch)
        return;
    kept->centers = centers;
    kept->iterations = sketch->iterations;
    kept->cost = sketch->cost;
    kept->count = 0;
    for (int c = 0; c < sketch->count; c++)
        if (sketch->clusters[c].size > 0)
            kept->clusters[kept->count++] = sketch->clusters[c];
    rk_sketch_offer(kept);
}
