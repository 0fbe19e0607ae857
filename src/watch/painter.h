/*
 * painter.h: gets reports of a running fit for the page, on a connection of its own, since they can
 * take seconds.
 */
#ifndef RINGKM_WATCH_PAINTER_H
#define RINGKM_WATCH_PAINTER_H

#include "watch/session.h"

typedef struct Painter {
    const Arguments *arguments;
    Session session;
    bool busy;
    bool refused;      /* it may not peek */
    bool awaits_grant; /* which would end that */
    double asked_at, due;
    bool has_asked_at_rest; /* since the centers stopped moving */

    Status fit;       /* as of the last request */
    PGresult *anchor; /* holds the model that the map is kept like, or NULL */
    int anchor_clusters;
    char *last_error;
} Painter;

Painter painter_open(const Arguments *arguments);

/* Asks for a report, if one is due. */
void painter_ask(Painter *painter, int pid, const Status *status);

/* Puts the report on the page if it has come. Does not wait. */
void painter_collect(Painter *painter);

/* Puts a report of this model, in text, on the page. Returns whether it could. */
bool painter_paint_model(Painter *painter, const char *model);

#endif
