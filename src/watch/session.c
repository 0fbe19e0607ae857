/*
 * session.c: the short queries, which the program waits for.
 */
#include "watch/session.h"

#include <stdio.h>
#include <stdlib.h>

/* A picture is drawn on one thread, to leave the others to the fit. */
#define SETTINGS                                                                                   \
    "SET search_path = pg_catalog, pg_temp;"                                                       \
    "SET jit = off; SET ringkm.threads = 1; SET extra_float_digits = 1;"

bool session_is_lost(Session *session)
{
    if (!session->survives_faults)
        server_check(session->connection);
    if (!session->is_lost && PQstatus(session->connection) != CONNECTION_OK) {
        warn_user("lost a watching connection; the command goes on\n%s",
                  PQerrorMessage(session->connection));
        session->is_lost = true;
    }
    return session->is_lost;
}

bool session_revive(Session *session, double seconds)
{
    if (session_is_lost(session) && clock_now() >= session->revived_at + seconds) {
        PQreset(session->connection);

        PGresult *result = PQexec(session->connection, SETTINGS);

        session->is_lost = PQresultStatus(result) != PGRES_COMMAND_OK;
        session->revived_at = clock_now();
        PQclear(result);
    }
    return !session->is_lost;
}

static PGresult *rows_of(Session *session, PGresult *result)
{
    if (session_is_lost(session) || PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    if (!session->survives_faults)
        die(EXIT_FAILURE, "%s", PQerrorMessage(session->connection));
    if (!session->has_told_error)
        warn_user("no progress to show: %s", PQerrorMessage(session->connection));
    session->has_told_error = true;
    return result;
}

/* Frees the query. */
static PGresult *ask(Session *session, char *query)
{
    PGresult *result = PQexec(session->connection, query);

    free(query);
    return result;
}

Session session_open(const Arguments *arguments)
{
    Session session = {server_connect(arguments)};
    PGresult *result = rows_of(
        &session, PQexec(session.connection, SETTINGS
                         "SELECT extnamespace::regnamespace, t.oid FROM pg_extension, pg_type t"
                         " WHERE extname = 'ringkm' AND (typnamespace, typname) = (extnamespace, "
                         "'ringkm_model')"));

    if (PQntuples(result) == 0)
        die(EXIT_FAILURE, "database \"%s\" does not have the extension ringkm",
            PQdb(session.connection));
    session.schema = text_of("%s", PQgetvalue(result, 0, 0));
    session.model_type = (Oid)strtoul(PQgetvalue(result, 0, 1), NULL, 10);
    session.survives_faults = arguments->command != NULL;
    PQclear(result);
    return session;
}

int session_find_fit(Session *session)
{
    PGresult *result = rows_of(
        session,
        ask(session,
            text_of("SELECT count(*), min(pid), string_agg(format("
                    "E'\\n  --pid %%s  (%%s, since %%s)', pid, method, started::timestamp(0)),"
                    " '' ORDER BY started) FROM %s.ringkm_progress"
                    " WHERE datname = current_database() AND method IS NOT NULL",
                    session->schema)));
    int pid = (int)strtol(PQgetvalue(result, 0, 1), NULL, 10);

    if (strtol(PQgetvalue(result, 0, 0), NULL, 10) > 1)
        die(EXIT_FAILURE, "several fits are running; choose one:%s", PQgetvalue(result, 0, 2));
    PQclear(result);
    return pid;
}

bool session_has_process(Session *session, int pid)
{
    PGresult *result =
        rows_of(session, ask(session, text_of("SELECT FROM pg_stat_activity WHERE pid = %d", pid)));
    bool found = PQntuples(result) > 0;

    PQclear(result);
    return found;
}

#define COMMAS(column) "to_char(" column ", 'FM9,999,999,999,999,999')"

/* What is NULL drops out. The most telling comes first, since a terminal may cut the line. */
/* clang-format off */
#define DETAILS                                                                                    \
    "concat_ws(', ',"                                                                              \
    " CASE WHEN method <> 'kmeans' AND rows_done > 0"                                              \
    "  THEN " COMMAS("rows_done") " || ' of ' ELSE '' END || " COMMAS("rows_loaded") " || ' rows'," \
    COMMAS("clusters") " || CASE clusters WHEN 1 THEN ' cluster' ELSE ' clusters' END,"            \
    " CASE WHEN method <> 'kmeans' THEN " COMMAS("significant") " || ' significant' END,"          \
    " 'run ' || run || ' of ' || nullif(runs, 1),"                                                 \
    " CASE method WHEN 'rounds' THEN 'round ' ELSE 'iteration ' END || nullif(iteration, 0),"      \
    " 'cost' || to_char(cost, '9.99999EEEE'),"                                                    \
    COMMAS("nullif(fits_done, 0)") " || ' done before')"
/* clang-format on */

bool session_status(Session *session, int pid, Status *status)
{
    enum { STARTED, FITS_DONE, SECONDS, PHASE, SHARE, FINISHING, DETAIL, JSON };
    PGresult *result = rows_of(
        session,
        ask(session,
            text_of(
                "SELECT started, fits_done, floor(extract(epoch FROM now() - started)), phase,"
                " coalesce(phase_done, -1), finishing, details, json_build_object('phase', phase,"
                " 'share', phase_done::real, 'finishing', finishing, 'details', details)"
                " FROM %s.ringkm_progress, " DETAILS " details WHERE pid = %d",
                session->schema, pid)));
    bool found = PQntuples(result) > 0;

    if (found) {
        *status = (Status){.is_hidden = PQgetisnull(result, 0, PHASE),
                           .fits_done = strtoll(PQgetvalue(result, 0, FITS_DONE), NULL, 10),
                           .seconds = (int)strtol(PQgetvalue(result, 0, SECONDS), NULL, 10),
                           .share = strtod(PQgetvalue(result, 0, SHARE), NULL),
                           .finishing = *PQgetvalue(result, 0, FINISHING) == 't'};
        (void)snprintf(status->started, sizeof(status->started), "%s",
                       PQgetvalue(result, 0, STARTED));
        (void)snprintf(status->phase, sizeof(status->phase), "%s", PQgetvalue(result, 0, PHASE));
        (void)snprintf(status->details, sizeof(status->details), "%s",
                       PQgetvalue(result, 0, DETAIL));
        (void)snprintf(status->json, sizeof(status->json), "%s", PQgetvalue(result, 0, JSON));
    }
    PQclear(result);
    return found;
}

char *session_missing_grant(Session *session, const char *function)
{
    char *name = text_of("%s.%s", session->schema, function);
    PGresult *result =
        PQexecParams(session->connection,
                     "SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I;', $1::text, current_user)"
                     " WHERE NOT has_function_privilege($1 || '(integer)', 'EXECUTE')",
                     1, NULL, (const char *[]){name}, NULL, NULL, false);
    char *grant = PQntuples(result) == 1 ? text_of("%s", PQgetvalue(result, 0, 0)) : NULL;

    PQclear(result);
    free(name);
    return grant;
}

bool session_tell_refusal(Session *session, const PGresult *refusal, const char *loss,
                          const char *function)
{
    char *grant = session_missing_grant(session, function);

    if (grant == NULL) {
        warn_user("%s: %s", loss, PQresultErrorMessage(refusal));
        return false;
    }
    warn_user("%s: permission denied for function %s\nA superuser can allow it: %s", loss, function,
              grant);
    free(grant);
    return true;
}

void session_finish_fit(Session *session, int pid)
{
    PGresult *result = ask(session, text_of("SELECT %s.ringkm_finish(%d)", session->schema, pid));

    if (session_is_lost(session))
        warn_user("could not ask the fit to finish; try again");
    else if (server_said(result, INSUFFICIENT_PRIVILEGE))
        session_tell_refusal(session, result, "not finished", "ringkm_finish");
    else if (PQresultStatus(result) != PGRES_TUPLES_OK)
        warn_user("%s", PQerrorMessage(session->connection));
    PQclear(result);
}
