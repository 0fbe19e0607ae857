/*
 * partial.h: ringkm_partial, the state of a pass over some of a table's rows.
 *
 * Citus ships no state of type internal, so this is a real type. While rows arrive it is an
 * expanded object. Its flat form is a serialized request, which says what the pass is to find, and
 * then what it has found.
 */
#ifndef RINGKM_PG_PARTIAL_H
#define RINGKM_PG_PARTIAL_H

#include "utils/expandeddatum.h"

#include "core/shard/partial.h"
#include "pg/job.h"
#include "pg/model/model.h"
#include "pg/vector/bad_rows.h"

#pragma GCC visibility push(hidden)

typedef struct Partial {
    ExpandedObjectHeader header;
    Bytes serialized_request; /* empty in a step from a NULL model */
    Model model;              /* only its options, unless the request has a model */
    RkShardRequest request;

    RowRules rules; /* its dims are 0 until a survey meets a row */
    int64 skipped;
    bool met_no_direction;

    /* The totals are in the core, or else at rest as bytes, where they hold no arena. */
    Job job;
    RkPartial *core;
    Bytes resting;
    int64 terms; /* rows and merges since they last rested */

    /* For the transition functions. */
    ModelDigest digest;
    Reader reader;
    Oid reader_type;
} Partial;

/* In the current memory context. options are those of the request and its model. */
Bytes partial_serialized_request(const RkShardRequest *request, const Options *options);

/* With no rows, in a new child of parent. */
Partial *partial_create(Bytes serialized_request, MemoryContext parent);

/* From the flat form, less its varlena header. */
Partial *partial_expand(Bytes flat, MemoryContext parent);
Bytes partial_flatten(Datum partial);

static inline Datum partial_datum(Partial *partial)
{
    return EOHPGetRWDatum(&partial->header);
}

/* The datum's own object if it has one, or else a new one under parent. */
Partial *partial_of(Datum datum, MemoryContext parent);

/* The vector is read with the partial's reader. May leave garbage in the current memory context. */
void partial_add(Partial *partial, NullableDatum vector);

/* False if the other has another serialized request. */
bool partial_merge(Partial *partial, Bytes flat);

/* Of a partial that has only merged others: its totals, or NULL if it has met no row's length. */
RkPartial *partial_totals(Partial *partial);

/* Gives the notice about rows that were left out for having no direction, if there were any. */
void partial_report(const Partial *partial);

[[noreturn]] void partial_reject(void);

#pragma GCC visibility pop

#endif
