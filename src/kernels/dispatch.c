/*
 * dispatch.c: which tables of kernels this CPU can run.
 */
#include "kernels/kernels.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

extern const RkKernels rk_portable, rk_avx2, rk_avx512, rk_avx512_vnni, rk_neon, rk_neon_dot;

int rk_kernel_tables(RkSimd cap, const RkKernels *tables[RK_MAX_TABLES])
{
    int count = 0;

    tables[count++] = &rk_portable;
#if defined(__x86_64__)
    if (cap == RK_SIMD_PORTABLE || cap == RK_SIMD_NEON || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return count;
    tables[count++] = &rk_avx2;
    if (cap == RK_SIMD_AVX2 || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return count;
    tables[count++] = &rk_avx512;
    if (__builtin_cpu_supports("avx512vnni"))
        tables[count++] = &rk_avx512_vnni;
#elif defined(__aarch64__)
    if (cap != RK_SIMD_AUTO && cap != RK_SIMD_NEON)
        return count;
    tables[count++] = &rk_neon;
#if defined(__linux__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        tables[count++] = &rk_neon_dot;
#endif
#else
    (void)cap;
#endif
    return count;
}

const RkKernels *rk_kernels(RkSimd cap)
{
    const RkKernels *tables[RK_MAX_TABLES];

    return tables[rk_kernel_tables(cap, tables) - 1];
}
