/*
 * extent.h: memory that moves to the temporary file when the statement runs short.
 *
 * It moves only inside an allocation, so never during a pass, and it never comes back.
 */
#ifndef RINGKM_EXTENT_H
#define RINGKM_EXTENT_H

#include "core/base/arena.h"

/* With its bookkeeping, an extent of this size fills one huge page. */
#define RK_LARGE_EXTENT (RK_HUGE_PAGE - RK_ALIGNMENT)

/* In the order in which they go to the file. */
typedef enum RkExtentKind {
    RK_EXTENT_ROWS,    /* read by few rows in most passes */
    RK_EXTENT_COLUMN,  /* read in every pass */
    RK_EXTENT_FILLING, /* rows are still being added; moving these makes small blocks */
} RkExtentKind;

typedef struct RkExtent {
    char *memory;   /* NULL once it is in the file */
    int64_t offset; /* there */
    size_t used;    /* the bytes that matter */
    RkExtentKind kind;
    struct RkExtent *next; /* of its arena */
} RkExtent;

/* Of kind RK_EXTENT_FILLING, and in memory until the next allocation; used starts at 0. */
RkExtent *rk_extent_for_rows(RkArena *arena, size_t bytes);
void rk_extent_filled(RkHost *host, RkExtent *extent);

/* May start in the file. Its contents are undefined. */
RkExtent *rk_extent_for_column(RkArena *arena, size_t bytes);

/* For an extent in the file, from any thread. They return 0 or an errno. */
int rk_extent_read(const RkHost *host, const RkExtent *extent, size_t at, void *to, size_t bytes);
int rk_extent_write(const RkHost *host, const RkExtent *extent, size_t at, const void *from,
                    size_t bytes);

/* For arena.c: file space for an extent's used bytes. */
void rk_extent_claim_file(RkHost *host, RkExtent *extent);
void rk_extent_release_file(RkHost *host, const RkExtent *extent);

[[noreturn]] void rk_fail_file(RkHost *host, int error);

#endif
