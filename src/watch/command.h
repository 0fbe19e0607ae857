/*
 * command.h: the SQL of --command, which runs on a connection of its own.
 */
#ifndef RINGKM_WATCH_COMMAND_H
#define RINGKM_WATCH_COMMAND_H

#include "watch/server.h"

typedef struct Command {
    PGconn *connection;
    PGresult *outcome; /* the last result so far */
    bool has_ended;
} Command;

Command command_start(const Arguments *arguments);

/* Takes the results that have come. Does not wait. */
void command_collect(Command *command);

/* Of a command that has ended. Exits if it failed. */
void command_tell_outcome(const Command *command);

/* Waits for its end, and tells what became of it. */
void command_cancel(Command *command);

/* The first value of this type in the only row that it returned, or NULL. */
const char *command_value(const Command *command, Oid type);

#endif
