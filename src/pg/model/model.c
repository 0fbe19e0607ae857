/*
 * model.c: the stored form of a model: a header, then its arrays, the most strictly aligned first.
 *
 * Format 2 goes on, at the next multiple of 8, with the length of its sections as an int64 and then
 * the sections. In either format the totals of a step take whatever follows.
 */
#include "postgres.h"

#include <math.h>

#include "common/cryptohash.h"
#include "common/sha2.h"
#include "miscadmin.h"

#include "pg/model/model_io.h"

/* Of each form. A row of a dump stops at 1 GiB, which leaves 70 MB for the other columns. */
#define MAX_MODEL_BYTES 1000000000

#define BYTES_BETWEEN_POLLS ((size_t)16 << 20)

struct StoredModel {
    int32 vl_len_;
    int32 format;
    ModelDigest digest; /* of all that follows */
    int32 dims;
    int32 cluster_count;
    int32 trial_count;
    int32 iterations;
    int32 converged;
    int32 name_bytes;
    int64 value_count;
    int64 index_count;
    int64 rows;
    int64 skipped;
    double cost;
    double threshold;
    OptionSlots options;
};

/* These are on disk. A padding byte would also make equal models differ. */
StaticAssertDecl(sizeof(StoredModel) == 288, "the stored header has changed");
StaticAssertDecl(sizeof(RkCluster) == 48, "the stored cluster has changed");
StaticAssertDecl(sizeof(RkTrial) == 24, "the stored trial has changed");

/* Offsets from the start of the header. */
typedef struct Layout {
    int64 clusters, values, deviations, trials, indices, names, end_of_names, section_bytes,
        sections;
} Layout;

static Layout layout_of(const StoredModel *header, bool has_deviations)
{
    Layout at = {.clusters = sizeof(StoredModel)};

    at.values = at.clusters + (int64)sizeof(RkCluster) * header->cluster_count;
    at.deviations = at.values + (int64)sizeof(double) * header->value_count;
    at.trials = at.deviations + (has_deviations ? (int64)sizeof(double) * header->dims : 0);
    at.indices = at.trials + (int64)sizeof(RkTrial) * header->trial_count;
    at.names = at.indices + (int64)sizeof(uint16) * header->index_count;
    at.end_of_names = at.names + header->name_bytes;
    at.section_bytes = (int64)TYPEALIGN(sizeof(int64), at.end_of_names);
    at.sections = at.section_bytes + (int64)sizeof(int64);
    return at;
}

static int64 totals_offset(const Layout *at, int64 section_bytes)
{
    return section_bytes > 0 ? at->sections + section_bytes : at->end_of_names;
}

/* With all its arrays NULL. */
static Model open_header(const StoredModel *header)
{
    model_check_format(header->format);

    Options options = options_from_slots(&header->options, header->threshold);

    if (header->name_bytes > 0)
        options.dim_names = (DimNames){.count = header->dims, .bytes = header->name_bytes};

    RkModel core = {
        .options = options.core,
        .threshold = header->threshold,
        .dims = header->dims,
        .cluster_count = header->cluster_count,
        .trial_count = header->trial_count,
        .iterations = header->iterations,
        .converged = header->converged,
        .rows = header->rows,
        .skipped = header->skipped,
        .cost = header->cost,
    };

    return (Model){.core = core, .options = options};
}

Model model_open(const StoredModel *stored)
{
    const char *base = (const char *)stored;
    Model model = open_header(stored);
    Layout at = layout_of(stored, model.options.core.standardize);

    model.core.clusters = (const RkCluster *)(base + at.clusters);
    model.core.values = (const double *)(base + at.values);
    model.core.indices = (const uint16 *)(base + at.indices);
    model.core.trials = (const RkTrial *)(base + at.trials);
    if (model.options.core.standardize)
        model.core.deviations = (const double *)(base + at.deviations);
    if (stored->name_bytes > 0)
        model.options.dim_names.text = base + at.names;

    int64 section_bytes =
        stored->format >= FORMAT_SECTIONS ? *(const int64 *)(base + at.section_bytes) : 0;
    int64 totals = totals_offset(&at, section_bytes);

    if (section_bytes > 0)
        sections_open(&model, (Bytes){base + at.sections, section_bytes});
    model.totals = (Bytes){base + totals, VARSIZE(stored) - totals};
    return model;
}

/* Copies a part of the stored form, at an offset from the start of the header. */
static void *fetch_part(Datum datum, int64 offset, int64 bytes, void *part)
{
    if (bytes > 0) {
        struct varlena *slice = PG_DETOAST_DATUM_SLICE(datum, offset - VARHDRSZ, bytes);

        memcpy(part, VARDATA(slice), bytes);
        pfree(slice);
    }
    return part;
}

Model model_open_summary(Datum datum)
{
    StoredModel header;

    fetch_part(datum, VARHDRSZ, sizeof(header) - VARHDRSZ, (char *)&header + VARHDRSZ);

    Model model = open_header(&header);
    Layout at = layout_of(&header, model.options.core.standardize);
    int64 trial_bytes = at.indices - at.trials;

    model.core.trials = fetch_part(datum, at.trials, trial_bytes, palloc(trial_bytes));
    model.options.dim_names.text =
        fetch_part(datum, at.names, header.name_bytes, palloc(header.name_bytes));
    if (header.format >= FORMAT_SECTIONS) {
        int64 bytes = 0;

        fetch_part(datum, at.section_bytes, sizeof(bytes), &bytes);
        sections_open(&model, (Bytes){fetch_part(datum, at.sections, bytes, palloc(bytes)), bytes});
    }
    return model;
}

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

/* values is zeroed. indices is NULL to store the center dense. */
static void pack_center(const RkModel *model, const RkCluster *cluster, double *values,
                        uint16 *indices)
{
    bool is_sparse = center_is_sparse(model, cluster);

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

static void pack_clusters(const RkModel *model, RkCluster *clusters, double *values,
                          uint16 *indices)
{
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

static void check_size(const RkModel *model, int64 bytes)
{
    if (bytes > MAX_MODEL_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("model is too large to dump and restore"),
                errdetail("Its %d centers of length %d take more than 1 GB.", model->cluster_count,
                          model->dims),
                errhint("Ask for fewer clusters, or use a larger threshold."));
}

/* A copy of source, or zeros if that is NULL. Touching so much memory must answer a cancel. */
static void *allocate_filled(size_t bytes, const char *source)
{
    char *memory = palloc(bytes);

    for (size_t done = 0; done < bytes; done += BYTES_BETWEEN_POLLS) {
        size_t step = Min(BYTES_BETWEEN_POLLS, bytes - done);

        CHECK_FOR_INTERRUPTS();
        if (source != NULL)
            memcpy(memory + done, source + done, step);
        else
            memset(memory + done, 0, step);
    }
    return memory;
}

StoredModel *model_copy(Datum datum)
{
    const char *value = DatumGetPointer(datum);

    return VARATT_IS_EXTENDED(value) ? DatumGetStoredModel(datum)
                                     : allocate_filled(VARSIZE(value), value);
}

StoredModel *model_pack(const RkModel *model, const Options *options)
{
    return model_pack_with_totals(model, options, (Bytes){0});
}

StoredModel *model_pack_with_totals(const RkModel *model, const Options *options, Bytes totals)
{
    model_check(model, options);

    const Model *whole = &(Model){*model, *options, totals};
    StoredModel header = header_of(whole);
    Layout at = layout_of(&header, options->core.standardize);
    int64 section_bytes = sections_stored_size(whole);
    int64 end = totals_offset(&at, section_bytes) + (int64)totals.size;

    check_size(model, end);

    char *base = allocate_filled(end, NULL);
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
        *(int64 *)(base + at.section_bytes) = section_bytes;
        sections_pack(whole, base + at.sections);
    }
    if (totals.size > 0)
        memcpy(base + end - totals.size, totals.data, totals.size);
    stored->digest = compute_digest(stored);

    /* No text is ten times as large as the stored form. */
    if (10 * end > MAX_MODEL_BYTES) {
        Model packed = model_open(stored);

        check_size(model, model_dump_size(&packed, MAX_MODEL_BYTES));
    }
    return stored;
}

ModelDigest model_digest(Datum datum)
{
    struct varlena *value = (struct varlena *)DatumGetPointer(datum);
    ModelDigest digest;

    if (!VARATT_IS_EXTENDED(value))
        return ((const StoredModel *)value)->digest;

    fetch_part(datum, offsetof(StoredModel, digest), sizeof(digest), &digest);
    return digest;
}
