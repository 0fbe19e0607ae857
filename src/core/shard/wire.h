/*
 * wire.h: the bytes that travel between shards, in the machine's own byte order.
 *
 * Users can type them, so whoever reads must check all that it relies on.
 */
#ifndef RINGKM_WIRE_H
#define RINGKM_WIRE_H

#include <stddef.h>
#include <string.h>

/* With no data it only measures. */
typedef struct RkWriter {
    char *data;
    size_t size;
} RkWriter;

static inline void rk_put(RkWriter *writer, const void *from, size_t bytes)
{
    if (writer->data && bytes > 0)
        memcpy(writer->data + writer->size, from, bytes);
    writer->size += bytes;
}

#define RK_PUT(writer, value) rk_put(writer, &(value), sizeof(value))

typedef struct RkReader {
    const char *data;
    size_t left;
} RkReader;

/* The next bytes, in place and in any alignment, or NULL if there are too few. */
static inline const char *rk_skip(RkReader *reader, size_t bytes)
{
    if (bytes > reader->left)
        return NULL;
    reader->data += bytes;
    reader->left -= bytes;
    return reader->data - bytes;
}

static inline bool rk_get(RkReader *reader, void *to, size_t bytes)
{
    const char *from = rk_skip(reader, bytes);

    if (from)
        memcpy(to, from, bytes);
    return from != NULL;
}

#define RK_GET(reader, value) rk_get(reader, &(value), sizeof(value))

#endif
