/*
 * markup.c: escaping users' text, and printing numbers for people.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "view/markup.h"

#define DIGIT_EMS 0.56
#define ELLIPSIS 0x2026
#define REPLACEMENT 0xFFFD
#define FIRST_WIDE_CHARACTER 0x1100

/* XML forbids most of these even as references, and HTML reads 0x80 to 0x9F as other letters. */
static pg_wchar printable(pg_wchar code)
{
    if (code == '\t' || code == '\n' || code == '\r')
        return ' ';
    if (code < ' ' || (code >= 0x7F && code <= 0x9F) || code == 0xFFFE || code == 0xFFFF)
        return REPLACEMENT;
    return code;
}

static void append_character(StringInfo markup, pg_wchar code)
{
    if (code < 0x7F && strchr("<>&\"'\\", (int)code) == NULL)
        appendStringInfoChar(markup, (char)code);
    else
        appendStringInfo(markup, "&#%u;", code);
}

Label label_of_text(const char *text, int most)
{
    /* SQL_ASCII has no conversion. Its text is taken as UTF-8, and other bytes are replaced. */
    const char *next = GetDatabaseEncoding() == PG_SQL_ASCII
                           ? text
                           : pg_server_to_any(text, (int)strlen(text), PG_UTF8);
    StringInfoData markup;
    double ems = 0;

    initStringInfo(&markup);
    for (int written = 0; *next != 0 && written < most; written++) {
        int bytes =
            pg_encoding_verifymbchar(PG_UTF8, next, (int)strnlen(next, MAX_MULTIBYTE_CHAR_LEN));
        pg_wchar code =
            bytes > 0 ? printable(utf8_to_unicode((const unsigned char *)next)) : REPLACEMENT;

        CHECK_FOR_INTERRUPTS();
        next += Max(bytes, 1);
        append_character(&markup, written + 1 == most && *next != 0 ? ELLIPSIS : code);
        ems += code >= FIRST_WIDE_CHARACTER ? 1 : code >= 'A' && code <= 'Z' ? 0.72 : DIGIT_EMS;
    }
    return (Label){markup.data, ems};
}

Label label_of_number(double value, int digits)
{
    char *magnitude = psprintf("%.*g", digits, value == 0 ? 0 : value < 0 ? -value : value);

    return (Label){value < 0 ? psprintf("&#8722;%s", magnitude) : magnitude,
                   DIGIT_EMS * (double)(strlen(magnitude) + (value < 0))};
}

Label label_of_count(int64 count)
{
    if (count < 1000)
        return label_of_number((double)count, 3);

    Label thousands = label_of_count(count / 1000);

    return (Label){psprintf("%s,%03d", thousands.markup, (int)(count % 1000)),
                   thousands.ems + 3.5 * DIGIT_EMS};
}

const char *counted(int64 count, const char *noun)
{
    return psprintf("%s %s%s", label_of_count(count).markup, noun, count == 1 ? "" : "s");
}
