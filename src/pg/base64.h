/*
 * base64.h: bytes as text, without the line breaks of encode().
 */
#ifndef RINGKM_PG_BASE64_H
#define RINGKM_PG_BASE64_H

#include "common/base64.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"

/* Groups of three bytes and four letters, between two looks for a cancel. */
#define BASE64_GROUPS ((size_t)1 << 20)

static inline void append_base64(StringInfo text, const char *data, size_t size)
{
    enlargeStringInfo(text, (int)((size + 2) / 3 * 4));
    for (size_t at = 0; at < size; at += 3 * BASE64_GROUPS) {
        CHECK_FOR_INTERRUPTS();
        text->len +=
            pg_b64_encode((const void *)(data + at), (int)Min(3 * BASE64_GROUPS, size - at),
                          text->data + text->len, text->maxlen - text->len);
    }
    text->data[text->len] = '\0';
}

/* False if the text is not base64. */
static inline bool append_from_base64(StringInfo bytes, const char *text)
{
    const size_t length = strlen(text);

    enlargeStringInfo(bytes, (int)(length / 4 * 3 + 3));
    for (size_t at = 0; at < length; at += 4 * BASE64_GROUPS) {
        int size = pg_b64_decode(text + at, (int)Min(4 * BASE64_GROUPS, length - at),
                                 (void *)(bytes->data + bytes->len), bytes->maxlen - bytes->len);

        CHECK_FOR_INTERRUPTS();
        if (size < 0)
            return false;
        bytes->len += size;
    }
    return true;
}

#endif
