/*
 * fit.h: running the core on the rows of a feed. Results last until the feed is released.
 */
#ifndef RINGKM_PG_FIT_H
#define RINGKM_PG_FIT_H

#include <math.h>

#include "core/core.h"
#include "pg/fit/feed.h"

#pragma GCC visibility push(hidden)

/* For any task but TASK_APPLY. NULL if there is no row to fit. May point into the request. */
RkModel *fit_model(Feed *feed);

/* For any task but TASK_REFINE: the labels of the rows that were kept; NULL if none was. */
RkLabels *fit_labels(Feed *feed);

#define SCORE_OF_NO_ROWS                                                                           \
    ((RkScore){.davies_bouldin = NAN, .calinski_harabasz = NAN, .silhouette = NAN})

/* For TASK_APPLY. */
RkScore fit_score(Feed *feed);

#pragma GCC visibility pop

#endif
