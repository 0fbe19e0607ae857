/*
 * observer.c: changes of phase, and of what is on offer.
 */
#include "core/observe/observer.h"

void rk_gauges_clear(RkGauges *gauges)
{
    RK_SET_GAUGE(gauges, phase, RK_PHASE_LOADING);
    RK_SET_GAUGE(gauges, share, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, rows_done, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, threads, 1);
    RK_SET_GAUGE(gauges, run, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, runs, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, iteration, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, clusters, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, significant, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, cost, RK_UNKNOWN);
    RK_SET_GAUGE(gauges, has_model, false);
}

void rk_enter_phase(RkObserver *observer, RkPhase phase, const struct RkStore *counted)
{
    if (!observer)
        return;
    observer->counted = counted;
    RK_SET_GAUGE(observer->gauges, share, RK_UNKNOWN);
    RK_SET_GAUGE(observer->gauges, rows_done, counted ? 0 : RK_UNKNOWN);
    RK_SET_GAUGE(observer->gauges, phase, phase);
}

void rk_offer(RkObserver *observer, RkSnapshotWriter *write_snapshot, const void *subject)
{
    if (!observer)
        return;
    observer->write_snapshot = write_snapshot;
    observer->subject = subject;
    RK_SET_GAUGE(observer->gauges, has_model, write_snapshot != NULL);
}

static void write_model(const void *subject, RkSnapshot *snapshot)
{
    const RkModel *model = subject;

    rk_snapshot_start(snapshot, model);
    for (int c = 0; c < model->cluster_count; c++) {
        const RkCluster *cluster = &model->clusters[c];
        const bool is_sparse = cluster->stored < (uint32_t)model->dims;

        if (model->kind == RK_KMEANS_MODEL || rk_is_significant(cluster->size))
            rk_snapshot_add(snapshot, *cluster, model->values + cluster->first_value,
                            is_sparse ? model->indices + cluster->first_index : NULL);
    }
}

void rk_offer_model(RkObserver *observer, const RkModel *model)
{
    int significant = 0;

    if (!observer)
        return;
    for (int c = 0; c < model->cluster_count; c++)
        significant += rk_is_significant(model->clusters[c].size);
    RK_SET_GAUGE(observer->gauges, clusters, model->cluster_count);
    RK_SET_GAUGE(observer->gauges, significant, significant);
    rk_offer(observer, write_model, model);
}
