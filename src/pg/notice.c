/*
 * notice.c: which notices the running statement has given, and the words of shared ones.
 *
 * A statement is known by its portal, which the statements in its functions share. The time at
 * which it started would not do: all the statements of one query string have the same.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/store/metric.h"
#include "pg/context_state.h"
#include "pg/notice.h"

typedef struct Statement {
    ContextState context_state;
    uint32 given; /* a bit for each Notice */
} Statement;

static ContextStateKind statements = {.size = sizeof(Statement)};

bool notice_is_due(Notice notice)
{
    Statement *statement = (Statement *)context_state_in(
        &statements, PortalContext != NULL ? PortalContext : TopTransactionContext);
    bool due = (statement->given & (1U << notice)) == 0;

    statement->given |= 1U << notice;
    return due;
}

void notice_no_direction(const Options *options)
{
    if (notice_is_due(NOTICE_NO_DIRECTION))
        ereport(NOTICE, errmsg("rows with no direction were left out"),
                errdetail("The metric %s cannot place a row whose elements are all %s.",
                          options_metric_name(options),
                          rk_metric(options->core.metric)->is_centered ? "equal" : "zero"));
}

void notice_few_rows(int64 k, int clusters)
{
    if (notice_is_due(NOTICE_FEW_ROWS))
        ereport(NOTICE, errmsg("too few distinct rows for %lld clusters", (long long)k),
                errdetail_plural("The fit has %d cluster.", "The fit has %d clusters.", clusters,
                                 clusters));
}

void notice_largest_k(int64 k, const RkModel *model, const Options *options)
{
    int64 max_k = options->core.max_k;

    if (max_k > k && model->cluster_count == max_k && notice_is_due(NOTICE_LARGEST_K))
        ereport(NOTICE,
                errmsg("the best number of clusters, %lld, is the largest that was tried",
                       (long long)max_k),
                errhint("Raise max_k to see whether more clusters fit better."));
}

void notice_finished_early(Finished finished)
{
    ereport(NOTICE,
            errmsg("the statement was finished early, with %lld of %lld rows unlabelled",
                   (long long)finished.unlabelled, (long long)finished.rows),
            errdetail_plural("ringkm_finish stopped %lld fit before it had converged.",
                             "ringkm_finish stopped %lld fits before they had converged.",
                             finished.fits, (long long)finished.fits));
}
