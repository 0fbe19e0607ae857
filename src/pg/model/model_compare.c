/*
 * model_compare.c: equality, an arbitrary order and a hash, all by a model's contents.
 *
 * The digests settle most comparisons without detoasting, but only the bytes prove equality.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "pg/model/digest.h"

static int compare_arguments(FunctionCallInfo fcinfo)
{
    ModelDigest left_digest = model_digest(PG_GETARG_DATUM(0));
    ModelDigest right_digest = model_digest(PG_GETARG_DATUM(1));
    int order = memcmp(&left_digest, &right_digest, sizeof(ModelDigest));

    if (order != 0)
        return order < 0 ? -1 : 1;
    return DatumGetInt32(DirectFunctionCall2(byteacmp, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1)));
}

#define COMPARISON(name, verdict)                                                                  \
    PG_FUNCTION_INFO_V1(name);                                                                     \
    Datum name(PG_FUNCTION_ARGS)                                                                   \
    {                                                                                              \
        int order = compare_arguments(fcinfo);                                                     \
                                                                                                   \
        PG_RETURN_BOOL(verdict);                                                                   \
    }

COMPARISON(ringkm_model_eq, order == 0)
COMPARISON(ringkm_model_ne, order != 0)
COMPARISON(ringkm_model_lt, order < 0)
COMPARISON(ringkm_model_le, order <= 0)
COMPARISON(ringkm_model_gt, order > 0)
COMPARISON(ringkm_model_ge, order >= 0)

PG_FUNCTION_INFO_V1(ringkm_model_cmp);
Datum ringkm_model_cmp(PG_FUNCTION_ARGS)
{
    PG_RETURN_INT32(compare_arguments(fcinfo));
}

PG_FUNCTION_INFO_V1(ringkm_model_hash);
Datum ringkm_model_hash(PG_FUNCTION_ARGS)
{
    PG_RETURN_UINT32((uint32)model_digest(PG_GETARG_DATUM(0)).low);
}
