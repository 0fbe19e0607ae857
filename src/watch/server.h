/*
 * server.h: connections to the server.
 */
#ifndef RINGKM_WATCH_SERVER_H
#define RINGKM_WATCH_SERVER_H

#include <libpq-fe.h>

#include "watch/arguments.h"
#include "watch/common.h"

/* As psql would. A password is asked for only once. */
PGconn *server_connect(const Arguments *arguments);

/* Exits if the connection is lost. */
void server_check(const PGconn *connection);

#define INSUFFICIENT_PRIVILEGE "42501"
#define QUERY_CANCELED "57014"

/* Whether the result is an error with this SQLSTATE. */
bool server_said(const PGresult *result, const char *state);

/* Asks the server to cancel what the connection is running. */
void server_cancel(PGconn *connection);

#endif
