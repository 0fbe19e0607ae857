/*
 * machine.c: the CPUs and the memory that this process may use.
 *
 * A container sees all of its machine's, but its control group or any group above may ration them.
 * Under cgroup v1 each controller has a tree of groups, and under v2 all have the same. A machine
 * may use both.
 */
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/host.h"

#define USUAL_MOUNT_POINT "/sys/fs/cgroup"

/* The limit that one group's own files give. */
typedef double LimitReader(const char *directory);

typedef struct Group {
    const char *controller; /* NULL under v2 */
    const char *path;       /* from the root of its tree */
    LimitReader *read_limit;
} Group;

/* Number 0 or 1 after the key that starts a line. INFINITY for "max", -1 or none. */
static double read_number(const char *directory, const char *name, const char *key, int field)
{
    char path[PATH_MAX + 32], line[128];
    double numbers[2] = {};

    (void)snprintf(path, sizeof path, "%s/%s", directory, name);

    FILE *file = fopen(path, "re");

    if (!file)
        return INFINITY;
    while (fgets(line, sizeof line, file)) {
        char *rest = line + strlen(key);

        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        numbers[0] = strtod(rest, &rest);
        numbers[1] = strtod(rest, NULL);
        break;
    }
    (void)fclose(file);
    return numbers[field] > 0 ? numbers[field] : INFINITY;
}

static double cpus_of_quota(double quota, double period)
{
    return isfinite(period) ? ceil(quota / period) : INFINITY;
}

static double read_cpus(const char *directory)
{
    return fmin(cpus_of_quota(read_number(directory, "cpu.max", "", 0),
                              read_number(directory, "cpu.max", "", 1)),
                cpus_of_quota(read_number(directory, "cpu.cfs_quota_us", "", 0),
                              read_number(directory, "cpu.cfs_period_us", "", 0)));
}

/* Past memory.high, v2 throttles. v1's memory.stat also tells of groups above a container's view.
 */
static double read_memory(const char *directory)
{
    return fmin(fmin(read_number(directory, "memory.max", "", 0),
                     read_number(directory, "memory.high", "", 0)),
                fmin(read_number(directory, "memory.limit_in_bytes", "", 0),
                     read_number(directory, "memory.stat", "hierarchical_memory_limit ", 0)));
}

/* The least limit from the group up to the mount point, at which the group named root appears. */
static double limit_in_mount(const Group *group, const char *point, const char *root)
{
    const size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    const bool is_below = strncmp(group->path, root, length) == 0 && group->path[length] == '/' &&
                          strncmp(group->path + length, "/../", 4) != 0;
    char directory[PATH_MAX];
    double least = INFINITY;

    (void)snprintf(directory, sizeof directory, "%s%s", point,
                   is_below ? group->path + length : "");
    for (char *end = directory + strlen(directory); end && end >= directory + strlen(point);
         end = strrchr(directory, '/')) {
        *end = '\0';
        least = fmin(least, group->read_limit(directory));
    }
    return least;
}

/* Whether a list with commas has the item. */
static bool has_item(const char *list, const char *item)
{
    for (size_t length; *list != '\0'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
    }
    return false;
}

/* mountinfo writes spaces and backslashes in octal, as \040. */
static char *unescape(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')) && strlen(at) >= 4; at++) {
        *at = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
    return text;
}

/* A line of mountinfo is: id, parent, device, root, point, ..., "-", type, source, options. */
static double limit_in_mount_line(const Group *group, char *line)
{
    char *fields[32];
    int count = 0;

    while (line && count < (int)(sizeof fields / sizeof *fields))
        fields[count++] = strsep(&line, " \n");
    for (int i = 5; i + 3 < count; i++) {
        if (strcmp(fields[i], "-") == 0 &&
            strcmp(fields[i + 1], group->controller ? "cgroup" : "cgroup2") == 0 &&
            (!group->controller || has_item(fields[i + 3], group->controller)))
            return limit_in_mount(group, unescape(fields[4]), unescape(fields[3]));
    }
    return INFINITY;
}

static double least_in_lines(const char *path, double (*limit_in)(const Group *, char *),
                             const Group *group)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    double least = INFINITY;

    if (!file)
        return least;
    while (getline(&line, &capacity, file) > 0)
        least = fmin(least, limit_in(group, line));
    free(line);
    (void)fclose(file);
    return least;
}

/* A line of /proc/self/cgroup is id:controllers:path, with no controllers under v2. */
static double limit_in_group_line(const Group *wanted, char *line)
{
    (void)strsep(&line, ":");

    const char *controllers = strsep(&line, ":");

    if (!line || (*controllers != '\0' && !has_item(controllers, wanted->controller)))
        return INFINITY;

    const Group group = {*controllers != '\0' ? wanted->controller : NULL, strsep(&line, "\n"),
                         wanted->read_limit};
    char usual[64];

    /* Some sandboxes leave the tree out of mountinfo. */
    (void)snprintf(usual, sizeof usual, USUAL_MOUNT_POINT "/%s",
                   group.controller ? group.controller : ".");
    return fmin(limit_in_mount(&group, usual, "/"),
                least_in_lines("/proc/self/mountinfo", limit_in_mount_line, &group));
}

static double group_limit(const char *controller, LimitReader *read_limit)
{
    return least_in_lines("/proc/self/cgroup", limit_in_group_line,
                          &(Group){.controller = controller, .read_limit = read_limit});
}

int rk_usable_cpus(void)
{
    double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);

#ifdef __linux__
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cpus = CPU_COUNT(&allowed);
#endif
    return (int)fmax(fmin(fmin(cpus, group_limit("cpu", read_cpus)), RK_MAX_THREADS), 1);
}

double rk_usable_memory(void)
{
    const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);

    return fmin(installed > 0 ? installed : INFINITY, group_limit("memory", read_memory));
}
