# What the helper is made of, for the extension's build and for test/opencl. Needs OPENCL_SRC.
HELPER_SOURCES = $(wildcard $(OPENCL_SRC)/opencl/*.c)
HELPER_HEADERS = $(addprefix $(OPENCL_SRC)/,opencl/engine.h core/device/protocol.h kernels/kernels.h)
KERNEL_SOURCES = $(addprefix $(OPENCL_SRC)/,core/device/layout.h opencl/bounds.cl opencl/sweep.cl \
	opencl/shortlist.cl)
OPENCL_LIBS ?= -lOpenCL

# A recipe that writes its prerequisites as one C string.
EMBED_KERNELS = { echo 'extern const unsigned char kernel_source[];'; \
	echo 'const unsigned char kernel_source[] = {'; \
	cat $^ | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; echo '0};'; } >$@
