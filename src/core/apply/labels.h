/*
 * labels.h: labels of a store's rows, which are numbered from 0 in the order they were kept.
 */
#ifndef RINGKM_LABELS_H
#define RINGKM_LABELS_H

#include "core/model/model.h"
#include "core/store/store.h"

typedef struct RkMatch {
    int32_t cluster; /* its number; 0 if a threshold model has no center within its threshold */
    double distance; /* to the nearest center, in the model's metric */
} RkMatch;

typedef struct RkLabels RkLabels;

/* Fastest in row order. */
RkMatch rk_labels_get(RkLabels *labels, int64_t row);

/* The store was created with the model's options and dims. */
RkLabels *rk_label_store(RkArena *arena, RkStore *store, const RkModel *model);

#endif
