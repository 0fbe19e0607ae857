/*
 * json_compat.h: one way to call the JSON lexer in every supported version of PostgreSQL.
 */
#ifndef RINGKM_PG_JSON_COMPAT_H
#define RINGKM_PG_JSON_COMPAT_H

#include "utils/jsonfuncs.h"

#if PG_VERSION_NUM >= 170000
#define make_json_lexer(text, length, encoding)                                                    \
    makeJsonLexContextCstringLen(NULL, text, length, encoding, true)
#else
#define make_json_lexer(text, length, encoding)                                                    \
    makeJsonLexContextCstringLen(text, (int)(length), encoding, true)
#endif

#if PG_VERSION_NUM < 160000
#define json_errsave_error(error, lexer, escontext) json_ereport_error(error, lexer)
#endif

#endif
