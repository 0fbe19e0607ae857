/*
 * target.h: compiles part of a file for an instruction set that the build's flags do not name.
 *
 * System headers come first, so that none of their functions takes on the target.
 */
#ifndef RINGKM_TARGET_H
#define RINGKM_TARGET_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

/* GCC would otherwise load a vector again for each instruction that uses it. */
#if defined(__clang__) || defined(RINGKM_EMULATED_INTRINSICS) || !defined(WIDE_X86)
#define IN_REGISTER(value)
#else
#define IN_REGISTER(value) __asm__("" : "+v"(value))
#endif

#define PRAGMA(text) _Pragma(#text)

#if defined(RINGKM_EMULATED_INTRINSICS)
#define BEGIN_TARGET(features)
#define END_TARGET
#elif defined(__clang__)
#define BEGIN_TARGET(features)                                                                     \
    PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC push_options) PRAGMA(GCC target(features))
#define END_TARGET PRAGMA(GCC pop_options)
#endif

#endif
