/*
 * module.c: loading the library, and its settings.
 */
#include "postgres.h"

#include <limits.h>
#include <math.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "pg/apply/planner.h"
#include "pg/device.h"
#include "pg/executor.h"
#include "pg/fit/load_node.h"
#include "pg/host.h"
#include "pg/parallel.h"
#include "pg/placeholders.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
void _PG_init(void);
#endif

static const struct config_enum_entry simd_names[] = {
    {"auto", RK_SIMD_AUTO, false}, {"portable", RK_SIMD_PORTABLE, false},
    {"avx2", RK_SIMD_AVX2, false}, {"avx512", RK_SIMD_AVX512, false},
    {"neon", RK_SIMD_NEON, false}, {NULL, 0, false}};

static int max_threads;
static int memory_limit_kb;
static int simd;

/* The host follows each change at once, since a fit can outlive the settings it began under. */

static void assign_max_threads(int threads, void *extra)
{
    host_set_max_threads(threads);
}

static void assign_memory_limit(int kilobytes, void *extra)
{
    host_set_memory_limit((size_t)kilobytes * 1024);
}

static void assign_simd(int value, void *extra)
{
    fit_host.simd = (RkSimd)value;
}

/*
 * Fits and prepared models may each take the limit, so a quarter of what shared_buffers leaves
 * keeps half of that for the rest of the server. Buffers that could never fill count as 3/4.
 */
static int default_memory_limit_mb(void)
{
    double usable = rk_usable_memory();
    double left = fmax(usable - (double)NBuffers * BLCKSZ, usable / 4);

    return (int)fmax(fmin(left / 4 / (1024 * 1024), 1024), 1);
}

void _PG_init(void)
{
    /* An error must come before any definition, so that the next try gets it again. */
    placeholders_check();

    DefineCustomIntVariable("ringkm.threads", "Sets the number of threads in a fit.",
                            "0 chooses by the size of the job.", &fit_host.threads, 0, 0,
                            RK_MAX_THREADS, PGC_USERSET, SETTING_FLAGS, NULL, NULL, NULL);

    int cpus = rk_usable_cpus();
    DefineCustomIntVariable("ringkm.max_threads", "Sets the most threads that a fit may use.",
                            "The default is the number of CPUs that the server may use.",
                            &max_threads, Min(cpus, RK_MAX_THREADS), 1, RK_MAX_THREADS, PGC_SUSET,
                            SETTING_FLAGS, NULL, assign_max_threads, NULL);

    DefineCustomIntVariable("ringkm.memory_limit", "Sets the memory for all of a statement's fits.",
                            "Rows beyond it go to a temporary file.", &memory_limit_kb,
                            default_memory_limit_mb() * 1024, 64, MAX_KILOBYTES, PGC_SUSET,
                            SETTING_FLAGS | GUC_UNIT_KB, NULL, assign_memory_limit, NULL);

    DefineCustomEnumVariable("ringkm.simd", "Sets the widest instruction set to use.",
                             "Every choice gives the same results.", &simd, RK_SIMD_AUTO,
                             simd_names, PGC_USERSET, SETTING_FLAGS, NULL, assign_simd, NULL);

    device_define_settings();
    parallel_define_setting();
    MarkGUCPrefixReserved("ringkm");
    executor_install_hook();
    planner_install_hook();
    load_node_register();
}
