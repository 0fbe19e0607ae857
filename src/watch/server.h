/*
 * server.h: connections, and the queries about a fit's progress.
 */
#ifndef RINGKM_WATCH_SERVER_H
#define RINGKM_WATCH_SERVER_H

#include <libpq-fe.h>

#include "watch/arguments.h"
#include "watch/common.h"

/* A connection that looks nothing up by the user's search_path. */
typedef struct Session {
    PGconn *connection;
    char *schema; /* the extension's, quoted */
    Oid model_type;
} Session;

/* As psql would. A password is asked for only once. */
PGconn *server_connect(const Arguments *arguments);

Session session_open(const Arguments *arguments);

/* Exits if the connection is lost. */
void server_check(const PGconn *connection);

#define INSUFFICIENT_PRIVILEGE "42501"
#define QUERY_CANCELED "57014"

/* Whether the result is an error with this SQLSTATE. */
bool server_said(const PGresult *result, const char *state);

/* Asks the server to cancel what the connection is running. */
void server_cancel(PGconn *connection);

typedef struct Status {
    bool is_hidden;   /* from this role, so that nothing else is known */
    char started[48]; /* tells one query's fits from the next one's */
    long long fits_done;
    int seconds;
    char phase[16];
    double share; /* of the phase; negative if unknown */
    bool finishing;
    char details[256];
    char json[512]; /* the phase, share and details, for the page */
} Status;

/* The process that runs the database's only visible fit, or 0 if none does. Exits if several do. */
int session_find_fit(const Session *session);

bool session_has_process(const Session *session, int pid);

/* False if the process is running no fit. */
bool session_status(const Session *session, int pid, Status *status);

/* A refusal is only a warning. */
void session_finish_fit(const Session *session, int pid);

#endif
