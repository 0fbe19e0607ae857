/*
 * mock_cgroups.c: preloaded into a server, it shows a machine of 64 CPUs and 64 GB, whose control
 * groups are the files under $MOCK_ROOT.
 */
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
FILE *fopen(const char *path, const char *mode)
{
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    char mock[PATH_MAX];

    if (!strstr(path, "cgroup") && strcmp(path, "/proc/self/mountinfo") != 0)
        return real(path, mode);
    (void)snprintf(mock, sizeof mock, "%s%s", getenv("MOCK_ROOT"), path);
    return real(mock, mode);
}

int sched_getaffinity(pid_t, size_t bytes, cpu_set_t *cpus)
{
    CPU_ZERO_S(bytes, cpus);
    for (int i = 0; i < 64; i++)
        CPU_SET_S(i, bytes, cpus);
    return 0;
}

long sysconf(int name)
{
    long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");

    return name == _SC_PHYS_PAGES ? (64L << 30) / real(_SC_PAGESIZE) : real(name);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
