EXTENSION = ringkm
MODULE_big = ringkm
DATA = $(wildcard ringkm--*.sql)

CORE_OBJS = $(patsubst %.c,%.o,$(wildcard src/core/*/*.c src/kernels/*.c))
OBJS = $(CORE_OBJS) $(patsubst %.c,%.o,$(wildcard src/pg/*.c src/pg/*/*.c src/view/*.c))

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=ringkm

include flags.mk
# A failed assert would restart the server. The core's own tests keep them on.
PG_CPPFLAGS = -Isrc -idirafter src/compat -DNDEBUG
SHLIB_LINK = -pthread -lm
EXTRA_CLEAN = build/pg* $(OBJS:.o=.d)

# PGXS would compile bitcode for the JIT without these flags.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error ringkm needs PostgreSQL's development files: install them, or pass PG_CONFIG=/path/to/pg_config)
endif

# A server from conda-forge names a compiler that it does not ship, and flags that only it takes.
ifeq ($(shell command -v $(firstword $(shell $(PG_CONFIG) --cc))),)
override CC := $(CC)
override CFLAGS := -g -Wall -fPIC -fno-strict-aliasing -fwrapv $(CFLAGS) $(COPT)
endif

include $(PGXS)

override CFLAGS += $(RINGKM_CFLAGS)
# The server's flags may be GCC's where CC is Clang, which also frowns on casts through pg_funcptr_t.
ifneq ($(findstring clang,$(shell $(CC) --version 2>/dev/null)),)
override CFLAGS += -Wno-unknown-warning-option -Wno-cast-function-type-strict
endif
$(CORE_OBJS): override CFLAGS += -fvisibility=hidden
# PostgreSQL's -fwrapv would have the loops widen their counters in every turn.
$(filter src/kernels/%,$(OBJS)): override CFLAGS += -fno-wrapv
$(OBJS): override CFLAGS += -MMD -MP
$(OBJS): flags.mk
-include $(OBJS:.o=.d)

# The programs that come with the extension.
-include $(wildcard src/*/*.mk)

DIST = ringkm-$(shell sed -n 's/^  "version": "\(.*\)",$$/\1/p' META.json)

.PHONY: dist
dist:
	git archive --prefix=$(DIST)/ --output=$(DIST).tar.gz HEAD

.PHONY: requirements
$(OBJS) build/ringkm-watch build/ringkm-opencl: | requirements
requirements:
	@command -v $(firstword $(CC)) >/dev/null || { \
		echo "ringkm needs a C compiler, and $(firstword $(CC)) is missing:" \
			"install GCC 16 or Clang 22, or pass CC=/path/to/compiler" >&2; \
		exit 1; }
	@$(CC) $(CPPFLAGS) -I$(includedir) -E src/requirements.h >/dev/null
