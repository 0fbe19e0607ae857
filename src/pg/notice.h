/*
 * notice.h: notices that a statement gives once, however many groups have cause for them.
 */
#ifndef RINGKM_PG_NOTICE_H
#define RINGKM_PG_NOTICE_H

#include "core/model/model.h"
#include "pg/options/options.h"

#pragma GCC visibility push(hidden)

typedef enum Notice {
    NOTICE_NO_DIRECTION,
    NOTICE_FEW_ROWS,
    NOTICE_NO_WEIGHT,
    NOTICE_ALL_SKIPPED,
    NOTICE_LARGEST_K,
    NOTICE_PEAK_OUT_OF_RANGE
} Notice;

/* True the first time that a statement asks about this notice. */
bool notice_is_due(Notice notice);

/* Each gives its notice if that is due. */
void notice_no_direction(const Options *options);
void notice_few_rows(int64 k, int clusters);

/* The same, if a fit from k clusters up has chosen max_k itself. Not for one that was finished. */
void notice_largest_k(int64 k, const RkModel *model, const Options *options);

/* The fits of a query that ringkm_finish has cut short. */
typedef struct Finished {
    int64 fits, rows, unlabelled;
} Finished;

/* Always due, since each query is finished by a request of its own. */
void notice_finished_early(Finished finished);

#pragma GCC visibility pop

#endif
