/*
 * test_logarithm.c: log(1 + x) against long double, and its bits, on which stored indexes depend.
 */
#include <float.h>

#include "support.h"

#define VALUES (1 << 20)
/* Of the results for all those values, as they must be on every machine and in every version. */
#define KNOWN_HASH 0xa7163270e9104097U

/* From hashes and exact operations alone, so that the values are the same everywhere. */
static double awkward_value(RkRandom *random, int number)
{
    const double fraction = 1 + rk_random_fraction(random);
    const double small = ldexp(fraction - 1.5, -random_below(random, 60));

    switch (number % 8) {
    case 0:
        return ldexp(fraction, random_below(random, 1406) - 1075);
    case 1:
        return -ldexp(fraction, -1 - random_below(random, 1075));
    case 2:
        return -1 + ldexp(fraction, -1 - random_below(random, 53));
    case 3: /* where the exponent of 1 + x changes */
        return ldexp(M_SQRT2 + small, random_below(random, 4) - 2) - 1;
    case 4:
        return ldexp(fraction, random_below(random, 64));
    case 5:
        return number >> 3;
    case 6:
        return small;
    default:
        return 2 * fraction - 2.75;
    }
}

void test_logarithm(void)
{
    const RkKernels *tables[MOST_TABLES];
    const int table_count = all_tables(tables, true);
    double *values = malloc(2 * sizeof(double) * VALUES), *logs = values + VALUES;
    RkRandom random = {0, 0};

    for (int i = 0; i < VALUES; i++)
        values[i] = awkward_value(&random, i);
    for (int t = 0; t < table_count; t++) {
        uint64_t hash = 0, bits;

        memcpy(logs, values, sizeof(double) * VALUES);
        tables[t]->log_one_plus(logs, VALUES);
        for (int i = 0; i < VALUES; i++) {
            memcpy(&bits, &logs[i], sizeof bits);
            hash = rk_hash_pair(hash, bits);
        }
        for (int i = 0; t == 0 && i < VALUES; i++) {
            const long double exact = log1pl(values[i]);
            const double unit = fmax(ldexp(DBL_EPSILON, exact ? ilogbl(exact) : 0), DBL_TRUE_MIN);

            CHECK(values[i] == 0 ? logs[i] == 0 : fabsl(logs[i] - exact) < unit);
        }
        (void)snprintf(check_context, sizeof check_context, "%s, %#llx", tables[t]->name,
                       (unsigned long long)hash);
        CHECK(hash == KNOWN_HASH);
    }
    free(values);
}
