/*
 * labelers.h: models prepared for labelling, kept so that a row need not prepare its own.
 */
#ifndef RINGKM_PG_LABELERS_H
#define RINGKM_PG_LABELERS_H

#include "core/core.h"
#include "pg/vector/bad_rows.h"

#pragma GCC visibility push(hidden)

typedef struct Labeler {
    RkLabeler *core;
    RowRules rules;
    int32 cluster_count;

    /* Set while calling core. An error leaves it set, and that labeler is not used again. */
    bool busy;
} Labeler;

/* The model may be toasted. The result lasts until the next call. */
Labeler *labeler_for(Datum model);

#pragma GCC visibility pop

#endif
