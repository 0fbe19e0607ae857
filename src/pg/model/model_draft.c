/*
 * model_draft.c: collects the arrays of a model for the text and binary readers.
 */
#include "postgres.h"

#include "pg/model/model_io.h"

ModelDraft model_draft_start(void)
{
    ModelDraft draft = {};

    initStringInfo(&draft.clusters);
    initStringInfo(&draft.values);
    initStringInfo(&draft.indices);
    initStringInfo(&draft.deviations);
    initStringInfo(&draft.trials);
    initStringInfo(&draft.totals);
    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++)
        initStringInfo(&draft.sections[tag]);
    return draft;
}

RkCluster model_draft_cluster(const ModelDraft *draft)
{
    return (RkCluster){.first_value = DRAFT_COUNT(draft->values, double),
                       .first_index = DRAFT_COUNT(draft->indices, uint16)};
}

StoredModel *model_draft_finish(ModelDraft *draft, const Options *options, Node *escontext)
{
    RkModel model = draft->summary;
    int32 deviation_count = DRAFT_COUNT(draft->deviations, double);

    if (deviation_count > 0 && deviation_count != model.dims)
        model_reject(escontext, "\"deviations\" has length %d, but \"dims\" is %d.",
                     deviation_count, model.dims);

    model.cluster_count = DRAFT_COUNT(draft->clusters, RkCluster);
    model.trial_count = DRAFT_COUNT(draft->trials, RkTrial);
    model.clusters = (const RkCluster *)draft->clusters.data;
    model.values = (const double *)draft->values.data;
    model.indices = (const uint16 *)draft->indices.data;
    model.deviations = deviation_count > 0 ? (const double *)draft->deviations.data : NULL;
    model.trials = (const RkTrial *)draft->trials.data;

    Model whole = {model, *options, {draft->totals.data, draft->totals.len}};

    sections_attach(&whole, draft);

    StoredModel *stored = model_pack_whole(&whole, escontext);

    pfree(draft->clusters.data);
    pfree(draft->values.data);
    pfree(draft->indices.data);
    pfree(draft->deviations.data);
    pfree(draft->trials.data);
    pfree(draft->totals.data);
    for (SectionTag tag = SECTION_FIRST; tag < SECTION_END; tag++)
        pfree(draft->sections[tag].data);
    return stored;
}
