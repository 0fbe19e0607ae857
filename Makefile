EXTENSION = ringkm
MODULE_big = ringkm
DATA = $(wildcard ringkm--*.sql)

CORE_OBJS = $(patsubst %.c,%.o,$(wildcard src/core/*.c src/core/*/*.c src/kernels/*.c))
OBJS = $(CORE_OBJS) $(patsubst %.c,%.o,$(wildcard src/pg/*.c src/pg/*/*.c src/view/*.c))

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=ringkm

include flags.mk
PG_CPPFLAGS = -Isrc
SHLIB_LINK = -pthread -lm
EXTRA_CLEAN = build/pg* $(OBJS:.o=.d)

# PGXS would compile bitcode for the JIT without these flags.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

override CFLAGS += $(RINGKM_CFLAGS)
$(CORE_OBJS): override CFLAGS += -fvisibility=hidden
# PostgreSQL's -fwrapv would have the loops widen their counters in every turn.
$(filter src/kernels/%,$(OBJS)): override CFLAGS += -fno-wrapv
$(OBJS): override CFLAGS += -MMD -MP
$(OBJS): flags.mk | have-xxhash
-include $(OBJS:.o=.d)

# The programs that come with the extension, and generated files.
-include $(wildcard src/*/*.mk)

DIST = ringkm-$(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' META.json)

.PHONY: dist
dist:
	git archive --prefix=$(DIST)/ --output=$(DIST).tar.gz HEAD

.PHONY: have-xxhash
have-xxhash:
	@$(CC) $(CPPFLAGS) -E -include xxhash.h -x c /dev/null >/dev/null 2>&1 || { \
		echo "ringkm needs xxhash.h: install libxxhash-dev (Debian, Ubuntu) or xxhash-devel" >&2; \
		exit 1; }
