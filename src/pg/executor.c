/*
 * executor.c: the hook on ExecutorRun.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/guc.h"

#include "pg/executor.h"
#include "pg/host.h"
#include "pg/observe/progress.h"
#include "pg/parallel.h"

#if PG_VERSION_NUM >= 180000
#define RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define RUN_ARGUMENTS query, direction, count
#else
#define RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define RUN_ARGUMENTS query, direction, count, once
#endif

static ExecutorRun_hook_type next_run;

static void run_in_parallel(RUN_PARAMETERS)
{
    ParallelRun parallel;

    parallel_begin(&parallel, query->planstate, host_whole_max_threads());
    PG_TRY();
    {
        next_run(RUN_ARGUMENTS);
    }
    PG_FINALLY();
    {
        parallel_end(&parallel);
        host_end_sharing();
    }
    PG_END_TRY();
    AtEOXact_GUC(true, parallel.nest_level);
}

static void run(RUN_PARAMETERS)
{
    if (query->plannedstmt->parallelModeNeeded)
        run_in_parallel(RUN_ARGUMENTS);
    else
        next_run(RUN_ARGUMENTS);
    progress_give_notice(query->estate->es_query_cxt);
}

void executor_install_hook(void)
{
    next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = run;
}
