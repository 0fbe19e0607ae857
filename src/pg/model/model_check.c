/*
 * model_check.c: the one test that every model passes before it is stored.
 *
 * Fitted models pass it too, so that whatever can be stored can also be restored.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "core/core.h"
#include "pg/model/model_io.h"

/* Any JSON reader keeps such a count exactly, and adding to it cannot overflow. */
#define MAX_COUNT ((int64)1 << 53)

#define UNIT_TOLERANCE 1e-9

void model_reject(Node *escontext, const char *detail, ...)
{
    char text[200];
    va_list arguments;

    va_start(arguments, detail);
    vsnprintf(text, sizeof(text), detail, arguments);
    va_end(arguments);
    save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid ringkm_model"),
               errdetail("%s", text));
}

void model_check_format(int64 format, Node *escontext)
{
    if (format < FORMAT_PLAIN || format > LATEST_FORMAT)
        save_error(escontext, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                   errmsg("ringkm_model format %lld is not supported", (long long)format),
                   errdetail("This version of ringkm reads formats 1 to %d.", LATEST_FORMAT));
}

static void check_count(Node *escontext, const char *name, int64 count, int64 least, int64 most)
{
    if (count < least || count > most)
        model_reject(escontext, "\"%s\" must be from %lld to %lld, not %lld.", name,
                     (long long)least, (long long)most, (long long)count);
}

static void check_amount(Node *escontext, const char *name, double amount)
{
    if (!(amount >= 0 && isfinite(amount)))
        model_reject(escontext, "\"%s\" is %g, but must be finite and not negative.", name, amount);
}

static void check_summary(const RkModel *model, const Options *options, Node *escontext)
{
    check_count(escontext, "dims", model->dims, 1, RK_MAX_DIMS);
    check_count(escontext, "clusters", model->cluster_count, 1, PG_INT32_MAX);
    check_count(escontext, "rows", model->rows, 0, MAX_COUNT);
    check_count(escontext, "skipped", model->skipped, 0, MAX_COUNT);
    check_count(escontext, "iterations", model->iterations, 0, PG_INT32_MAX);
    check_amount(escontext, "cost", model->cost);
    options_check_lengths(options, model->dims, escontext);
}

static void check_deviations(const RkModel *model, const Options *options, Node *escontext)
{
    if (options->core.standardize != (model->deviations != NULL))
        model_reject(escontext,
                     "A model has \"deviations\" if and only if it has option \"standardize\".");
    for (int32 i = 0; model->deviations && i < model->dims; i++) {
        if (!(model->deviations[i] > 0 && isfinite(model->deviations[i])))
            model_reject(escontext, "Deviation %d must be positive and finite, not %g.", i + 1,
                         model->deviations[i]);
    }
}

/* They need not add up to the model's rows, which ringkm_keep lowers. */
static void check_trial_sizes(const int64_t *sizes, int64 k, Node *escontext)
{
    int64 uncounted = MAX_COUNT;

    for (int64 i = 0; i < k && !SOFT_ERROR_OCCURRED(escontext); i++) {
        check_count(escontext, "sizes", sizes[i], 0, MAX_COUNT);
        uncounted -= sizes[i];
        if (uncounted < 0 || (i > 0 && sizes[i] > sizes[i - 1]))
            model_reject(escontext,
                         "The \"sizes\" of a trial must descend, and add up to at most 2^53.");
    }
}

static void check_trials(const RkModel *model, const Options *options, Node *escontext)
{
    const int64_t *sizes = model->trial_sizes;

    if (model->trial_count > 0 && options->kind == RK_THRESHOLD_MODEL)
        model_reject(escontext, "A threshold model has no \"trials\".");
    for (int32 i = 0; i < model->trial_count; i++) {
        const RkTrial *trial = &model->trials[i];

        CHECK_FOR_INTERRUPTS();
        check_count(escontext, "k", trial->k, 1, PG_INT32_MAX);
        check_amount(escontext, "cost", trial->cost);
        if (fabs(trial->silhouette) > 1)
            model_reject(escontext, "\"silhouette\" must be from -1 to 1, not %g.",
                         trial->silhouette);
        if (sizes != NULL) {
            check_trial_sizes(sizes, trial->k, escontext);
            sizes += trial->k;
        }
    }
}

void model_check_indices(const RkCluster *cluster, const uint16 *indices, int32 dims,
                         Node *escontext)
{
    for (uint32 i = 0; i < cluster->stored; i++) {
        if (indices[i] >= dims || (i > 0 && indices[i] <= indices[i - 1]))
            model_reject(escontext, "The indices of center %d must ascend within 1 to %d.",
                         cluster->number, dims);
    }
}

static void check_elements(const RkModel *model, const RkCluster *cluster, Node *escontext)
{
    const double *values = model->values + cluster->first_value;

    if (center_is_sparse(model, cluster))
        model_check_indices(cluster, model->indices + cluster->first_index, model->dims, escontext);
    for (uint32 i = 0; i < cluster->stored; i++) {
        if (!(fabs(values[i]) <= RK_MAX_MAGNITUDE))
            model_reject(escontext,
                         "The elements of center %d must be from -1e100 to 1e100, not %g.",
                         cluster->number, values[i]);
    }
}

static void check_normalized(const RkModel *model, const RkCluster *cluster, RkMetric metric,
                             Node *escontext)
{
    const double *values = model->values + cluster->first_value;
    double sum = 0;
    double squares = 0;

    for (uint32 i = 0; i < cluster->stored; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    if (fabs(sqrt(squares) - 1) > UNIT_TOLERANCE)
        model_reject(escontext, "Center %d must have length 1 under this metric, not %.12g.",
                     cluster->number, sqrt(squares));
    if (rk_metric(metric)->is_centered && fabs(sum) > UNIT_TOLERANCE)
        model_reject(escontext, "Center %d must sum to 0 under this metric, not to %.12g.",
                     cluster->number, sum);
}

/* A sparse center includes a zero, so it is flat only if it is all zero: the test for cosine. */
static void check_direction(const RkModel *model, const RkCluster *cluster, RkMetric metric,
                            double *scratch, Node *escontext)
{
    if (cluster->stored > 0) {
        memcpy(scratch, model->values + cluster->first_value, sizeof(double) * cluster->stored);
        if (rk_center_normalize(center_is_sparse(model, cluster) ? RK_COSINE : metric, scratch,
                                (int)cluster->stored))
            return;
    }
    model_reject(escontext, "Center %d has no direction under this metric.", cluster->number);
}

static void check_clusters(const RkModel *model, const Options *options, Node *escontext)
{
    RkMetric metric = options->core.metric;
    double *scratch = palloc(sizeof(double) * model->dims);
    int64 uncounted = model->rows;
    int32 previous = 0;

    for (int32 i = 0; i < model->cluster_count; i++) {
        const RkCluster *cluster = &model->clusters[i];

        CHECK_FOR_INTERRUPTS();
        if (cluster->number <= previous)
            model_reject(escontext,
                         "Cluster numbers must be positive and ascend, but entry %d has %d.", i + 1,
                         cluster->number);
        previous = cluster->number;

        check_count(escontext, "size", cluster->size, 0, MAX_COUNT);
        uncounted -= cluster->size;
        if (uncounted < 0)
            model_reject(escontext, "The sizes add up to more than \"rows\", %lld.",
                         (long long)model->rows);

        check_amount(escontext, "weight", cluster->weight);
        check_amount(escontext, "cost", cluster->cost);
        check_amount(escontext, "radius", cluster->radius);
        check_elements(model, cluster, escontext);
        if (SOFT_ERROR_OCCURRED(escontext))
            break;
        if (rk_metric(metric)->is_angular && options->kind == RK_THRESHOLD_MODEL)
            check_direction(model, cluster, metric, scratch, escontext);
        else if (rk_metric(metric)->is_angular)
            check_normalized(model, cluster, metric, escontext);
    }
    pfree(scratch);
}

void model_check(const RkModel *model, const Options *options, Node *escontext)
{
    check_summary(model, options, escontext);
    if (SOFT_ERROR_OCCURRED(escontext))
        return;
    check_deviations(model, options, escontext);
    check_trials(model, options, escontext);
    check_clusters(model, options, escontext);
}
