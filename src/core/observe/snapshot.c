/*
 * snapshot.c: writes and reads a snapshot's data, in which every part starts on a double.
 */
#include "core/observe/snapshot.h"

static size_t padded(size_t bytes)
{
    return (bytes + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

static size_t index_bytes(const RkSnapshot *snapshot, const RkCluster *cluster)
{
    return cluster->stored < (uint32_t)snapshot->dims ? sizeof(uint16_t) * cluster->stored : 0;
}

static void append(RkSnapshot *snapshot, const void *part, size_t bytes)
{
    if (part && snapshot->bytes + bytes <= snapshot->room)
        memcpy((char *)snapshot->data + snapshot->bytes, part, bytes);
    snapshot->bytes += padded(bytes);
}

void rk_snapshot_start(RkSnapshot *snapshot, const RkModel *summary)
{
    *snapshot = (RkSnapshot){.room = snapshot->room,
                             .dims = summary->dims,
                             .iterations = summary->iterations,
                             .has_deviations = summary->deviations != NULL,
                             .rows = summary->rows,
                             .cost = summary->cost};
    if (summary->deviations)
        append(snapshot, summary->deviations, sizeof(double) * summary->dims);
}

void rk_snapshot_add(RkSnapshot *snapshot, RkCluster cluster, const double *values,
                     const uint16_t *indices)
{
    snapshot->cluster_count++;
    append(snapshot, &cluster, sizeof cluster);
    append(snapshot, values, sizeof *values * cluster.stored);
    append(snapshot, indices, index_bytes(snapshot, &cluster));
}

RkModel rk_snapshot_model(const RkSnapshot *snapshot, RkCluster *clusters)
{
    const char *data = (const char *)snapshot->data;
    size_t at = snapshot->has_deviations ? sizeof(double) * snapshot->dims : 0;

    for (RkCluster *cluster = clusters; cluster < clusters + snapshot->cluster_count; cluster++) {
        memcpy(cluster, data + at, sizeof *cluster);
        at += sizeof *cluster;
        cluster->first_value = (uint32_t)(at / sizeof(double));
        at += sizeof(double) * cluster->stored;
        cluster->first_index = (uint32_t)(at / sizeof(uint16_t));
        at += padded(index_bytes(snapshot, cluster));
    }
    return (RkModel){.dims = snapshot->dims,
                     .cluster_count = snapshot->cluster_count,
                     .iterations = snapshot->iterations,
                     .rows = snapshot->rows,
                     .cost = snapshot->cost,
                     .clusters = clusters,
                     .values = snapshot->data,
                     .indices = (const uint16_t *)data,
                     .deviations = snapshot->has_deviations ? snapshot->data : NULL};
}
