/*
 * progress.c: follows the gathering, and copies centers only when someone asks.
 */
#include "core/threshold/progress.h"

static int old_count(const RkThresholdProgress *progress)
{
    return progress->start ? progress->start->cluster_count : 0;
}

/* The number that it gets if no new cluster is dropped. */
static int64_t number_of(const RkThresholdProgress *progress, int center)
{
    const int old = old_count(progress);

    if (center < old)
        return progress->start->clusters[center].number;
    return (int64_t)(old > 0 ? progress->start->clusters[old - 1].number : 0) + center - old + 1;
}

static void write_snapshot(const void *subject, RkSnapshot *snapshot)
{
    const RkThresholdProgress *progress = subject;
    RkCenterSet *center_set = progress->center_set;

    rk_snapshot_start(snapshot, &(RkModel){.dims = center_set->pass->space->dims,
                                           .iterations = progress->rounds,
                                           .rows = progress->rows_done +
                                                   (progress->start ? progress->start->rows : 0),
                                           .deviations = progress->deviations});
    for (int c = 0; c < center_set->count && number_of(progress, c) <= INT32_MAX; c++) {
        const int64_t size = center_set->entries[c].size;

        if (!rk_is_significant(size))
            continue;

        const RkRow *mean = rk_center_set_mean(center_set, c);
        const RkCluster cluster = {.size = size,
                                   .weight = (double)size,
                                   .number = (int32_t)number_of(progress, c),
                                   .stored = (uint32_t)mean->count};

        rk_snapshot_add(snapshot, cluster, mean->values, mean->indices);
    }
}

static void report(const RkThresholdProgress *progress)
{
    RkGauges *gauges = progress->observer->gauges;

    RK_SET_GAUGE(gauges, rows_done, progress->rows_done);
    RK_SET_GAUGE(gauges, clusters, progress->center_set->count);
    RK_SET_GAUGE(gauges, significant, progress->significant);
}

static void recount(RkThresholdProgress *progress)
{
    progress->significant = 0;
    for (int c = 0; c < progress->center_set->count; c++)
        progress->significant += rk_is_significant(progress->center_set->entries[c].size);
    report(progress);
}

void rk_progress_start(RkThresholdProgress *progress, RkCenterSet *center_set, const RkModel *start,
                       const double *deviations)
{
    *progress = (RkThresholdProgress){.observer = center_set->pass->observer,
                                      .center_set = center_set,
                                      .start = start,
                                      .deviations = deviations};
    if (!progress->observer)
        return;
    rk_enter_phase(progress->observer, RK_PHASE_GATHERING, NULL);
    recount(progress);
    rk_offer(progress->observer, write_snapshot, progress);
}

void rk_progress_row(RkThresholdProgress *progress, int center)
{
    if (!progress->observer)
        return;
    progress->rows_done++;
    progress->significant += center >= old_count(progress) &&
                             progress->center_set->entries[center].size == RK_SIGNIFICANT_SIZE;
    report(progress);
}

void rk_progress_round(RkThresholdProgress *progress, int rounds, int64_t rows_done)
{
    if (!progress->observer)
        return;
    progress->rounds = rounds;
    progress->rows_done = rows_done;
    RK_REPORT(progress->observer, iteration, rounds);
    recount(progress);
}
