/*
 * number.h: the types that a vector's elements may have, and their values.
 */
#ifndef RINGKM_PG_NUMBER_H
#define RINGKM_PG_NUMBER_H

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "pg/vector/numeric.h"

static inline bool is_number_type(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
           type == FLOAT8OID || type == NUMERICOID;
}

static inline double number_value(Oid type, Datum number)
{
    switch (type) {
    case INT2OID:
        return DatumGetInt16(number);
    case INT4OID:
        return DatumGetInt32(number);
    case INT8OID:
        return (double)DatumGetInt64(number);
    case FLOAT4OID:
        return DatumGetFloat4(number);
    case FLOAT8OID:
        return DatumGetFloat8(number);
    case NUMERICOID:
        return numeric_value(number);
    default:
        Assert(type == UNKNOWNOID);
        return DatumGetFloat8(DirectFunctionCall1(float8in, number));
    }
}

#endif
