# What the helper is made of, for the extension's build and for test/opencl. Needs OPENCL_SRC.
HELPER_SOURCES = $(wildcard $(OPENCL_SRC)/opencl/*.c)
HELPER_HEADERS = $(addprefix $(OPENCL_SRC)/,opencl/engine.h core/device/protocol.h kernels/kernels.h)
KERNEL_SOURCES = $(addprefix $(OPENCL_SRC)/,core/device/layout.h opencl/bounds.cl opencl/sweep.cl \
	opencl/shortlist.cl)
OPENCL_LIBS ?= -lOpenCL
