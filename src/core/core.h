/*
 * core.h: everything that a host calls. Results live in the arena that is passed in.
 *
 * Threads end before any of these functions returns. After a longjmp, destroy the arena at once.
 */
#ifndef RINGKM_CORE_H
#define RINGKM_CORE_H

#include "core/arena.h"
#include "core/model.h"
#include "core/store/metric.h"
#include "core/vector.h"

#define RK_MAX_ROWS INT32_MAX

/* The most values, k times dims, that k-means takes on: their text must fit 1 GB. */
#define RK_MAX_CENTER_VALUES 33554432

/* The lesser of k and the rows. Fails if their centers would be more than that. */
int rk_clusters_within_limit(RkHost *host, int64_t k, int64_t rows, int dims);

/* Collecting rows. Only the options that define the space are used, and they are copied. */

typedef struct RkStore RkStore;

RkStore *rk_store_create(RkArena *arena, const RkOptions *options, int dims, bool weighted);

/* Keeps the row if it is usable. It has the store's dims, and a weight from 0 to 1e100. */
RkVerdict rk_store_add(RkStore *store, RkVector vector, double weight);
int64_t rk_store_rows(const RkStore *store);
double rk_store_largest_weight(const RkStore *store);

/* Labels of a store's rows, which are numbered from 0 in the order they were kept. */

typedef struct RkMatch {
    int32_t cluster; /* its number; 0 if a threshold model has no center within reach */
    double distance; /* to the nearest center, in the model's metric */
} RkMatch;

typedef struct RkLabels RkLabels;

/* Fastest in row order. */
RkMatch rk_labels_get(RkLabels *labels, int64_t row);

/*
 * Fitting. The store holds at least one row and takes no more afterwards. The model's skipped is
 * left at 0. If labels is not NULL, it receives those of the store's rows.
 *
 * A fit reports to the host's observer, and leaves its result on offer there. Asked to finish, it
 * stops improving, counts the rows as always, and returns a model that has not converged.
 */

/* Needs a row of positive weight. Has fewer than k clusters if the distinct rows are fewer. */
RkModel *rk_cluster(RkArena *arena, RkStore *store, int64_t k, const RkOptions *options,
                    RkLabels **labels);

/* The options have start's space. The result, like an extended model, may point into start. */
RkModel *rk_refine(RkArena *arena, RkStore *store, const RkModel *start, const RkOptions *options);

/* Threshold clustering. Given a start, it extends that model, and its rows count those of start. */
RkModel *rk_incremental(RkArena *arena, RkStore *store, const RkModel *start,
                        const RkOptions *options, const RkThresholdOptions *how, RkLabels **labels);

/* Using a model on a store that was created with the model's options and dims. */

RkLabels *rk_label_store(RkArena *arena, RkStore *store, const RkModel *model);

typedef struct RkScore {
    int64_t rows;
    int64_t unassigned;
    double cost;
    double davies_bouldin; /* each of these three is NaN where it is not defined */
    double calinski_harabasz;
    double silhouette;
} RkScore;

RkScore rk_score(RkArena *parent, RkStore *store, const RkModel *model);

/* Using a model on one row at a time. The labeler copies what it needs of the model. */

typedef struct RkLabeler RkLabeler;

RkLabeler *rk_labeler_create(RkArena *arena, const RkModel *model);

/* A guess at its memory, on the high side. */
size_t rk_labeler_bytes(const RkModel *model);

/* Takes the row that the next three calls are about, if it is usable. Its values must last. */
RkVerdict rk_labeler_load(RkLabeler *labeler, RkVector vector);

/* Faster than rk_labeler_match, since most rows need no exact distance. */
int32_t rk_labeler_cluster(RkLabeler *labeler);
RkMatch rk_labeler_match(RkLabeler *labeler);

/* The count nearest centers, whatever the threshold, nearest first; count is at most all. */
void rk_labeler_nearest(RkLabeler *labeler, int count, RkMatch *matches);

#endif
