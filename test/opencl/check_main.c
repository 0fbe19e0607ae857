/*
 * check_main.c: ringkm-check, which checks and times the core on OpenCL devices.
 */
#include <regex.h>
#include <unistd.h>

#include "check.h"

#define USAGE                                                                                      \
    "usage: ringkm-check HELPER list\n"                                                            \
    "       ringkm-check HELPER check [DEVICE [PATTERN [SEED]]]\n"                                 \
    "       ringkm-check HELPER kernel portable|dot|tensor\n"                                      \
    "       ringkm-check HELPER time ROWS.npy START.npy ROWS DIMS K ITERATIONS THREADS "           \
    "DEVICE...\n"

char check_context[256];
uint64_t test_seed;
RkDevices devices;
RkTrouble last_trouble;
int troubles;
jmp_buf *trouble_escape;

void check_failed(const char *file, int line, const char *condition)
{
    printf("%s:%d: failed: %s (%s)\n", file, line, condition, check_context);
    (void)fflush(stdout);
    _exit(1);
}

static void report(RkDevices *, const RkTrouble *trouble, bool survivable)
{
    last_trouble = *trouble;
    troubles++;
    if (survivable)
        return;
    if (trouble_escape)
        longjmp(*trouble_escape, 1);
    printf("%s (%s)\n", trouble->detail, check_context);
    exit(1);
}

static int list(void)
{
    TestHost test = test_host(1, AMPLE_MEMORY);

    rk_devices_list(&devices, &test.host);
    for (int i = 0; i < devices.count; i++) {
        const RkDeviceInfo *info = &devices.all[i].info;

        devices.choice = (RkDeviceChoice){RK_MODE_OPENCL, 1U << i};
        rk_devices_engage(&devices, &test.host, 0);
        printf("%d: %s (%s), %u units, %zu MB, %s kernel\n", i, info->name, info->platform,
               info->compute_units, (size_t)(info->memory >> 20),
               rk_kernel_name(devices.all[i].kernel));
    }
    return devices.count == 0;
}

/* Plain opencl stands for every device here, of whatever type. */
static int run_checks(const char *choice, const char *pattern)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {{"replies are read within range", check_readers},
                  {"choices of devices are read as typed", check_choices},
                  {"random fits equal the CPU's", check_random_fits},
                  {"near ties at every scale", check_near_ties},
                  {"many centers, some very close", check_many_centers},
                  {"the longest rows", check_long_rows},
                  {"spectra", check_spectra},
                  {"rows stay on the devices, in even shares", check_residence},
                  {"rows that do not fit go through in tiles", check_tiles},
                  {"tables make room for a search that needs it", check_making_room},
                  {"rows that drop out are dealt no more", check_dealing},
                  {"auto gives up on devices that decline most rows", check_auto_gives_up},
                  {"bad helpers cost an error, or under auto nothing", check_bad_helpers},
                  {"cancels leave nothing behind", check_cancels}};
    TestHost test = test_host(1, AMPLE_MEMORY);
    RkDeviceChoice chosen;
    regex_t wanted;

    CHECK(regcomp(&wanted, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    CHECK(rk_parse_device_choice(choice, &chosen) && chosen.mode == RK_MODE_OPENCL);
    rk_devices_list(&devices, &test.host);
    chosen.numbers = chosen.numbers ? chosen.numbers : (1U << devices.count) - 1;
    for (int i = 0; i < COUNT(checks); i++) {
        const double start = rk_seconds();

        if (regexec(&wanted, checks[i].name, 0, NULL, 0) != 0)
            continue;
        devices.choice = chosen;
        devices.memory_limit = 0;
        check_context[0] = '\0';
        take_traffic(-1);
        checks[i].run();
        printf("ok: %s (%.1f s)\n", checks[i].name, rk_seconds() - start);
        (void)fflush(stdout);
    }
    regfree(&wanted);
    return 0;
}

static int check_kernel(const char *kind)
{
    devices.choice = (RkDeviceChoice){RK_MODE_OPENCL, 1};
    check_small_fit();
    CHECK(strcmp(rk_kernel_name(devices.all[0].kernel), kind) == 0);
    printf("ok: the %s kernel\n", kind);
    return 0;
}

static int run(const char *command, int count, char **arguments)
{
    if (strcmp(command, "list") == 0)
        return list();
    if (strcmp(command, "kernel") == 0 && count == 1)
        return check_kernel(arguments[0]);
    if (strcmp(command, "time") == 0 && count >= 8)
        return time_fits(count, arguments);
    if (strcmp(command, "check") == 0) {
        test_seed = count > 2 ? strtoull(arguments[2], NULL, 10) : 0;
        return run_checks(count > 0 ? arguments[0] : "opencl", count > 1 ? arguments[1] : "");
    }
    (void)fputs(USAGE, stderr);
    return 2;
}

int main(int argc, char **argv)
{
    static char program[4096], cache[sizeof program + 8];

    if (argc == 2 && strncmp(argv[1], MOCK_PREFIX, strlen(MOCK_PREFIX)) == 0)
        act_as_helper(argv[1] + strlen(MOCK_PREFIX));
    if (argc < 3 || !realpath(argv[1], program)) {
        (void)fputs(USAGE, stderr);
        return 2;
    }
    (void)snprintf(cache, sizeof cache, "%s.cache", program);
    devices =
        (RkDevices){.program = program, .cache = cache, .timeout_ms = 300000, .report = report};

    const int status = run(argv[2], argc - 3, argv + 3);

    rk_devices_stop(&devices);
    return status;
}
