/*
 * campaign.h: k-means on rows that lie elsewhere, as a series of errands for the host to run.
 *
 * Each errand follows from the merged result of the last alone, so the model does not depend on how
 * the rows are sharded. No thread outlives a call. It reports to the host's observer.
 */
#ifndef RINGKM_CAMPAIGN_H
#define RINGKM_CAMPAIGN_H

#include "core/shard/partial.h"

typedef struct RkCampaign RkCampaign;

/* The sample is fitted with these options. Passes over all rows stop at pass_tolerance instead. */
RkCampaign *rk_campaign_create(RkArena *arena, const RkOptions *options, int64_t k,
                               double pass_tolerance);

/* The next errand, or NULL once the fit is over. It lasts until the next rk_campaign_advance. */
const RkErrand *rk_campaign_errand(const RkCampaign *campaign);

/* Takes the errand's result over all rows, of which there is at least one, and uses it up. */
void rk_campaign_advance(RkCampaign *campaign, RkPartial *result);

/* The model so far, or NULL until the sample is fitted. Its skipped is left at 0. */
RkModel *rk_campaign_model(const RkCampaign *campaign);

#endif
