/*
 * server.c: connecting as psql does, and cancelling.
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
