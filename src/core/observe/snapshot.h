/*
 * snapshot.h: a model so far, in one piece of memory that holds no pointers.
 *
 * Taking one allocates nothing and cannot fail, so it leaves the fit as it was.
 */
#ifndef RINGKM_SNAPSHOT_H
#define RINGKM_SNAPSHOT_H

#include <stddef.h>

#include "core/model/model.h"

typedef struct RkSnapshot {
    size_t room;  /* for data; whoever provides the memory sets it */
    size_t bytes; /* that data needs; if that is more than room, it is incomplete */
    int32_t dims;
    int32_t cluster_count; /* may be 0 */
    int32_t iterations;
    bool has_deviations;
    int64_t rows;
    double cost;
    double data[]; /* any deviations; then each cluster, followed by its values and indices */
} RkSnapshot;

/* Starts the snapshot, and adds its clusters. */
typedef void RkSnapshotWriter(const void *subject, RkSnapshot *snapshot);

/* Takes the summary's dims, iterations, rows, cost and deviations. */
void rk_snapshot_start(RkSnapshot *snapshot, const RkModel *summary);

/* The center has cluster.stored values. indices is NULL if that is all of them. */
void rk_snapshot_add(RkSnapshot *snapshot, RkCluster cluster, const double *values,
                     const uint16_t *indices);

/* A model without options that points into a complete snapshot, and to clusters, which it fills. */
RkModel rk_snapshot_model(const RkSnapshot *snapshot, RkCluster *clusters);

#endif
