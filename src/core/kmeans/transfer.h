/*
 * transfer.h: Hartigan's moves of single rows, which Lloyd's iterations cannot see.
 *
 * A row pulls its own center toward itself, so in a small cluster it can be nearest that center
 * and still lower the cost by leaving. Each row meets every center, so this is for small samples.
 */
#ifndef RINGKM_TRANSFER_H
#define RINGKM_TRANSFER_H

#include "core/pass/pass.h"

/* A sample's rows as doubles, divided into clusters. */
typedef struct RkPartition {
    const RkSpace *space;
    int rows, count;
    double *values; /* [rows][stride] */
    double *row_weights;
    int32_t *labels;
    double *means; /* [count][stride] */
    double *weights;
    bool has_moved; /* some row has, in the last rk_transfer_rows */
} RkPartition;

/* The products of two values in one sweep over the rows, with what each distance costs besides. */
static inline double rk_sweep_work(const RkStore *sample, int count)
{
    return (double)sample->rows * count * (sample->space.dims + 16);
}

RkPartition *rk_partition_create(RkArena *arena, RkPass *pass, const RkStore *sample, int count);

/*
 * Gives each row its nearest center, moves rows for as long as that pays, and replaces the centers.
 * Returns false, and leaves garbage in them, if a cluster has no rows or no direction.
 */
bool rk_transfer_rows(RkPartition *partition, double *centers);

static inline const double *rk_partition_row(const RkPartition *partition, int row)
{
    return partition->values + (size_t)row * partition->space->stride;
}

#endif
