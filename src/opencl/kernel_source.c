/*
 * kernel_source.c: the kernels' source as one string. sources.make lists the same files for make.
 */
#include "opencl/engine.h"

const char kernel_source[] = {
#ifdef KERNEL_PRELUDE
#embed KERNEL_PRELUDE suffix(, )
#endif
#embed "../core/device/layout.h" suffix(, )
#embed "bounds.cl" suffix(, )
#embed "sweep.cl" suffix(, )
#embed "shortlist.cl" suffix(, )
    0};
