/*
 * immintrin.h: stands in for the compiler's, so that any CPU can test the AVX-512 kernels.
 */
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>

/* Older versions of SIMDe lack these names. */
#ifndef _mm512_dpbusd_epi32
#define _mm512_dpbusd_epi32 simde_mm512_dpbusd_epi32
#endif
#ifndef _mm512_dpwssd_epi32
#define _mm512_dpwssd_epi32 simde_mm512_dpwssd_epi32
#endif
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
