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
