/*
 * model_layout.h: a stored model: a header, then its arrays, the most strictly aligned first.
 *
 * Format 2 goes on, at the next multiple of 8, with the length of its sections as an int64 and then
 * the sections. In either format the totals of a step take whatever follows.
 */
#ifndef RINGKM_PG_MODEL_LAYOUT_H
#define RINGKM_PG_MODEL_LAYOUT_H

#include "pg/model/model_io.h"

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
static_assert(sizeof(StoredModel) == 288, "the stored header has changed");
static_assert(sizeof(RkCluster) == 48, "the stored cluster has changed");
static_assert(sizeof(RkTrial) == 24, "the stored trial has changed");

/* Offsets from the start of the header. */
typedef struct Layout {
    int64 clusters, values, deviations, trials, indices, names, end_of_names, section_bytes,
        sections;
} Layout;

static inline Layout layout_of(const StoredModel *header, bool has_deviations)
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

static inline int64 totals_offset(const Layout *at, int64 section_bytes)
{
    return section_bytes > 0 ? at->sections + section_bytes : at->end_of_names;
}

#endif
