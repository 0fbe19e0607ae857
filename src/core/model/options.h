/*
 * options.h: the options of a fit, already checked and with their defaults filled in.
 */
#ifndef RINGKM_OPTIONS_H
#define RINGKM_OPTIONS_H

#include <stdint.h>

/* What made a model, and so what its centers are and whether every row gets a cluster. */
typedef enum RkModelKind { RK_KMEANS_MODEL, RK_THRESHOLD_MODEL } RkModelKind;

typedef enum RkMetric { RK_EUCLIDEAN, RK_COSINE, RK_PEARSON } RkMetric;
typedef enum RkTransform { RK_NO_TRANSFORM, RK_SQRT, RK_LOG1P } RkTransform;
typedef enum RkInvalid { RK_INVALID_ERROR, RK_INVALID_SKIP } RkInvalid;
typedef enum RkInit { RK_INIT_AUTO, RK_INIT_KMEANS_PLUS_PLUS, RK_INIT_RANDOM } RkInit;

typedef struct RkOptions {
    RkMetric metric;
    RkTransform transform;
    bool unit_length;
    int32_t split_at; /* 0: none; otherwise less than the number of dimensions */
    bool standardize;

    RkInvalid invalid;
    int64_t seed;
    RkInit init;
    int32_t restarts;
    int32_t max_k; /* 0: none */
    int32_t max_iter;
    double tolerance;
} RkOptions;

typedef enum RkMethod { RK_SEQUENTIAL, RK_ROUNDS } RkMethod;
typedef enum RkRowOrder { RK_ORDER_SHUFFLED, RK_ORDER_INPUT } RkRowOrder;

/* What threshold clustering takes besides. Of the above, only rounds use max_iter. */
typedef struct RkThresholdOptions {
    double threshold;
    RkMethod method;
    RkRowOrder row_order;
    int32_t absorb_below;
    int32_t round_size;
    double sub_threshold;
} RkThresholdOptions;

#endif
