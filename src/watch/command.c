/*
 * command.c: runs the user's command, and says how it ended.
 */
#include "watch/command.h"

#include <poll.h>
#include <stdlib.h>

#include "watch/page.h"
#include "watch/terminal.h"

Command command_start(const Arguments *arguments)
{
    Command command = {server_connect(arguments)};

    if (!PQsendQuery(command.connection, arguments->command))
        die(EXIT_NO_CONNECTION, "%s", PQerrorMessage(command.connection));
    return command;
}

void command_collect(Command *command)
{
    if (!PQconsumeInput(command->connection))
        server_check(command->connection);
    while (!command->has_ended && !PQisBusy(command->connection)) {
        PGresult *result = PQgetResult(command->connection);
        ExecStatusType status = PQresultStatus(result);

        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            die(EXIT_FAILURE, "the command cannot copy from or to the client");
        command->has_ended = result == NULL;
        if (result != NULL) {
            PQclear(command->outcome);
            command->outcome = result;
        }
    }
}

void command_tell_outcome(const Command *command)
{
    if (PQresultStatus(command->outcome) == PGRES_FATAL_ERROR) {
        page_close("The command failed. This is the last picture of its fit.");
        die(EXIT_FAILURE, "%s", PQresultErrorMessage(command->outcome));
    }
    terminal_say("The command has ended: %s", PQcmdStatus(command->outcome));
}

/* A cancel can come too late, and only the server can tell whether the command took effect. */
void command_cancel(Command *command)
{
    if (!command->has_ended)
        server_cancel(command->connection);
    while (!command->has_ended) {
        poll(&(struct pollfd){PQsocket(command->connection), POLLIN, 0}, 1, -1);
        command_collect(command);
    }
    if (!server_said(command->outcome, QUERY_CANCELED)) {
        command_tell_outcome(command);
        return;
    }
    page_close("The command was cancelled. This is the last picture of its fit.");
    terminal_say("The command was cancelled.");
}

const char *command_value(const Command *command, Oid type)
{
    const PGresult *outcome = command->outcome;

    for (int i = 0; PQntuples(outcome) == 1 && i < PQnfields(outcome); i++) {
        if (PQftype(outcome, i) == type && !PQgetisnull(outcome, 0, i))
            return PQgetvalue(outcome, 0, i);
    }
    return NULL;
}
