/*
 * digest.h: a model argument's digest, cheaply enough to ask for on every row.
 */
#ifndef RINGKM_PG_DIGEST_H
#define RINGKM_PG_DIGEST_H

#include "pg/model/model.h"

#pragma GCC visibility push(hidden)

ModelDigest remembered_digest(Datum model);

#pragma GCC visibility pop

#endif
