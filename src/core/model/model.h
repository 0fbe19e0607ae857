/*
 * model.h: a fitted model, as arrays that may point straight into its stored form.
 */
#ifndef RINGKM_MODEL_H
#define RINGKM_MODEL_H

#include <stdint.h>
#include <string.h>

#include "core/model/options.h"

typedef struct RkCluster {
    int64_t size;
    double weight;
    double cost;
    double radius;
    int32_t number;       /* from 1, ascending through the model, perhaps with gaps */
    uint32_t stored;      /* how many values its center keeps: dims if it is dense */
    uint32_t first_value; /* where they start in the model's values */
    uint32_t first_index; /* and, if it is sparse, where their positions start in indices */
} RkCluster;

/* A significant cluster has at least this many rows. */
#define RK_SIGNIFICANT_SIZE 11

static inline bool rk_is_significant(int64_t size)
{
    return size >= RK_SIGNIFICANT_SIZE;
}

/* One k that max_k tried. */
typedef struct RkTrial {
    int64_t k;
    double cost;
    double silhouette;
} RkTrial;

/*
 * Under cosine and Pearson, the centers of a k-means model have unit length, and under Pearson a
 * zero sum, both to within 1e-9. Those of a threshold model need only have a direction.
 */
typedef struct RkModel {
    RkModelKind kind;
    RkOptions options;
    double threshold; /* positive in a threshold model, and otherwise 0 */
    int32_t dims;
    int32_t cluster_count; /* at least 1 */
    int32_t trial_count;
    int32_t iterations;
    bool converged;
    /* Its values ascend with the clusters, and whoever stores it may use them up. */
    bool disposable;
    int64_t rows; /* that were usable */
    int64_t skipped;
    double cost;
    const RkCluster *clusters;
    const double *values;
    const uint16_t *indices;  /* from 0, ascending within a center */
    const double *deviations; /* dims positive values under standardize, otherwise NULL */
    const RkTrial *trials;
    /* Each trial's k cluster sizes in turn, largest first. NULL if they are not known. */
    const int64_t *trial_sizes;
} RkModel;

/* Writes the dims values of the center at this position in clusters. */
static inline void rk_model_center(const RkModel *model, int position, double *center)
{
    const RkCluster *cluster = &model->clusters[position];
    const double *values = model->values + cluster->first_value;

    if (cluster->stored == (uint32_t)model->dims) {
        memcpy(center, values, sizeof(double) * model->dims);
        return;
    }
    memset(center, 0, sizeof(double) * model->dims);
    for (uint32_t i = 0; i < cluster->stored; i++)
        center[model->indices[cluster->first_index + i]] = values[i];
}

#endif
