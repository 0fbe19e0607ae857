/*
 * main.c: runs the tests, each in a process of its own.
 *
 * Usage: tests check [pattern for the tests' names [seed]], or tests time.
 */
#include <regex.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

char check_context[256];
uint64_t test_seed;

void check_failed(const char *file, int line, const char *condition)
{
    printf("%s:%d: failed: %s (%s)\n", file, line, condition, check_context);
    (void)fflush(stdout);
    _exit(1);
}

static bool passes(void (*test)(void))
{
    int status;

    (void)fflush(stdout);
    if (fork() == 0) {
        test();
        exit(0);
    }
    return wait(&status) > 0 && status == 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"the ring follows Rudolph's Table 1", test_ring},
                 {"sums are exact", test_exact_sums},
                 {"tallies agree with plain sums, by the ring or shared", test_tally},
                 {"records lose nothing, for screens and judge", test_records},
                 {"the judge and plain sums are alike everywhere", test_doubles},
                 {"the logarithm is accurate, and keeps its bits", test_logarithm},
                 {"the heap keeps the highest", test_top},
                 {"runs take each row once, in order", test_order},
                 {"cluster statistics agree with a plain count", test_statistics},
                 {"rows arrive in chunks as they were sent", test_chunks},
                 {"merging takes the cheapest pair", test_merging},
                 {"screens keep their bounds", test_screen_bounds},
                 {"screens iterate as the oracle does", test_screen_labels},
                 {"screens, bounds and indexes prune", test_pruning},
                 {"screens find the n nearest", test_several_nearest},
                 {"refine agrees with a plain Lloyd", test_plain_lloyd},
                 {"fits repeat", test_repeatable},
                 {"every way of labelling agrees", test_one_label},
                 {"threshold clustering agrees with a plain one", test_threshold_plain},
                 {"threshold fits of spectra repeat, and extend", test_threshold_repeatable},
                 {"tiny values, wide sums and lone rows", test_awkward_fits},
                 {"a fit that cannot fit its memory fails early", test_budget},
                 {"a peek changes no fit, and a finish leaves a valid one", test_observer},
                 {"faults leave nothing behind", test_faults}};
    int passed = 0, failed = 0;
    regex_t only;

    if (argc > 1 && strcmp(argv[1], "time") == 0) {
        time_screens();
        return 0;
    }
    CHECK(regcomp(&only, argc > 2 ? argv[2] : "", REG_EXTENDED | REG_NOSUB) == 0);
    test_seed = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
    for (int i = 0; i < COUNT(tests); i++) {
        if (regexec(&only, tests[i].name, 0, NULL, 0) != 0)
            continue;

        bool ok = passes(tests[i].run);

        printf("%s: %s\n", ok ? "ok" : "FAILED", tests[i].name);
        passed += ok;
        failed += !ok;
    }
    regfree(&only);
    printf("%d passed, %d failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
