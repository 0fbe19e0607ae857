/*
 * fit.c: the calls that set the core's threads to work, and the notices about their outcome.
 */
#include "postgres.h"

#include "core/model/unlabelled.h"
#include "pg/fit/fit.h"
#include "pg/host.h"
#include "pg/notice.h"

static RkModel *cluster(Feed *feed, RkLabels **labels)
{
    const Request *request = feed->request;
    RkModel *model;

    if (rk_store_largest_weight(feed->store) == 0) {
        if (notice_is_due(NOTICE_NO_WEIGHT))
            ereport(NOTICE, errmsg("all rows have weight 0, so there is no model"));
        return NULL;
    }

    JOB_RUN(&feed->job, model = rk_cluster(feed->job.arena, feed->store, request->k,
                                           &request->options.core, labels));

    if (rk_is_finishing(fit_host.observer))
        return model;
    if (model->cluster_count < request->k)
        notice_few_rows(request->k, model->cluster_count);
    notice_largest_k(request->k, model, &request->options);
    return model;
}

static RkModel *refine(Feed *feed)
{
    const Request *request = feed->request;
    RkModel *model;

    JOB_RUN(&feed->job, model = rk_refine(feed->job.arena, feed->store, &request->model.core,
                                          &request->options.core));
    return model;
}

static RkModel *cluster_by_threshold(Feed *feed, RkLabels **labels)
{
    const Request *request = feed->request;
    const RkModel *start = request->task == TASK_EXTEND ? &request->model.core : NULL;
    RkModel *model;

    JOB_RUN(&feed->job,
            model = rk_incremental(feed->job.arena, feed->store, start, &request->options.core,
                                   &request->options.how, labels));
    return model;
}

static RkModel *fit_by_task(Feed *feed, RkLabels **labels)
{
    if (feed->request->task == TASK_CLUSTER)
        return cluster(feed, labels);
    return feed->request->task == TASK_REFINE ? refine(feed) : cluster_by_threshold(feed, labels);
}

/* An extended model also counts the rows of the one that it began with. */
static int64 unlabelled_by_fit(const Request *request, const RkModel *model)
{
    return rk_unlabelled_rows(model) -
           (request->task == TASK_EXTEND ? rk_unlabelled_rows(&request->model.core) : 0);
}

static RkModel *fit(Feed *feed, RkLabels **labels)
{
    feed_report(feed);
    if (feed_rows(feed) == 0)
        return NULL;

    /* A fit that runs queries may have this one inside it. */
    RkObserver *outer = fit_host.observer;

    fit_host.observer =
        progress_begin(feed->progress, &feed->request->options, feed->rules.dims, feed_rows(feed));

    RkModel *model = fit_by_task(feed, labels);

    if (progress_end(feed->progress) && model != NULL) {
        model->converged = false;
        progress_count_unlabelled(feed->progress, unlabelled_by_fit(feed->request, model));
    }
    fit_host.observer = outer;
    return model;
}

static RkLabels *label(Feed *feed)
{
    RkLabels *labels;

    JOB_RUN(&feed->job,
            labels = rk_label_store(feed->job.arena, feed->store, &feed->request->model.core));
    return labels;
}

RkModel *fit_model(Feed *feed)
{
    const Request *request = feed->request;
    RkModel *model = fit(feed, NULL);

    if (model != NULL)
        model->skipped =
            feed->skipped + (request->task == TASK_EXTEND ? request->model.core.skipped : 0);
    return model;
}

RkLabels *fit_labels(Feed *feed)
{
    RkLabels *labels = NULL;

    /* Like ringkm_assign, labelling by a model gives no notice. */
    if (feed->request->task == TASK_APPLY)
        return feed_rows(feed) > 0 ? label(feed) : NULL;

    fit(feed, &labels);
    return labels;
}

RkScore fit_score(Feed *feed)
{
    RkScore score;

    feed_report(feed);
    if (feed_rows(feed) == 0)
        return SCORE_OF_NO_ROWS;
    JOB_RUN(&feed->job, score = rk_score(feed->job.arena, feed->store, &feed->request->model.core));
    return score;
}
