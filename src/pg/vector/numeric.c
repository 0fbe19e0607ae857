/*
 * numeric.c: reads the common, short form of a numeric.
 *
 * That is a 16-bit header and digits in base 10,000. The layout is private to PostgreSQL's
 * numeric.c, but it is on disk, where pg_upgrade keeps it from changing.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "pg/vector/numeric.h"

#define FORM_MASK 0xC000
#define SHORT_FORM 0x8000
#define NEGATIVE 0x2000

/* The weight is the first digit's power of 10,000, in two's complement. */
#define WEIGHT_SIGN 0x0040
#define WEIGHT_MASK 0x003F

#define MOST_DIGITS 4

/* If the digits and the power of ten are both exact as doubles, one operation rounds correctly. */
static inline bool convert_short(const char *body, size_t size, double *value)
{
    static const double powers[] = {1, 1e4, 1e8, 1e12, 1e16, 1e20};
    int digit_count = (int)(size / sizeof(uint16)) - 1;
    uint64 whole = 0;
    uint16 header, digit;

    memcpy(&header, body, sizeof(header));
    if ((header & FORM_MASK) != SHORT_FORM || digit_count > MOST_DIGITS)
        return false;
    for (int i = 1; i <= digit_count; i++) {
        memcpy(&digit, body + sizeof(digit) * i, sizeof(digit));
        whole = whole * 10000 + digit;
    }

    int power = (header & WEIGHT_MASK) - (header & WEIGHT_SIGN) - (digit_count - 1);

    if (whole > (uint64)1 << 53 || abs(power) >= (int)lengthof(powers))
        return false;
    *value = power < 0 ? (double)whole / powers[-power] : (double)whole * powers[power];
    if (header & NEGATIVE)
        *value = -*value;
    return true;
}

double numeric_value(Datum number)
{
    struct varlena *packed = PG_DETOAST_DATUM_PACKED(number);
    double value;

    if (convert_short(VARDATA_ANY(packed), VARSIZE_ANY_EXHDR(packed), &value))
        return value;
    return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, PointerGetDatum(packed)));
}

void numeric_values(const char *elements, int count, double *values)
{
    for (int i = 0; i < count; i++) {
        if (!VARATT_IS_4B_U(elements) ||
            !convert_short(VARDATA(elements), VARSIZE(elements) - VARHDRSZ, &values[i]))
            values[i] = numeric_value(PointerGetDatum(elements));
        elements += INTALIGN(VARSIZE_ANY(elements));
    }
}
