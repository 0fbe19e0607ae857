/*
 * model_pack.c: checks a model and writes its stored form.
 */
#include "postgres.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/cryptohash.h"
#include "common/sha2.h"
#include "miscadmin.h"

#include "core/base/host.h"
#include "pg/model/model_layout.h"

static double unsigned_zero(double value)
{
    return value == 0 ? 0 : value;
}

/* How many values the center keeps in its smaller form. */
static uint32 values_to_store(const RkModel *model, const RkCluster *cluster)
{
    const double *values = model->values + cluster->first_value;
    uint32 nonzero = 0;

    CHECK_FOR_INTERRUPTS();
    for (uint32 i = 0; i < cluster->stored; i++)
        nonzero += values[i] != 0;
    if (nonzero * (sizeof(double) + sizeof(uint16)) < model->dims * sizeof(double))
        return nonzero;
    return model->dims;
}

/* indices is NULL to store the center dense. */
static void pack_center(const RkModel *model, const RkCluster *cluster, double *values,
                        uint16 *indices)
{
    bool is_sparse = center_is_sparse(model, cluster);

    if (!indices)
        memset(values, 0, sizeof(double) * model->dims);
    for (uint32 i = 0; i < cluster->stored; i++) {
        double value = model->values[cluster->first_value + i];
        uint16 index = is_sparse ? model->indices[cluster->first_index + i] : i;

        if (value == 0)
            continue;
        if (indices) {
            *values++ = value;
            *indices++ = index;
        } else {
            values[index] = value;
        }
    }
}

/* Gives the kernel the whole pages of a range that is not read again. Returns where they end. */
static const double *discard_pages(const double *start, const double *end)
{
    const long page = sysconf(_SC_PAGESIZE);
    char *first = (char *)TYPEALIGN(page, start), *last = (char *)TYPEALIGN_DOWN(page, end);

    madvise(first, last - first, MADV_DONTNEED);
    return (const double *)last;
}

static void pack_clusters(const RkModel *model, RkCluster *clusters, double *values,
                          uint16 *indices)
{
    const double *kept = model->values;
    uint32 value_count = 0;
    uint32 index_count = 0;

    for (int32 i = 0; i < model->cluster_count; i++) {
        const RkCluster *from = &model->clusters[i];

        clusters[i] = (RkCluster){.size = from->size,
                                  .weight = unsigned_zero(from->weight),
                                  .cost = unsigned_zero(from->cost),
                                  .radius = unsigned_zero(from->radius),
                                  .number = from->number,
                                  .stored = values_to_store(model, from),
                                  .first_value = value_count,
                                  .first_index = index_count};

        bool is_sparse = center_is_sparse(model, &clusters[i]);

        pack_center(model, from, values + value_count, is_sparse ? indices + index_count : NULL);
        value_count += clusters[i].stored;
        index_count += is_sparse ? clusters[i].stored : 0;

        /* So the two copies together take little more memory than one. */
        if (model->disposable &&
            sizeof(double) * (model->values + from->first_value - kept) >= RK_HUGE_PAGE)
            kept = discard_pages(kept, model->values + from->first_value);
    }
}

static void pack_trials(const RkModel *model, RkTrial *trials)
{
    for (int32 i = 0; i < model->trial_count; i++) {
        const RkTrial *from = &model->trials[i];

        trials[i] = (RkTrial){from->k, unsigned_zero(from->cost),
                              isnan(from->silhouette) ? NAN : unsigned_zero(from->silhouette)};
    }
}

static StoredModel header_of(const Model *whole)
{
    const RkModel *model = &whole->core;
    const Options *options = &whole->options;
    StoredModel header = {.format = model_format(whole),
                          .dims = model->dims,
                          .cluster_count = model->cluster_count,
                          .trial_count = model->trial_count,
                          .iterations = model->iterations,
                          .converged = model->converged,
                          .name_bytes = options->dim_names.bytes,
                          .rows = model->rows,
                          .skipped = model->skipped,
                          .cost = unsigned_zero(model->cost),
                          .threshold = unsigned_zero(options->how.threshold),
                          .options = options_to_slots(options)};

    for (int32 i = 0; i < model->cluster_count; i++) {
        uint32 stored = values_to_store(model, &model->clusters[i]);

        header.value_count += stored;
        header.index_count += stored < (uint32)model->dims ? stored : 0;
    }
    return header;
}

/* Half a SHA-256. Caches trust it, so nobody may be able to make one model pass for another. */
static ModelDigest compute_digest(const StoredModel *stored)
{
    const uint8 *end = (const uint8 *)stored + VARSIZE(stored);
    pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);
    ModelDigest halves[PG_SHA256_DIGEST_LENGTH / sizeof(ModelDigest)];
    bool failed = pg_cryptohash_init(hash) < 0;

    for (const uint8 *at = (const uint8 *)(&stored->digest + 1); at < end && !failed;) {
        size_t step = Min(BYTES_BETWEEN_POLLS, (size_t)(end - at));

        CHECK_FOR_INTERRUPTS();
        failed = pg_cryptohash_update(hash, at, step) < 0;
        at += step;
    }
    if (failed || pg_cryptohash_final(hash, (uint8 *)halves, sizeof(halves)) < 0)
        elog(ERROR, "could not compute a model's digest: %s", pg_cryptohash_error(hash));
    pg_cryptohash_free(hash);
    return halves[0];
}

static void check_size(const RkModel *model, bool fits, Node *escontext)
{
    if (!fits)
        save_error(escontext, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                   errmsg("model is too large to dump and restore"),
                   errdetail("Its %d centers of length %d take more than 1 GB.",
                             model->cluster_count, model->dims),
                   errhint("Ask for fewer clusters, or use a larger threshold."));
}

StoredModel *model_pack(const RkModel *model, const Options *options)
{
    return model_pack_whole(&(Model){.core = *model, .options = *options}, NULL);
}

StoredModel *model_pack_whole(const Model *whole, Node *escontext)
{
    const RkModel *model = &whole->core;
    const Options *options = &whole->options;
    const Bytes totals = whole->totals;

    model_check(model, options, escontext);
    if (SOFT_ERROR_OCCURRED(escontext))
        return NULL;

    StoredModel header = header_of(whole);
    Layout at = layout_of(&header, options->core.standardize);
    int64 section_bytes = sections_stored_size(whole);
    int64 end = totals_offset(&at, section_bytes) + (int64)totals.size;

    check_size(model, end <= MAX_MODEL_BYTES, escontext);
    if (SOFT_ERROR_OCCURRED(escontext))
        return NULL;

    /* Only sections bring padding. Every other byte is written below. */
    char *base = palloc(end);
    StoredModel *stored = (StoredModel *)base;

    *stored = header;
    SET_VARSIZE(stored, end);
    pack_clusters(model, (RkCluster *)(base + at.clusters), (double *)(base + at.values),
                  (uint16 *)(base + at.indices));
    pack_trials(model, (RkTrial *)(base + at.trials));
    if (options->core.standardize)
        memcpy(base + at.deviations, model->deviations, at.trials - at.deviations);
    if (header.name_bytes > 0)
        memcpy(base + at.names, options->dim_names.text, header.name_bytes);
    if (section_bytes > 0) {
        memset(base + at.end_of_names, 0, at.sections + section_bytes - at.end_of_names);
        *(int64 *)(base + at.section_bytes) = section_bytes;
        sections_pack(whole, base + at.sections);
    }
    if (totals.size > 0)
        memcpy(base + end - totals.size, totals.data, totals.size);
    stored->digest = compute_digest(stored);

    if (text_may_be_too_long(end)) {
        Model packed = model_open(stored);

        check_size(model, model_can_be_dumped(&packed), escontext);
    }
    return SOFT_ERROR_OCCURRED(escontext) ? NULL : stored;
}
