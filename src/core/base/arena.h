/*
 * arena.h: memory that is counted against the host's limit and released together.
 *
 * The core frees nothing when a host call leaves by longjmp. The host destroys the top arena,
 * which also stops the threads and gives back the file space of everything made in it.
 */
#ifndef RINGKM_ARENA_H
#define RINGKM_ARENA_H

#include "core/base/host.h"

typedef struct RkArena RkArena;

/* owner is passed on to the host's allocate. A child has none. */
RkArena *rk_arena_create(RkHost *host, void *owner);
RkArena *rk_arena_child(RkArena *parent);

/* Never fails, and never calls a host callback that can. */
void rk_arena_destroy(RkArena *arena);

/* Runs cleanup before the memory that the arena holds at this moment is released. */
void rk_arena_defer(RkArena *arena, void (*cleanup)(void *), void *argument);

RkHost *rk_arena_host(const RkArena *arena);

/* Aligned to RK_ALIGNMENT. May move rows to the file to make room, so never call it in a pass. */
void *rk_alloc(RkArena *arena, size_t bytes);
void *rk_alloc_zero(RkArena *arena, size_t bytes);
void rk_free(void *memory);

/*
 * For moving data: the caller frees so many bytes of other memory as it fills this from the start.
 * Pages that are not yet touched take no room, so only the difference must fit the limit.
 */
void *rk_alloc_replacing(RkArena *arena, size_t bytes, size_t freed);

#define RK_NEW(arena, type, count) ((type *)rk_alloc(arena, sizeof(type) * (size_t)(count)))
#define RK_NEW_ZERO(arena, type, count)                                                            \
    ((type *)rk_alloc_zero(arena, sizeof(type) * (size_t)(count)))

/* memcpy for any size: it polls. Not for use in a pass. */
void rk_copy(RkHost *host, void *to, const void *from, size_t bytes);

/* Doubles an array, which may be NULL with a capacity of 0, and keeps its contents. */
void *rk_grow(RkArena *arena, void *array, size_t item_bytes, int *capacity);
#define RK_GROW(arena, array, capacity)                                                            \
    ((array) = rk_grow(arena, array, sizeof *(array), &(capacity)))

/* How much more rk_alloc could give, were everything else moved to the file. */
size_t rk_working_room(const RkHost *host);

/* For memory that only saves time: whether this share of the limit is still to be had. */
bool rk_can_spare(const RkHost *host, double share);

/* Notes a limit that is enough for the work under this arena, for the error should it run out. */
void rk_arena_expect(RkArena *arena, size_t bytes);

/* Fails unless this much more would fit, were everything else moved to the file. */
void rk_arena_require(const RkArena *arena, size_t bytes);

/* Spills until this much more fits the limit, or fails. */
void rk_make_room(RkHost *host, size_t bytes);

void rk_poll(RkHost *host);
[[noreturn]] void rk_fail(RkHost *host, RkFailure failure, const char *hint, const char *format,
                          ...) __attribute__((format(printf, 4, 5)));

#endif
