/*
 * survey.h: what a threshold fit shows: its counts, and the significant clusters of its roster.
 */
#ifndef RINGKM_SURVEY_H
#define RINGKM_SURVEY_H

#include "core/index/roster.h"

typedef struct RkSurvey {
    RkObserver *observer;
    RkRoster *roster;
    const RkModel *start; /* that is being extended, or NULL */
    const double *deviations;
    int64_t rows_done;
    int significant;
    int rounds;
} RkSurvey;

/* Gathering begins. The survey stays on offer, so it and the roster must last until another is. */
void rk_survey_start(RkSurvey *survey, RkRoster *roster, const RkModel *start,
                     const double *deviations);

/* One more row has joined or founded this center. */
void rk_survey_row(RkSurvey *survey, int center);

/* So many rounds are over, and so many rows are in a cluster. */
void rk_survey_round(RkSurvey *survey, int rounds, int64_t rows_done);

#endif
