/*
 * transfer.h: Hartigan's moves of single rows, which Lloyd's iterations cannot see.
 *
 * A row pulls its own center toward itself, so in a small cluster it can be nearest that center
 * and still lower the cost by leaving.
 */
#ifndef RINGKM_TRANSFER_H
#define RINGKM_TRANSFER_H

#include "core/kmeans/lloyd.h"

/* Starts from a run on a sample, and writes the new means. Returns whether any row moved. */
bool rk_transfer_rows(RkLloyd *lloyd, double *means);

#endif
