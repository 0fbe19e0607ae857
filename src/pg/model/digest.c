/*
 * digest.c: remembering the digests of models that lie in a TOAST table.
 *
 * Such a model arrives as a pointer, and even fetching its header takes an index scan. The value
 * behind a pointer never changes; its number could be given out again, but not within the
 * transaction that saw it.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"

#include "pg/model/digest.h"

typedef struct Memo {
    struct varatt_external pointer;
    TimestampTz transaction;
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
    TimestampTz transaction = GetCurrentTransactionStartTimestamp();

    if (memo->transaction != transaction || memcmp(&memo->pointer, &pointer, sizeof(pointer)) != 0)
        *memo = (Memo){pointer, transaction, model_digest(model)};
    return memo->digest;
}
