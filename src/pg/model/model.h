/*
 * model.h: the stored form of a ringkm_model, and the way in and out of it.
 *
 * The form is canonical: equal models have equal bytes, and every stored model is valid.
 */
#ifndef RINGKM_PG_MODEL_H
#define RINGKM_PG_MODEL_H

#include "fmgr.h"

#include "core/model/model.h"
#include "pg/options/options.h"

#pragma GCC visibility push(hidden)

/* A varlena. */
typedef struct StoredModel StoredModel;

#define DatumGetStoredModel(datum) ((StoredModel *)PG_DETOAST_DATUM(datum))
#define PG_GETARG_STORED_MODEL(n) DatumGetStoredModel(PG_GETARG_DATUM(n))

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

/* core.kind, core.options and core.threshold repeat what options says. */
typedef struct Model {
    RkModel core;
    Options options;
    Bytes totals; /* only in the result of a step: a flat ringkm_partial, checked when it is used */
} Model;

typedef struct ModelDigest {
    uint64 low;
    uint64 high;
} ModelDigest;

/*
 * Checks a model and copies it into the current memory context, each center in its smaller form.
 * The options and threshold come from options alone. Refuses a model too large to dump. A
 * disposable model's values are undefined afterwards.
 */
StoredModel *model_pack(const RkModel *model, const Options *options);

/* Takes constant time. The result's arrays and dim_names point into stored. */
Model model_open(const StoredModel *stored);

/* The datum may be toasted. Fetches no clusters, centers or deviations: those arrays are NULL. */
Model model_open_summary(Datum datum);

/* As PG_DETOAST_DATUM_COPY, but it answers a cancel. */
StoredModel *model_copy(Datum datum);

/* The datum may be toasted; only its first chunk is fetched, and nothing stays allocated. */
ModelDigest model_digest(Datum datum);

static inline bool model_digests_equal(ModelDigest a, ModelDigest b)
{
    return a.low == b.low && a.high == b.high;
}

#pragma GCC visibility pop

#endif
