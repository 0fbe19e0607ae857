# Checks and times the core on OpenCL devices, without PostgreSQL.
#
#   make list                    the devices
#   make check [DEVICE=opencl:1] [ONLY=pattern] [SEED=n]
#                                fits against the CPU's, on each device alone and on all together
#   make check-emulated          the dot and tensor kernels on PoCL, their instructions emulated
#   make check-oclgrind          the portable kernels under Oclgrind; or KINDS="dot tensor"
#   make check-vendors           compiles what the helper would for each vendor; needs clang
#   make check-ptx               assembles the NVIDIA kernels; needs clang, libclc and ptxas
#   make fuzz [FUZZ_SECONDS=n]   fuzzes the reading of helpers' messages; needs clang, not OpenCL
#   make program [TIMED=yes]     only builds; TIMED is without assertions, for the gpu suite

TOP = ../..
include $(TOP)/flags.mk
OPENCL_SRC = $(TOP)/src
include $(TOP)/src/opencl/sources.make

comma = ,
BUILD = $(TOP)/build/opencl$(subst $(comma),-,$(SANITIZE:%=-%))$(if $(TIMED),-timed)
FLAGS = $(RINGKM_CFLAGS) -g -Wall -Wextra -Werror -I$(TOP)/src -I../core
ifdef TIMED
FLAGS += -DNDEBUG
endif
ifdef SANITIZE
SANITIZING = -O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all
endif

FOLDERS = $(TOP)/src/kernels/ $(wildcard $(TOP)/src/core/*/)
vpath %.c $(FOLDERS)
vpath test_%.c ../core
SOURCES = $(notdir $(wildcard check_*.c $(FOLDERS:%=%*.c))) test_host.c test_tables.c
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

# Other drivers ignore this. Under PoCL it presents the CPU as two devices.
export POCL_DEVICES ?= pthread pthread
DEVICE = opencl
RUN = $(BUILD)/ringkm-check
EMULATED = $(RUN) $(BUILD)/ringkm-opencl-emulated

.PHONY: check check-emulated check-oclgrind check-ptx check-vendors fuzz list program
check: program
	$(RUN) $(BUILD)/ringkm-opencl check $(DEVICE) "$(ONLY)" $(SEED)

list: program
	$(RUN) $(BUILD)/ringkm-opencl list

check-emulated: program $(BUILD)/ringkm-opencl-emulated
	RINGKM_OPENCL_KERNEL=dot $(EMULATED) kernel dot
	RINGKM_OPENCL_KERNEL=tensor $(EMULATED) kernel tensor
	RINGKM_OPENCL_KERNEL=dot POCL_EXTRA_BUILD_FLAGS=-DFLAWED $(EMULATED) kernel portable
	POCL_EXTRA_BUILD_FLAGS="-DSLOPPY -cl-denorms-are-zero" $(EMULATED) check opencl:0 "near ties"
	POCL_MAX_WORK_GROUP_SIZE=128 $(EMULATED) list | grep "work-groups of 128 items"

KINDS = portable
# Oclgrind reports to its log, and leaves the exit status alone.
check-oclgrind: program $(BUILD)/ringkm-opencl-emulated
	for kind in $(KINDS); do \
		rm -f $(BUILD)/oclgrind.log; \
		RINGKM_OPENCL_KERNEL=$$kind oclgrind --check-api --data-races \
			--log $(abspath $(BUILD))/oclgrind.log $(EMULATED) kernel $$kind || exit; \
		! grep . $(BUILD)/oclgrind.log || exit; \
	done

CLANG ?= clang-22
check-vendors: $(BUILD)/vendors
	$< $(CLANG)

$(BUILD)/vendors: vendors.c $(addprefix $(TOP)/src/opencl/,program.c kernel_source.c) \
		$(HELPER_HEADERS) $(KERNEL_SOURCES)
	@mkdir -p $(BUILD)
	$(CC) $(FLAGS) -Wno-unused-parameter -o $@ $(filter %.c,$^)

LIBCLC ?= /usr/lib/clc/nvptx64--nvidiacl.bc
check-ptx: $(KERNEL_SOURCES)
	@mkdir -p $(BUILD)
	for kind in PORTABLE DOT TENSOR; do \
		cat $^ | $(CLANG) -x cl -cl-std=CL1.2 -O3 -Wall -Werror -DNVIDIA -DKERNEL_$$kind \
			-target nvptx64--nvidiacl -march=sm_80 -Xclang -target-feature -Xclang +ptx70 \
			-Xclang -mlink-builtin-bitcode -Xclang $(LIBCLC) -S -o $(BUILD)/$$kind.ptx - && \
		ptxas -v -arch=sm_90 -o $(BUILD)/$$kind.cubin $(BUILD)/$$kind.ptx || exit; \
	done
	grep -q dp4a $(BUILD)/DOT.ptx && grep -q mma.sync $(BUILD)/TENSOR.ptx

# The SIMD kernels read nothing of a helper's, and take long to compile with sanitizers.
FUZZ = $(BUILD)/fuzz
SIMD_OBJECTS = $(patsubst $(TOP)/src/kernels/%.c,$(BUILD)/%.o,$(wildcard $(TOP)/src/kernels/*.c))
FUZZED = $(filter-out $(SIMD_OBJECTS) $(BUILD)/check_%,$(OBJECTS))
FUZZ_OBJECTS = $(addprefix $(FUZZ)/,$(notdir $(FUZZED)) check_fits.o fuzz_replies.o)
FUZZ_FLAGS = $(FLAGS) -O1 -Wno-missing-field-initializers -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp
MOCKED = fallocate posix_spawn kill poll send recv
fuzz: $(FUZZ)/fuzz-replies
	$< $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=2000) -max_len=2048 \
		-len_control=0 -timeout=60 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ)/

$(FUZZ)/fuzz-replies: $(FUZZ_OBJECTS) $(SIMD_OBJECTS)
	$(CLANG) $(FUZZ_FLAGS) $(foreach name,$(MOCKED),-Xlinker --wrap=$(name)) -o $@ $^ -lm

$(FUZZ)/%.o: %.c $(TOP)/flags.mk
	@mkdir -p $(FUZZ)
	$(CLANG) $(FUZZ_FLAGS) -MMD -MP -c -o $@ $<

program: $(RUN) $(BUILD)/ringkm-opencl

$(RUN): $(OBJECTS)
	$(CC) $(FLAGS) $(SANITIZING) -o $@ $^ -lm

$(BUILD)/%.o: %.c $(TOP)/flags.mk
	@mkdir -p $(BUILD)
	$(CC) $(FLAGS) $(SANITIZING) -MMD -MP -c -o $@ $<

$(BUILD)/ringkm-opencl-emulated: emulation.cl
$(BUILD)/ringkm-opencl-emulated: PRELUDE = -DKERNEL_PRELUDE='"$(CURDIR)/emulation.cl"'
$(BUILD)/ringkm-opencl $(BUILD)/ringkm-opencl-emulated: $(HELPER_SOURCES) $(HELPER_HEADERS) \
		$(KERNEL_SOURCES)
	@mkdir -p $(BUILD)
	$(CC) $(FLAGS) $(PRELUDE) -o $@ $(filter %.c,$^) $(OPENCL_LIBS) -lm

-include $(OBJECTS:.o=.d) $(FUZZ_OBJECTS:.o=.d)
