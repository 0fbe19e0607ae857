/*
 * placeholders.h: values that ringkm's settings were given before the library was loaded.
 */
#ifndef RINGKM_PG_PLACEHOLDERS_H
#define RINGKM_PG_PLACEHOLDERS_H

#include "utils/guc.h"

#pragma GCC visibility push(hidden)

/*
 * For every setting. Without it, a library that is loaded in a parallel operation would get none of
 * their values. The earlier releases of 15 and 16 lack the flag.
 */
#ifdef GUC_ALLOW_IN_PARALLEL
#define SETTING_FLAGS GUC_ALLOW_IN_PARALLEL
#else
#define SETTING_FLAGS 0
#endif

/*
 * Call it before defining the settings. If that could lose a value that the administrator gave, it
 * raises an error during a parallel operation, and otherwise leaves that to the next function.
 */
void placeholders_check(void);

/* For all work that a cap bounds: raises an error if the administrator's value may be lost. */
void placeholders_require_caps(void);

#pragma GCC visibility pop

#endif
