/*
 * model_io.h: what the files that implement the ringkm_model type share.
 */
#ifndef RINGKM_PG_MODEL_IO_H
#define RINGKM_PG_MODEL_IO_H

#include "pg/model/model.h"
#include "pg/options/options_table.h"

#pragma GCC visibility push(hidden)

/* Of the text, binary and stored forms alike. */
enum { FORMAT_PLAIN = 1, FORMAT_SECTIONS, LATEST_FORMAT = FORMAT_SECTIONS };

/* These are on disk and in the binary form: only append. */
typedef enum SectionTag {
    SECTION_FIRST = 1,
    SECTION_TRIAL_SIZES = SECTION_FIRST,
    SECTION_END
} SectionTag;

/* The lowest format that can hold the model, which is the one that it is written in. */
int32 model_format(const Model *model);

void model_check_format(int64 format, Node *escontext);

/* Reports an error unless the model is all that core/model/model.h promises. */
void model_check(const RkModel *model, const Options *options, Node *escontext);

/* As model_pack, with any totals. NULL after a soft error. */
StoredModel *model_pack_whole(const Model *whole, Node *escontext);

/* indices are the cluster's own. */
void model_check_indices(const RkCluster *cluster, const uint16 *indices, int32 dims,
                         Node *escontext);

void model_reject(Node *escontext, const char *detail, ...) pg_attribute_printf(2, 3);

/* Of each form. A row of a dump stops at 1 GiB, which leaves 70 MB for the other columns. */
#define MAX_MODEL_BYTES 1000000000

/* No text is ten times as large as the stored form. */
static inline bool text_may_be_too_long(int64 stored_bytes)
{
    return 10 * stored_bytes > MAX_MODEL_BYTES;
}

/* Whether its text is within the limit, with the centers as numbers or else in base64. */
bool model_can_be_dumped(const Model *model);

/*
 * The encoding for options that go to another database and come back: PG_UTF8 if that leaves their
 * names as they are, or else PG_SQL_ASCII, which converts nothing.
 */
int model_portable_encoding(const Options *options);

/* The binary forms, with their text in the given encoding. */
void model_send(StringInfo message, const Model *opened, int encoding);
StoredModel *model_receive(StringInfo message, int encoding);
void model_send_options(StringInfo message, const Options *options, int encoding);
Options model_receive_options(StringInfo message, double threshold, int encoding);

void model_write_trials(JsonWriter *writer, const char *key, const RkModel *model);

static inline bool center_is_sparse(const RkModel *model, const RkCluster *cluster)
{
    return cluster->stored != (uint32)model->dims;
}

/* A model while it is read. Its arrays grow with the input, whatever counts that claims. */
typedef struct ModelDraft {
    RkModel summary;
    StringInfoData clusters, values, indices, deviations, trials, totals;
    StringInfoData sections[SECTION_END]; /* by tag, as they are stored */
} ModelDraft;

#define DRAFT_APPEND(array, item) appendBinaryStringInfoNT(&(array), (char *)&(item), sizeof(item))
#define DRAFT_COUNT(array, type) ((int32)((array).len / sizeof(type)))

ModelDraft model_draft_start(void);

/* A cluster whose center will be the values and indices that are appended next. */
RkCluster model_draft_cluster(const ModelDraft *draft);

/* In place of the length of a center that came as indices and values. */
#define SPARSE_CENTER (-1)

/* Appends a center's values and indices to the draft, and returns its length. */
int32 model_read_center(JsonReader *json, ModelDraft *draft);

/* Appends an array of numbers that is no longer than a vector can be. */
void model_read_doubles(JsonReader *json, StringInfo array);

/* Frees the draft's arrays. NULL after a soft error. */
StoredModel *model_draft_finish(ModelDraft *draft, const Options *options, Node *escontext);

/* Points the model into the draft's sections. */
void sections_attach(Model *model, const ModelDraft *draft);

/* The list of a model's sections as it is stored. It is packed into zeroed memory. */
int64 sections_stored_size(const Model *model);
void sections_pack(const Model *model, char *list);
void sections_open(Model *model, Bytes list);

void sections_send(StringInfo message, const Model *model);
void sections_receive(StringInfo message, ModelDraft *draft);

#pragma GCC visibility pop

#endif
