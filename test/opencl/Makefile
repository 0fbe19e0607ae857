# Checks and times the core on OpenCL devices, without PostgreSQL.
#
#   make list                    the devices
#   make check [DEVICE=opencl:1] [ONLY=pattern] [SEED=n]
#                                fits against the CPU's, on each device alone and on all together
#   make check-emulated          the dot and tensor kernels on PoCL, their instructions emulated
#   make check-oclgrind          the portable kernels under Oclgrind; or KINDS="dot tensor"
#   make check-ptx               assembles the NVIDIA kernels; needs clang, libclc and ptxas
#   make program                 only builds; bench/gpu.py times fits with it

TOP = ../..
include $(TOP)/flags.mk
OPENCL_SRC = $(TOP)/src
include $(TOP)/src/opencl/sources.make

comma = ,
BUILD = $(TOP)/build/opencl$(subst $(comma),-,$(SANITIZE:%=-%))
FLAGS = $(RINGKM_CFLAGS) -g -Wall -Wextra -Werror -I$(TOP)/src -I../core
ifdef SANITIZE
SANITIZING = -O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all
endif

FOLDERS = $(TOP)/src/kernels/ $(TOP)/src/core/ $(wildcard $(TOP)/src/core/*/)
vpath %.c $(FOLDERS)
vpath test_%.c ../core
SOURCES = $(notdir $(wildcard *.c $(FOLDERS:%=%*.c))) test_host.c test_tables.c
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

# Other drivers ignore this. Under PoCL it presents the CPU as two devices.
export POCL_DEVICES ?= pthread pthread
DEVICE = opencl
RUN = $(BUILD)/ringkm-check
EMULATED = $(RUN) $(BUILD)/ringkm-opencl-emulated

.PHONY: check check-emulated check-oclgrind check-ptx list program
check: program
	$(RUN) $(BUILD)/ringkm-opencl check $(DEVICE) "$(ONLY)" $(SEED)

list: program
	$(RUN) $(BUILD)/ringkm-opencl list

check-emulated: program $(BUILD)/ringkm-opencl-emulated
	RINGKM_OPENCL_KERNEL=dot $(EMULATED) kernel dot
	RINGKM_OPENCL_KERNEL=tensor $(EMULATED) kernel tensor
	RINGKM_OPENCL_KERNEL=dot POCL_EXTRA_BUILD_FLAGS=-DFLAWED $(EMULATED) kernel portable

KINDS = portable
# Oclgrind reports to its log, and leaves the exit status alone.
check-oclgrind: program $(BUILD)/ringkm-opencl-emulated
	for kind in $(KINDS); do \
		rm -f $(BUILD)/oclgrind.log; \
		RINGKM_OPENCL_KERNEL=$$kind oclgrind --check-api --data-races \
			--log $(abspath $(BUILD))/oclgrind.log $(EMULATED) kernel $$kind || exit; \
		! grep . $(BUILD)/oclgrind.log || exit; \
	done

CLANG ?= clang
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

program: $(RUN) $(BUILD)/ringkm-opencl

$(RUN): $(OBJECTS)
	$(CC) $(FLAGS) $(SANITIZING) -o $@ $^ -lm

$(BUILD)/%.o: %.c
	@mkdir -p $(BUILD)
	$(CC) $(FLAGS) $(SANITIZING) -MMD -MP -c -o $@ $<

$(BUILD)/kernels.c: $(KERNEL_SOURCES)
	mkdir -p $(BUILD) && $(EMBED_KERNELS)

$(BUILD)/kernels-emulated.c: emulation.cl $(KERNEL_SOURCES)
	mkdir -p $(BUILD) && $(EMBED_KERNELS)

LINK_HELPER = $(CC) $(FLAGS) -o $@ $(filter %.c,$^) $(OPENCL_LIBS) -lm
$(BUILD)/ringkm-opencl: $(HELPER_SOURCES) $(BUILD)/kernels.c $(HELPER_HEADERS)
	$(LINK_HELPER)

$(BUILD)/ringkm-opencl-emulated: $(HELPER_SOURCES) $(BUILD)/kernels-emulated.c $(HELPER_HEADERS)
	$(LINK_HELPER)

-include $(OBJECTS:.o=.d)
