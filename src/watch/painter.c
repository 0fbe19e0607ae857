/*
 * painter.c: paces the reports, and keeps their maps alike.
 *
 * An anchor's own map is worked out afresh each time. The last snapshot would therefore be no good
 * as an anchor: it was drawn to be like another, but would be taken as it lies by itself. So one
 * early snapshot serves throughout, and is replaced only while it has too few clusters to go by.
 */
#include "watch/painter.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "watch/page.h"

#define ENOUGH_FOR_AN_ANCHOR 24

/* The server draws for at most one part in this many of the time. */
#define PACE 5
#define SECONDS_BETWEEN_TRIES 0.25

enum { REPORT, NEW_ANCHOR, CLUSTERS };

Painter painter_open(const Arguments *arguments)
{
    return (Painter){.arguments = arguments, .session = session_open(arguments)};
}

static void drop_anchor(Painter *painter)
{
    PQclear(painter->anchor);
    painter->anchor = NULL;
    painter->anchor_clusters = 0;
}

/* The subject is a model or a pid. A model with enough clusters comes back, as the next anchor. */
static void send_request(Painter *painter, const char *subject, bool is_model, int enough)
{
    const char *schema = painter->session.schema;
    const PGresult *anchor = painter->anchor;
    char *query = text_of(
        "WITH so_far AS MATERIALIZED (SELECT %s%s.%s AS model)"
        " SELECT %s.ringkm_report(model, $2, $3, $4), CASE WHEN clusters >= %d THEN model END,"
        " clusters::text FROM so_far, %s.ringkm_info(model)",
        is_model ? "$1::" : "", schema, is_model ? "ringkm_model" : "ringkm_peek($1)", schema,
        enough, schema);
    const char *const values[] = {subject, painter->arguments->title, painter->arguments->min_size,
                                  anchor != NULL ? PQgetvalue(anchor, 0, NEW_ANCHOR) : NULL};
    const int lengths[] = {0, 0, 0, anchor != NULL ? PQgetlength(anchor, 0, NEW_ANCHOR) : 0};
    const int binary[] = {false, false, false, true};

    painter->busy = PQsendQueryParams(painter->session.connection, query, 4, NULL, values, lengths,
                                      binary, true);
    free(query);
    painter->asked_at = clock_now();
}

/* Trying to peek would fill the server's log with errors. */
static void look_for_grant(Painter *painter)
{
    char *missing = session_missing_grant(&painter->session, "ringkm_peek");

    if (missing == NULL && !session_is_lost(&painter->session))
        painter->refused = painter->awaits_grant = false;
    painter->due = clock_now() + painter->arguments->interval;
    free(missing);
}

void painter_ask(Painter *painter, int pid, const Status *status)
{
    /* The last picture should not lag, so it is worth one request out of turn. */
    bool is_last_chance = !painter->has_asked_at_rest && (strcmp(status->phase, "settling") == 0 ||
                                                          strcmp(status->phase, "counting") == 0);
    char subject[16];

    if (painter->busy || (clock_now() < painter->due && !is_last_chance) ||
        !session_revive(&painter->session, SECONDS_BETWEEN_REVIVALS))
        return;
    painter->has_asked_at_rest |= is_last_chance;
    if (painter->awaits_grant)
        look_for_grant(painter);
    if (painter->refused)
        return;
    if (status->fits_done != painter->fit.fits_done ||
        strcmp(status->started, painter->fit.started) != 0)
        drop_anchor(painter);
    painter->fit = *status;
    (void)snprintf(subject, sizeof(subject), "%d", pid);
    send_request(painter, subject, false,
                 painter->anchor_clusters < ENOUGH_FOR_AN_ANCHOR ? 2 * painter->anchor_clusters
                                                                 : INT_MAX);
}

/* The anchor may be at fault, if it is of another fit. Other errors are told once. */
static void note_error(Painter *painter, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    if (session_is_lost(&painter->session))
        return;
    if (painter->anchor != NULL) {
        drop_anchor(painter);
        return;
    }
    if (!painter->refused && server_said(result, INSUFFICIENT_PRIVILEGE)) {
        painter->refused = true;
        painter->awaits_grant =
            session_tell_refusal(&painter->session, result, "no picture", "ringkm_peek");
        if (painter->awaits_grant)
            page_show_missing_grant();
        return;
    }
    state = state != NULL ? state : "";
    if (painter->last_error != NULL && strcmp(state, painter->last_error) == 0)
        return;
    warn_user("no picture: %s", PQresultErrorMessage(result));
    free(painter->last_error);
    painter->last_error = text_of("%s", state);
}

/* Waits for the answer. Returns whether it held a report. */
static bool take_answer(Painter *painter)
{
    PGresult *result = PQgetResult(painter->session.connection);
    bool failed = PQresultStatus(result) != PGRES_TUPLES_OK;
    bool has_report = !failed && PQntuples(result) == 1 && !PQgetisnull(result, 0, REPORT);
    double took = clock_now() - painter->asked_at;
    double pause = failed || has_report ? painter->arguments->interval : SECONDS_BETWEEN_TRIES;

    for (PGresult *more; (more = PQgetResult(painter->session.connection)) != NULL;)
        PQclear(more);
    painter->busy = false;
    painter->due = painter->asked_at + (PACE * took > pause ? PACE * took : pause);
    if (failed)
        note_error(painter, result);
    if (has_report)
        page_show_report(PQgetvalue(result, 0, REPORT));
    if (has_report && !PQgetisnull(result, 0, NEW_ANCHOR)) {
        drop_anchor(painter);
        painter->anchor = result;
        painter->anchor_clusters = (int)strtol(PQgetvalue(result, 0, CLUSTERS), NULL, 10);
    } else {
        PQclear(result);
    }
    return has_report;
}

void painter_collect(Painter *painter)
{
    PGconn *connection = painter->session.connection;

    if (painter->busy && (!PQconsumeInput(connection) || !PQisBusy(connection)))
        take_answer(painter);
}

/* One try may find that the connection was lost while idle, and one may fail for its anchor. */
bool painter_paint_model(Painter *painter, const char *model)
{
    for (int tries = 0; tries < 3 && session_revive(&painter->session, 0); tries++) {
        const PGresult *anchor = painter->anchor;

        send_request(painter, model, true, INT_MAX);
        if (take_answer(painter))
            return true;
        if (painter->anchor == anchor && !painter->session.is_lost)
            break;
    }
    return false;
}
