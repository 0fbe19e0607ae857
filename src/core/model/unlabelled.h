/*
 * unlabelled.h: the rows that a model counts, but none of its clusters.
 */
#ifndef RINGKM_UNLABELLED_H
#define RINGKM_UNLABELLED_H

#include "core/model/model.h"

/* Only a threshold can leave a row without a cluster. */
static inline int64_t rk_unlabelled_rows(const RkModel *model)
{
    int64_t rows = model->kind == RK_THRESHOLD_MODEL ? model->rows : 0;

    for (int c = 0; c < model->cluster_count && rows > 0; c++)
        rows -= model->clusters[c].size;
    return rows > 0 ? rows : 0;
}

#endif
