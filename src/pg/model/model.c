/*
 * model.c: opens a stored model, whole or in part.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/model/model_layout.h"

/* With all its arrays NULL. */
static Model open_header(const StoredModel *header)
{
    model_check_format(header->format, NULL);

    Options options = options_from_slots(&header->options, header->threshold);

    if (header->name_bytes > 0)
        options.dim_names = (DimNames){.count = header->dims, .bytes = header->name_bytes};

    RkModel core = {
        .kind = options.kind,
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

/* Touching so much memory must answer a cancel. */
static void *allocate_copy(size_t bytes, const char *source)
{
    char *memory = palloc(bytes);

    for (size_t done = 0; done < bytes; done += BYTES_BETWEEN_POLLS) {
        size_t step = Min(BYTES_BETWEEN_POLLS, bytes - done);

        CHECK_FOR_INTERRUPTS();
        memcpy(memory + done, source + done, step);
    }
    return memory;
}

StoredModel *model_copy(Datum datum)
{
    const char *value = DatumGetPointer(datum);

    return VARATT_IS_EXTENDED(value) ? DatumGetStoredModel(datum)
                                     : allocate_copy(VARSIZE(value), value);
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
