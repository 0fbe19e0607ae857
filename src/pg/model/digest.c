/*
 * digest.c: remembering the digests of models that lie in a TOAST table.
 *
 * Such a model arrives as a pointer, and even fetching its header takes an index scan. The value
 * behind a pointer never changes; its number could be given out again, but not within the
 * transaction that saw it.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "storage/proc.h"
#include "utils/typcache.h"
#include "utils/uuid.h"

#include "pg/model/digest.h"

typedef struct Memo {
    struct varatt_external pointer;
    LocalTransactionId transaction;
    ModelDigest digest;
} Memo;

/* By value number. Those of one table's models are mostly consecutive, and so do not collide. */
static Memo memos[4096];

ModelDigest remembered_digest(Datum model)
{
    struct varlena *value = (struct varlena *)DatumGetPointer(model);
    struct varatt_external pointer;

    if (!VARATT_IS_EXTERNAL_ONDISK(value))
        return model_digest(model);
    VARATT_EXTERNAL_GET_POINTER(pointer, value);

    Memo *memo = &memos[pointer.va_valueid % lengthof(memos)];
    VirtualTransactionId now;

    /* Not its start time, which the transactions of one query string share. */
    GET_VXID_FROM_PGPROC(now, *MyProc);
    if (memo->transaction != now.localTransactionId ||
        memcmp(&memo->pointer, &pointer, sizeof(pointer)) != 0)
        *memo = (Memo){pointer, now.localTransactionId, model_digest(model)};
    return memo->digest;
}

bool is_model_type(Oid type)
{
    return lookup_type_cache(type, TYPECACHE_HASH_PROC_FINFO)->hash_proc_finfo.fn_addr ==
           ringkm_model_hash;
}

static_assert(sizeof(ModelDigest) == sizeof(pg_uuid_t), "a digest must fill a uuid");

PG_FUNCTION_INFO_V1(ringkm_model_digest);
Datum ringkm_model_digest(PG_FUNCTION_ARGS)
{
    ModelDigest digest = remembered_digest(PG_GETARG_DATUM(0));

    PG_RETURN_POINTER(memcpy(palloc(sizeof(digest)), &digest, sizeof(digest)));
}
