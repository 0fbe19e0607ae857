/*
 * options.h: from the jsonb that a user gives to the checked options of a call.
 *
 * An option that is unknown, out of range or does not apply raises an error. Wherever a function
 * takes a Jsonb, NULL stands for no options.
 */
#ifndef RINGKM_PG_OPTIONS_H
#define RINGKM_PG_OPTIONS_H

#include "utils/jsonb.h"

#include "core/model/options.h"

/* PostgreSQL 15 would otherwise share these names with every other library that it loads. */
#pragma GCC visibility push(hidden)

typedef struct DimNames {
    int32 count; /* 0: none */
    int32 bytes;
    const char *text; /* the names one after another, each ending in a zero byte */
} DimNames;

typedef struct Options {
    RkModelKind kind;
    RkOptions core;
    RkThresholdOptions how; /* its threshold is 0 for k-means, which uses none of it */
    DimNames dim_names;     /* not owned: see each function that returns Options */
    bool makes_centers;     /* false in a stored model, and in a call that only labels or counts */
} Options;

/* For a new model, fitted or built from centers. dim_names are in the current memory context. */
Options options_for_kmeans(Jsonb *json);
Options options_for_threshold(Jsonb *json, double threshold);

/*
 * For a call that starts from a model, whose options hold unless given anew; but a refined k-means
 * model does not pass on max_iter and tolerance. dim_names may still point into the model.
 */
Options options_for_refine(Jsonb *json, const Options *model);
Options options_for_extend(Jsonb *json, const Options *model);

/*
 * Checks split_at and dim_names against the length of the vectors. In a call that makes centers,
 * also checks that vectors of this length can differ in more than their signs.
 */
void options_check_dims(const Options *options, int dims);

/* Checks that k is positive, and no more than max_k. */
void options_check_k(const Options *options, int64 k);

const char *options_metric_name(const Options *options);

/* "kmeans", or the threshold method. */
const char *options_method_name(const Options *options);

#pragma GCC visibility pop

#endif
