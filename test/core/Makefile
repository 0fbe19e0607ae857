# The core's own tests, which need no PostgreSQL.
#
#   make check [SANITIZE=address,undefined | SANITIZE=thread] [ONLY=pattern] [SEED=n]
#   make check-neon      the same under qemu-user, on a CPU with and without dot products
#   make time            checks and times each screen under each instruction set

TOP = ../..
include $(TOP)/flags.mk

comma = ,
BUILD = $(TOP)/build/core-$(notdir $(CC))$(subst $(comma),-,$(SANITIZE:%=-%))
FLAGS = $(RINGKM_CFLAGS) -g -Wall -Wextra -Werror -I$(TOP)/src -MMD -MP
ifdef SANITIZE
FLAGS += -O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all
endif

FOLDERS = $(TOP)/src/kernels/ $(wildcard $(TOP)/src/core/*/)
vpath %.c $(FOLDERS)
SOURCES = $(notdir $(wildcard *.c $(FOLDERS:%=%*.c)))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

# Sanitizers would take minutes to compile the emulation.
ifeq ($(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))$(SANITIZE),x86_64)
OBJECTS += $(BUILD)/emulated_avx512.o $(BUILD)/emulated_avx512_vnni.o
FLAGS += -DHAVE_EMULATED_TABLES
endif

.PHONY: check check-neon time program
check: program
	$(BUILD)/tests check "$(ONLY)" $(SEED)

time: program
	$(BUILD)/tests time

check-neon:
	$(MAKE) program CC=aarch64-linux-gnu-gcc LDFLAGS=-static
	for cpu in cortex-a53 max; do \
		qemu-aarch64 -cpu $$cpu $(TOP)/build/core-aarch64-linux-gnu-gcc/tests check 'screens|sums are|spectra|logarithm' || exit; \
	done

program: $(BUILD)/tests

$(BUILD)/tests: $(OBJECTS)
	$(CC) $(FLAGS) $(LDFLAGS) -o $@ $^ -lm

$(BUILD)/%.o: %.c
	@mkdir -p $(BUILD)
	$(CC) $(FLAGS) -idirafter /usr/include -c -o $@ $<

$(BUILD)/emulated_%.o: %.c
	$(CC) $(FLAGS) -O1 -w -Iemulated -DRINGKM_EMULATED_INTRINSICS -Drk_$*=rk_emulated_$* -c -o $@ $<

-include $(OBJECTS:.o=.d)
