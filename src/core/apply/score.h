/*
 * score.h: measures of how well a model suits some rows.
 */
#ifndef RINGKM_SCORE_H
#define RINGKM_SCORE_H

#include "core/model/model.h"
#include "core/store/store.h"

typedef struct RkScore {
    int64_t rows;
    int64_t unassigned;
    double cost;
    double davies_bouldin; /* each of these three is NaN where it is not defined */
    double calinski_harabasz;
    double silhouette;
} RkScore;

/* The store was created with the model's options and dims, and has no weights. */
RkScore rk_score(RkArena *parent, RkStore *store, const RkModel *model);

#endif
