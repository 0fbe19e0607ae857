/*
 * model_sections.c: the optional parts that format 2 adds, each under a tag and a length.
 *
 * A new section takes a tag in model_io.h, an entry in the table below, its checks in
 * model_check.c, and its keys in the text form.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "pg/model/model_io.h"

/* The sizes of trials */

static Bytes trial_sizes_contents(const Model *model)
{
    size_t count = 0;

    for (int32 i = 0; model->core.trial_sizes != NULL && i < model->core.trial_count; i++)
        count += model->core.trials[i].k;
    return (Bytes){(const char *)model->core.trial_sizes, sizeof(int64) * count};
}

static void trial_sizes_attach(Model *model, Bytes contents)
{
    model->core.trial_sizes = (const int64_t *)contents.data;
}

static void trial_sizes_send(StringInfo message, Bytes contents)
{
    for (size_t i = 0; i < contents.size / sizeof(int64); i++) {
        CHECK_FOR_INTERRUPTS();
        pq_sendint64(message, ((const int64 *)contents.data)[i]);
    }
}

static void trial_sizes_receive(StringInfo message, const ModelDraft *draft, StringInfo contents)
{
    const RkTrial *trials = (const RkTrial *)draft->trials.data;

    for (int32 i = 0; i < DRAFT_COUNT(draft->trials, RkTrial); i++) {
        for (int64 j = 0; j < trials[i].k; j++) {
            int64 size = pq_getmsgint64(message);

            CHECK_FOR_INTERRUPTS();
            DRAFT_APPEND(*contents, size);
        }
    }
}

/* The table */

typedef struct SectionKind {
    /* The section as it is stored, which must be canonical. Empty if the model lacks it. */
    Bytes (*contents)(const Model *model);
    /* Points the model into those bytes, in constant time. They are aligned for a double. */
    void (*attach)(Model *model, Bytes contents);
    /* Between those bytes and the binary form. The draft has all that precedes the section. */
    void (*send)(StringInfo message, Bytes contents);
    void (*receive)(StringInfo message, const ModelDraft *draft, StringInfo contents);
} SectionKind;

static const SectionKind kinds[SECTION_END] = {
    [SECTION_TRIAL_SIZES] = {trial_sizes_contents, trial_sizes_attach, trial_sizes_send,
                             trial_sizes_receive},
};

static const SectionKind *kind_of(uint32 tag)
{
    if (tag < SECTION_FIRST || tag >= SECTION_END)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("ringkm_model section %u is not supported", tag),
                errhint("The model may come from a later version of ringkm."));
    return &kinds[tag];
}

static int count_sections(const Model *model)
{
    int count = 0;

    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++)
        count += kinds[tag].contents(model).size > 0;
    return count;
}

int32 model_format(const Model *model)
{
    return count_sections(model) > 0 ? FORMAT_SECTIONS : FORMAT_PLAIN;
}

void sections_attach(Model *model, const ModelDraft *draft)
{
    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++) {
        if (draft->sections[tag].len > 0)
            kinds[tag].attach(model, (Bytes){draft->sections[tag].data, draft->sections[tag].len});
    }
}

/* The stored form: by ascending tag, a heading and then contents that zeros pad to 8 bytes. */

typedef struct SectionHeading {
    uint32 tag;
    uint32 size; /* without the heading and the padding */
} SectionHeading;

static int64 stored_size(size_t contents)
{
    return (int64)(sizeof(SectionHeading) + TYPEALIGN(sizeof(double), contents));
}

int64 sections_stored_size(const Model *model)
{
    int64 total = 0;

    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++) {
        size_t size = kinds[tag].contents(model).size;

        total += size > 0 ? stored_size(size) : 0;
    }
    return total;
}

void sections_pack(const Model *model, char *list)
{
    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++) {
        Bytes contents = kinds[tag].contents(model);

        if (contents.size == 0)
            continue;
        *(SectionHeading *)list = (SectionHeading){tag, contents.size};
        memcpy(list + sizeof(SectionHeading), contents.data, contents.size);
        list += stored_size(contents.size);
    }
}

void sections_open(Model *model, Bytes list)
{
    for (size_t at = 0; at < list.size;) {
        const SectionHeading *heading = (const SectionHeading *)(list.data + at);

        kind_of(heading->tag)->attach(model, (Bytes){(const char *)(heading + 1), heading->size});
        at += stored_size(heading->size);
        Assert(at <= list.size);
    }
}

/* The binary form */

void sections_send(StringInfo message, const Model *model)
{
    pq_sendint32(message, count_sections(model));
    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++) {
        Bytes contents = kinds[tag].contents(model);
        StringInfoData section;

        if (contents.size == 0)
            continue;
        initStringInfo(&section);
        kinds[tag].send(&section, contents);
        pq_sendint32(message, tag);
        pq_sendint32(message, section.len);
        pq_sendbytes(message, section.data, section.len);
        pfree(section.data);
    }
}

void sections_receive(StringInfo message, ModelDraft *draft)
{
    uint32 previous = 0;

    for (uint32 left = pq_getmsgint(message, 4); left > 0; left--) {
        uint32 tag = pq_getmsgint(message, 4);
        const SectionKind *kind = kind_of(tag);
        int length = (int)pq_getmsgint(message, 4);
        int start = message->cursor;

        if (tag <= previous)
            model_reject(NULL, "The tags of sections must ascend, but %u follows %u.", tag,
                         previous);
        previous = tag;
        kind->receive(message, draft, &draft->sections[tag]);
        if (message->cursor - start != length)
            model_reject(NULL, "Section %u must take %d bytes, not %d.", tag,
                         message->cursor - start, length);
    }
}
