EXTENSION = ringkm
MODULE_big = ringkm
DATA = ringkm--1.0.sql

CORE_OBJS = $(patsubst %.c,%.o,$(wildcard src/core/*.c src/core/*/*.c src/kernels/*.c))
OBJS = $(CORE_OBJS) $(patsubst %.c,%.o,$(wildcard src/pg/*.c))

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=ringkm

include flags.mk
PG_CPPFLAGS = -Isrc
SHLIB_LINK = -pthread -lm
EXTRA_CLEAN = build/pg*

# PGXS would compile bitcode for the JIT without these flags.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

override CFLAGS += $(RINGKM_CFLAGS)
$(CORE_OBJS): override CFLAGS += -fvisibility=hidden
$(OBJS): $(wildcard src/kernels/*.h) flags.mk | have-xxhash
$(filter src/kernels/%,$(OBJS)): src/core/host.h src/core/vector.h
$(filter-out src/kernels/%,$(OBJS)): $(wildcard src/core/*.h src/core/*/*.h)
$(filter src/pg/%,$(OBJS)): $(wildcard src/pg/*.h)

.PHONY: have-xxhash
have-xxhash:
	@$(CC) $(CPPFLAGS) -E -include xxhash.h -x c /dev/null >/dev/null 2>&1 || { \
		echo "ringkm needs xxhash.h: install libxxhash-dev (Debian, Ubuntu) or xxhash-devel" >&2; \
		exit 1; }
