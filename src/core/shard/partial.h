/*
 * partial.h: what one pass finds in some of a table's rows, in bounded memory.
 *
 * Partial results of one request merge exactly. Their bytes depend on which rows went in, never on
 * their order or on how they were divided.
 */
#ifndef RINGKM_PARTIAL_H
#define RINGKM_PARTIAL_H

#include "core/kmeans/kmeans.h"
#include "core/shard/copies.h"
#include "core/shard/picks.h"
#include "core/shard/sums.h"

/* Between two writes, a partial result takes at most this many rows and merges. */
#define RK_MOST_TERMS ((int64_t)1 << 30)

typedef enum RkShardRequestKind {
    RK_SURVEY, /* a few rows and the sketch; under standardize, each column's sum and extremes */
    RK_SPREAD, /* each column's sum of squares about its mean */
    RK_DRAW,   /* a sample that favours common rows, and those far from the model's centers */
    RK_COUNT,  /* each cluster's size, cost and radius */
    RK_STEP,   /* the same, its sum, and the farthest rows for as long as a cluster is empty */
    RK_FAR     /* the counts, and a sample of the far rows by their cost: see kmeans/relocate.h */
} RkShardRequestKind;

typedef struct RkDraw {
    int64_t rows;        /* at most */
    double least_score;  /* spares the shards sending what could hardly be among the highest */
    double mean_cost;    /* of a row; 0 ignores costs */
    double usual_copies; /* of a row that does not stand out in the sketch */
} RkDraw;

/* What a pass is to find. */
typedef struct RkShardRequest {
    RkShardRequestKind kind;
    int32_t dims; /* 0 in a survey */
    const RkOptions *options;
    const RkModel *model;   /* from RK_DRAW on */
    const double *columns;  /* RK_SPREAD: the means, then units for the differences; each padded */
    RkDraw draw;            /* RK_DRAW and RK_FAR */
    const RkCopies *sketch; /* for those two: sharpened, or NULL */
} RkShardRequest;

static inline bool rk_shard_request_draws(const RkShardRequest *request)
{
    return request->kind == RK_DRAW || request->kind == RK_FAR;
}

/* All but the options and the model, which are the host's to send. */
void rk_shard_request_write(RkWriter *writer, const RkShardRequest *request);

/* The request comes in with those two. It points into the bytes, which are aligned for doubles. */
bool rk_shard_request_read(RkReader *reader, RkShardRequest *request);

/* The totals of a cluster, or of all rows if the request has no model. */
typedef struct RkGroup {
    int64_t size;
    double radius;
    RkExact cost;
    RkLimbs sums;
} RkGroup;

typedef struct RkPartial {
    RkArena *arena;
    const RkShardRequest *request;
    RkSpace space; /* never magnified */
    int64_t rows;
    int group_count;
    RkGroup *groups;
    RkCopies *sketch; /* in a survey */
    double *extremes; /* under standardize; see RK_EXTREMES */
    RkPicks picks;

    /* Rows that wait. A model of tiny centers has the second for tiny rows, as a labeler does. */
    RkStore *batches[2];
    bool parts_tiny_rows;
    int64_t waiting, batch_rows;
    int first_limb, end_limb; /* that the last batch needed */
} RkPartial;

/* The request must last as long as the arena. */
RkPartial *rk_partial_create(RkArena *arena, const RkShardRequest *request, int dims);

/* Keeps the row, if it is usable, until the next flush. */
RkVerdict rk_partial_add(RkPartial *partial, RkVector vector);

static inline bool rk_partial_is_full(const RkPartial *partial)
{
    return partial->waiting >= partial->batch_rows;
}

/* Works through the rows that wait. The calls below need that done. */
void rk_partial_flush(RkPartial *partial, int most_threads);

/* Writes nothing if there are no rows. */
void rk_partial_write(RkWriter *writer, RkPartial *partial);

/* Adds what another of the same request and dims wrote. False if the bytes are invalid. */
bool rk_partial_merge(RkPartial *partial, RkReader *reader);

/* From RK_COUNT on: the request's model, with the counts of these rows. */
RkModel *rk_partial_counts(RkArena *arena, const RkPartial *partial);

typedef struct RkMovement {
    bool moved;   /* some center has */
    int repaired; /* the first so many empty clusters took a row */
    double fall;  /* in cost, were all rows to stay in their clusters */
} RkMovement;

/* For RK_STEP: moves the centers of that model, as one iteration does. Uses the partial up. */
RkMovement rk_partial_move_centers(RkArena *arena, RkPartial *partial, RkModel *model);

/* The same, after which the clusters are numbered as rk_refine would leave them. */
void rk_partial_move(RkArena *arena, RkPartial *partial, RkModel *model);

/* For flush.c: in a step, keeps no more far rows than the empty clusters could need. */
void rk_partial_limit_picks(RkPartial *partial);

#endif
