/*
 * xxh.h: xxHash, as inline functions, in a version whose hashes are the same in all later ones.
 */
#ifndef RINGKM_XXH_H
#define RINGKM_XXH_H

#if __has_include(<xxhash.h>)
#define XXH_INLINE_ALL
#ifdef __clang_analyzer__
/* Only xxHash's assertions tell the analyzer that a null input has no length. */
#define XXH_DEBUGLEVEL 1
#endif
#include <xxhash.h>
#if XXH_VERSION_NUMBER < 800
#error "ringkm needs xxHash 0.8 or later: earlier versions hash differently, and give other models"
#endif
#else
#error "ringkm needs xxhash.h: install libxxhash-dev (Debian, Ubuntu) or xxhash-devel"
#endif

#endif
