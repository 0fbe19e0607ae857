/*
 * cpus.c: how many CPUs this process may use.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/host.h"

#ifdef __linux__
static bool read_line(const char *path, const char *prefix, char *line, int size)
{
    FILE *file = fopen(path, "re");
    bool found = false;

    if (!file)
        return false;
    while (!found && fgets(line, size, file))
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    (void)fclose(file);
    line[found ? strcspn(line, "\n") : 0] = '\0';
    return found;
}

/* A container sees all of its machine's CPUs, but any group above it may ration their time. */
static long apply_quotas(long cpus)
{
    char group[512], path[600], line[64];

    if (!read_line("/proc/self/cgroup", "0::", group, sizeof group))
        return cpus;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group + strlen("0::"));
        if (!read_line(path, "", line, sizeof line))
            continue;

        char *rest;
        long quota = strtol(line, &rest, 10), period = strtol(rest, NULL, 10);

        if (quota > 0 && period > 0 && (quota + period - 1) / period < cpus)
            cpus = (quota + period - 1) / period;
    }
    return cpus;
}
#endif

int rk_usable_cpus(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);

#ifdef __linux__
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cpus = CPU_COUNT(&allowed);
    cpus = apply_quotas(cpus);
#endif
    return cpus < 1 ? 1 : cpus > RK_MAX_THREADS ? RK_MAX_THREADS : (int)cpus;
}
