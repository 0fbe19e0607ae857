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

ARM_CC ?= clang-22 --target=aarch64-linux-gnu
ARM_BUILD = $(TOP)/build/core-arm-$(notdir $(firstword $(ARM_CC)))
check-neon:
	$(MAKE) program CC='$(ARM_CC)' BUILD=$(ARM_BUILD) LDFLAGS=-static
	for cpu in cortex-a53 max; do \
		qemu-aarch64 -cpu $$cpu $(ARM_BUILD)/tests check 'screens|sums are|spectra|logarithm' || exit; \
	done

program: $(BUILD)/tests

$(BUILD)/tests: $(OBJECTS)
	$(CC) $(FLAGS) $(LDFLAGS) -o $@ $^ -lm

$(BUILD)/%.o: %.c $(TOP)/flags.mk
	@mkdir -p $(BUILD)
	$(CC) $(FLAGS) -idirafter /usr/include -c -o $@ $<

$(BUILD)/emulated_%.o: %.c $(TOP)/flags.mk
	$(CC) $(FLAGS) -O1 -w -Iemulated -DRINGKM_EMULATED_INTRINSICS -Drk_$*=rk_emulated_$* -c -o $@ $<

-include $(OBJECTS:.o=.d)
