/*
 * requirements.h: what the build needs. make preprocesses this first, to name what is missing.
 */
#if defined(__clang__) ? __clang_major__ < 22 : __GNUC__ < 16
#error "ringkm is written in C23, and needs GCC 16 or Clang 22 or later: pass CC=/path/to/compiler"
#endif

#include "core/base/xxh.h"

#if __has_include("postgres.h")
#include "pg_config.h"
/* For InitMaterializedSRF. */
#if PG_VERSION_NUM < 150001
#error "ringkm needs PostgreSQL 15.1 or later"
#endif
#else
#error "ringkm needs postgres.h: install postgresql-server-dev-N (Debian, Ubuntu) or its equivalent"
#endif

#if !__has_include(<libpq-fe.h>)
#error "ringkm needs libpq-fe.h: install libpq-dev (Debian, Ubuntu) or libpq-devel"
#endif
