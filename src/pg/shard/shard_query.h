/*
 * shard_query.h: the query of a pass, in the shape that postgres_fdw ships.
 *
 * It ships only a whole aggregate over one foreign table. So a table with foreign partitions
 * becomes a UNION ALL of one aggregate for each leaf, whose branches an Append can run at the same
 * time.
 */
#ifndef RINGKM_PG_SHARD_QUERY_H
#define RINGKM_PG_SHARD_QUERY_H

#include "nodes/plannodes.h"
#include "nodes/params.h"

#pragma GCC visibility push(hidden)

typedef struct ShardQuery {
    Oid table;
    Oid partial_type; /* of the one parameter, and of the one column */
    bool has_fields;  /* the column is composite */
    char *text;
    Query *tree;     /* rewritten, with a branch on the table itself for each leaf */
    List *leaves;    /* NIL if no part of the table is foreign */
    List *unshipped; /* foreign tables whose rows have been found to come here */
    int shipped;     /* in the last plan: foreign aggregates, */
    int synchronous; /* and those of them that make the others wait */
} ShardQuery;

/* Locks the table and checks the column. ringkm's objects are in the given schema. */
ShardQuery shard_query_create(Oid table, const char *column, Oid schema);

/* A copy to plan, with each branch on its leaf. */
Query *shard_query_tree(const ShardQuery *query);

/* The branch's call of ringkm_pass_row, or NULL if it is no aggregate of a function. */
FuncExpr *shard_row_call(const Query *branch);

/*
 * The request is a flat ringkm_partial. The plan is to run once, with the parameters that this
 * sets. Any new entries of unshipped are in the memory context of the query's text.
 */
PlannedStmt *shard_query_plan(ShardQuery *query, Datum request, ParamListInfo *parameters);

#pragma GCC visibility pop

#endif
