/*
 * server.c: the short queries, which the program waits for.
 */
#include "watch/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "watch/terminal.h"

static void show_notice(void *unused, const char *message)
{
    terminal_erase();
    (void)fputs(message, stderr);
}

static PGconn *try_to_connect(const Arguments *arguments, const char *password)
{
    const char *const keys[] = {
        "host",   "port", "user", "password", "fallback_application_name", "client_encoding",
        "dbname", NULL};
    const char *const values[] = {arguments->host,
                                  arguments->port,
                                  arguments->user,
                                  password,
                                  PROGRAM,
                                  getenv("PGCLIENTENCODING") != NULL ? NULL : "UTF8",
                                  arguments->database,
                                  NULL};

    return PQconnectdbParams(keys, values, true);
}

static const char *ask_for_password(void)
{
    const char *typed = getpass("Password: ");

    return typed != NULL ? typed : "";
}

PGconn *server_connect(const Arguments *arguments)
{
    static const char *password;

    if (password == NULL && arguments->prompt == PROMPT_ALWAYS)
        password = ask_for_password();

    PGconn *connection = try_to_connect(arguments, password);

    if (PQstatus(connection) != CONNECTION_OK && PQconnectionNeedsPassword(connection) &&
        password == NULL && arguments->prompt == PROMPT_IF_NEEDED) {
        PQfinish(connection);
        password = ask_for_password();
        connection = try_to_connect(arguments, password);
    }
    server_check(connection);
    PQsetNoticeProcessor(connection, show_notice, NULL);
    return connection;
}

void server_check(const PGconn *connection)
{
    if (PQstatus(connection) != CONNECTION_OK)
        die(EXIT_NO_CONNECTION, "%s", PQerrorMessage(connection));
}

bool server_said(const PGresult *result, const char *state)
{
    const char *said = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    return said != NULL && strcmp(said, state) == 0;
}

void server_cancel(PGconn *connection)
{
    PGcancel *cancel = PQgetCancel(connection);
    char problem[256] = "";

    if (cancel == NULL || !PQcancel(cancel, problem, sizeof(problem)))
        warn_user("could not cancel: %s", problem);
    PQfreeCancel(cancel);
}

static PGresult *rows_of(const Session *session, PGresult *result)
{
    server_check(session->connection);
    if (PQresultStatus(result) != PGRES_TUPLES_OK)
        die(EXIT_FAILURE, "%s", PQerrorMessage(session->connection));
    return result;
}

/* Frees the query. */
static PGresult *ask(const Session *session, char *query)
{
    PGresult *result = PQexec(session->connection, query);

    free(query);
    return result;
}

Session session_open(const Arguments *arguments)
{
    Session session = {server_connect(arguments)};

    /* A picture is drawn on one thread, to leave the others to the fit. */
    PGresult *result = rows_of(
        &session, PQexec(session.connection,
                         "SET search_path = pg_catalog, pg_temp;"
                         "SET jit = off; SET ringkm.threads = 1; SET extra_float_digits = 1;"
                         "SELECT extnamespace::regnamespace, t.oid FROM pg_extension, pg_type t"
                         " WHERE extname = 'ringkm' AND (typnamespace, typname) = (extnamespace, "
                         "'ringkm_model')"));

    if (PQntuples(result) == 0)
        die(EXIT_FAILURE, "database \"%s\" does not have the extension ringkm",
            PQdb(session.connection));
    session.schema = text_of("%s", PQgetvalue(result, 0, 0));
    session.model_type = (Oid)strtoul(PQgetvalue(result, 0, 1), NULL, 10);
    PQclear(result);
    return session;
}

int session_find_fit(const Session *session)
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

bool session_has_process(const Session *session, int pid)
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

bool session_status(const Session *session, int pid, Status *status)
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

void session_finish_fit(const Session *session, int pid)
{
    PGresult *result = ask(session, text_of("SELECT %s.ringkm_finish(%d)", session->schema, pid));

    server_check(session->connection);
    if (PQresultStatus(result) != PGRES_TUPLES_OK)
        warn_user("%s", PQerrorMessage(session->connection));
    PQclear(result);
}
