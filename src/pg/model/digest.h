/*
 * digest.h: a model argument's digest, cheaply enough to ask for on every row.
 */
#ifndef RINGKM_PG_DIGEST_H
#define RINGKM_PG_DIGEST_H

#include "pg/model/model.h"

#pragma GCC visibility push(hidden)

ModelDigest remembered_digest(Datum model);

/* In whatever schema the extension is, and whatever other types are called. */
bool is_model_type(Oid type);

#pragma GCC visibility pop

extern PGDLLEXPORT Datum ringkm_model_digest(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ringkm_model_hash(PG_FUNCTION_ARGS);

#endif
