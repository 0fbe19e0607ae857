/*
 * options_space.c: refuses a fit whose space or threshold would hide the differences between rows.
 *
 * A stored model is not held to these rules, so that every model opens and labels rows.
 */
#include "postgres.h"

#include <math.h>

#include "core/store/metric.h"
#include "pg/options/options_table.h"

static void reject_short(const char *cause, int least, int dims, const char *detail,
                         const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s needs vectors of at least %d elements, not %d", cause, least, dims),
            errdetail("%s", detail), errhint("%s", hint));
}

/* Taking off the mean, and scaling each part, each use up an element. One must be left to vary. */
void options_check_resolution(const Options *options, int dims)
{
    const RkOptions *core = &options->core;
    const RkMetricOps *metric = rk_metric(core->metric);

    if (metric->is_centered && dims == 2)
        reject_short("metric \"pearson\"", 3, dims,
                     "On two elements, the correlation is always 1 or -1.",
                     "Use metric => 'euclidean', or 'cosine' to compare only directions.");
    if (metric->is_angular && dims == 1)
        reject_short(psprintf("metric \"%s\"", options_metric_name(options)),
                     metric->is_centered ? 3 : 2, dims,
                     "One element has no direction but its sign.", "Use metric => 'euclidean'.");
    if (core->unit_length && dims == 1)
        reject_short("option \"unit_length\"", 2, dims,
                     "Scaled to length 1, an element keeps only its sign.",
                     "Leave out unit_length.");
    if (core->split_at > 0 && dims == 2)
        reject_short("option \"split_at\"", 3, dims,
                     "Scaled to length 1 separately, the two elements keep only their signs.",
                     "Leave out split_at.");
}

void options_check_threshold(const Options *options)
{
    const RkOptions *core = &options->core;
    const RkMetricOps *metric = rk_metric(core->metric);
    const double threshold = options->how.threshold;

    if (metric->is_angular && threshold > 2)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("threshold must be at most 2 under metric \"%s\", not %.15g",
                       options_metric_name(options), threshold),
                errdetail("Distances are 1 - %s, so every row would be within it of every center.",
                          metric->is_centered ? "r" : "cos"),
                errhint("For a distance in the units of the vectors, use metric => 'euclidean'."));

    /* Two rows are farthest apart when each part of one is opposite to that of the other. */
    const double diameter = core->split_at > 0 ? 2 * M_SQRT2 : 2;

    if (core->unit_length && threshold > diameter)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("threshold must be at most %.15g under option \"unit_length\", not %.15g",
                       diameter, threshold),
                errdetail("Distances are between scaled rows, so every row would be within it of "
                          "every center."),
                errhint("For a distance in the units of the vectors, leave out unit_length."));
}
