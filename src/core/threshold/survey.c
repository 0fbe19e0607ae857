/*
 * survey.c: follows the gathering, and copies centers only when someone asks.
 */
#include "core/threshold/survey.h"

static int old_count(const RkSurvey *survey)
{
    return survey->start ? survey->start->cluster_count : 0;
}

/* The number that it gets if no new cluster is dropped. */
static int64_t number_of(const RkSurvey *survey, int center)
{
    const int old = old_count(survey);

    if (center < old)
        return survey->start->clusters[center].number;
    return (int64_t)(old > 0 ? survey->start->clusters[old - 1].number : 0) + center - old + 1;
}

static void paint(const void *subject, RkSnapshot *snapshot)
{
    const RkSurvey *survey = subject;
    RkRoster *roster = survey->roster;

    rk_snapshot_start(
        snapshot, &(RkModel){.dims = roster->pass->space->dims,
                             .iterations = survey->rounds,
                             .rows = survey->rows_done + (survey->start ? survey->start->rows : 0),
                             .deviations = survey->deviations});
    for (int c = 0; c < roster->count && number_of(survey, c) <= INT32_MAX; c++) {
        const int64_t size = roster->entries[c].size;

        if (!rk_is_significant(size))
            continue;

        const RkRow *mean = rk_roster_mean(roster, c);
        const RkCluster cluster = {.size = size,
                                   .weight = (double)size,
                                   .number = (int32_t)number_of(survey, c),
                                   .stored = (uint32_t)mean->count};

        rk_snapshot_add(snapshot, cluster, mean->values, mean->indices);
    }
}

static void report(const RkSurvey *survey)
{
    RkGauges *gauges = survey->observer->gauges;

    RK_SET_GAUGE(gauges, rows_done, survey->rows_done);
    RK_SET_GAUGE(gauges, clusters, survey->roster->count);
    RK_SET_GAUGE(gauges, significant, survey->significant);
}

static void recount(RkSurvey *survey)
{
    survey->significant = 0;
    for (int c = 0; c < survey->roster->count; c++)
        survey->significant += rk_is_significant(survey->roster->entries[c].size);
    report(survey);
}

void rk_survey_start(RkSurvey *survey, RkRoster *roster, const RkModel *start,
                     const double *deviations)
{
    *survey = (RkSurvey){.observer = roster->pass->host->observer,
                         .roster = roster,
                         .start = start,
                         .deviations = deviations};
    if (!survey->observer)
        return;
    rk_enter_phase(survey->observer, RK_PHASE_GATHERING, NULL);
    recount(survey);
    rk_offer(survey->observer, paint, survey);
}

void rk_survey_row(RkSurvey *survey, int center)
{
    if (!survey->observer)
        return;
    survey->rows_done++;
    survey->significant +=
        center >= old_count(survey) && survey->roster->entries[center].size == RK_SIGNIFICANT_SIZE;
    report(survey);
}

void rk_survey_round(RkSurvey *survey, int rounds, int64_t rows_done)
{
    if (!survey->observer)
        return;
    survey->rounds = rounds;
    survey->rows_done = rows_done;
    RK_REPORT(survey->observer, iteration, rounds);
    recount(survey);
}
