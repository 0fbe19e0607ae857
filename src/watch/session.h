/*
 * session.h: a connection that watches, and the queries about a fit's progress.
 *
 * A lost connection or a failed query ends the program, unless that would take a command with it.
 * Then it is a warning, and the query finds nothing.
 */
#ifndef RINGKM_WATCH_SESSION_H
#define RINGKM_WATCH_SESSION_H

#include "watch/server.h"

#define SECONDS_BETWEEN_REVIVALS 2

/* It looks nothing up by the user's search_path. */
typedef struct Session {
    PGconn *connection;
    char *schema; /* the extension's, quoted */
    Oid model_type;

    bool survives_faults;
    bool is_lost;
    double revived_at; /* the latest try */
    bool has_told_error;
} Session;

Session session_open(const Arguments *arguments);

bool session_is_lost(Session *session);

/* Whether it is connected. A lost one connects anew, if the latest try was this long ago. */
bool session_revive(Session *session, double seconds);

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
int session_find_fit(Session *session);

bool session_has_process(Session *session, int pid);

/* False if the process is running no fit. */
bool session_status(Session *session, int pid, Status *status);

/* The statement that would let the role call this function of a pid, or NULL if it may. Free it. */
char *session_missing_grant(Session *session, const char *function);

/*
 * Warns of what is lost because the server refused a call of the function. If the role lacks the
 * grant for it, gives the statement that makes one, and returns true.
 */
bool session_tell_refusal(Session *session, const PGresult *refusal, const char *loss,
                          const char *function);

/* A refusal is only a warning. */
void session_finish_fit(Session *session, int pid);

#endif
