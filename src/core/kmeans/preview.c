/*
 * preview.c: keeps a run's sizes and cost where a peek can read them in the middle of a pass.
 */
#include "core/kmeans/preview.h"

RkPreview *rk_preview_create(RkArena *arena, RkObserver *observer, const RkStore *store,
                             const double *deviations, int most_clusters)
{
    if (!observer)
        return NULL;

    RkPreview *preview = RK_NEW(arena, RkPreview, 1);

    *preview = (RkPreview){.observer = observer,
                           .store = store,
                           .deviations = deviations,
                           .clusters = RK_NEW(arena, RkCluster, most_clusters),
                           .cost = RK_UNKNOWN};
    return preview;
}

static void write_snapshot(const void *subject, RkSnapshot *snapshot)
{
    const RkPreview *preview = subject;
    const RkSpace *space = &preview->store->space;

    rk_snapshot_start(snapshot, &(RkModel){.dims = space->dims,
                                           .iterations = preview->iterations,
                                           .rows = preview->store->rows,
                                           .cost = fmax(preview->cost, 0),
                                           .deviations = preview->deviations});
    for (int i = 0; i < preview->count; i++) {
        const int c = preview->numbering ? preview->numbering->order[i] : i;
        const RkCluster cluster = {
            .size = preview->clusters[c].size,
            .weight = ldexp(preview->clusters[c].weight, -preview->store->weight_exponent),
            .number = preview->numbering ? preview->numbering->numbers[c] : c + 1,
            .stored = (uint32_t)space->dims};

        rk_snapshot_add(snapshot, cluster, preview->centers + (size_t)c * space->stride, NULL);
    }
}

void rk_preview_offer(const RkPreview *preview)
{
    if (preview && !preview->hidden)
        rk_offer(preview->observer, write_snapshot, preview);
}

static void show(RkPreview *preview, const double *centers, int count)
{
    RkGauges *gauges = preview->observer->gauges;
    int significant = 0;

    preview->centers = centers;
    preview->count = count;
    for (int c = 0; c < count; c++)
        significant += rk_is_significant(preview->clusters[c].size);
    RK_SET_GAUGE(gauges, clusters, count);
    RK_SET_GAUGE(gauges, significant, significant);
    rk_preview_offer(preview);
}

void rk_preview_count(RkPreview *preview, const RkTally *tally, const double *centers, int count)
{
    if (!preview)
        return;
    for (int c = 0; c < count; c++) {
        RkCluster *cluster = &preview->clusters[c];

        cluster->size = rk_tally_size(tally, c);
        cluster->weight =
            preview->store->weighted ? rk_tally_weight(tally, c) : (double)cluster->size;
    }
    show(preview, centers, count);
}

void rk_preview_estimate(RkPreview *preview, const RkTally *tally, const double *centers, int count,
                         double cost)
{
    if (!preview)
        return;

    const RkStore *store = preview->store;
    const double whole = store->weighted ? preview->sampled_weight : (double)store->rows;
    double total = 0;

    for (int c = 0; c < count; c++)
        total += preview->clusters[c].weight = rk_tally_weight(tally, c);
    for (int c = 0; c < count; c++) {
        RkCluster *cluster = &preview->clusters[c];

        cluster->size = (int64_t)(cluster->weight * (double)store->rows / total);
        cluster->weight = store->weighted ? cluster->weight / total * whole : (double)cluster->size;
    }
    rk_preview_note(preview, 0, cost / total * whole);
    show(preview, centers, count);
}

void rk_preview_note(RkPreview *preview, int iterations, double cost)
{
    if (!preview)
        return;

    const RkStore *store = preview->store;
    const double reported = ldexp(rk_space_cost(&store->space, cost), -store->weight_exponent);

    preview->iterations = iterations;
    preview->cost = cost >= 0 && isfinite(reported) ? reported : RK_UNKNOWN;
    RK_REPORT(preview->observer, iteration, iterations);
    RK_REPORT(preview->observer, cost, preview->cost);
}

void rk_preview_keep(RkPreview *kept, const RkPreview *preview, const double *centers)
{
    if (!preview)
        return;
    kept->centers = centers;
    kept->iterations = preview->iterations;
    kept->cost = preview->cost;
    kept->count = 0;
    for (int c = 0; c < preview->count; c++)
        if (preview->clusters[c].size > 0)
            kept->clusters[kept->count++] = preview->clusters[c];
    rk_preview_offer(kept);
}
