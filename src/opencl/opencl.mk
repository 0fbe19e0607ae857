# The OpenCL helper, which is built where it can be. WITH_OPENCL=yes or no decides.
OPENCL_SRC = src
include src/opencl/sources.make

ifndef WITH_OPENCL
# It takes OpenCL's headers, its loader, and the closefrom of glibc 2.34.
WITH_OPENCL := $(shell echo 'int main(void) { closefrom(clFinish(0)); }' | \
	$(CC) $(CPPFLAGS) -D_GNU_SOURCE -include CL/cl.h -include unistd.h -x c - -x none \
	-o /dev/null $(OPENCL_LIBS) >/dev/null 2>&1 && echo yes || echo no)
endif

ifeq ($(WITH_OPENCL),yes)
all: build/ringkm-opencl
install: install-opencl
endif
uninstall: uninstall-opencl
clean: clean-opencl

build/ringkm-opencl: $(HELPER_SOURCES) $(HELPER_HEADERS) $(KERNEL_SOURCES) flags.mk
	$(MKDIR_P) build
	$(CC) $(CFLAGS) $(CPPFLAGS) -o $@ $(filter %.c,$^) $(OPENCL_LIBS) -lm

.PHONY: install-opencl uninstall-opencl clean-opencl
install-opencl: build/ringkm-opencl installdirs
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/ringkm-opencl'

uninstall-opencl:
	rm -f '$(DESTDIR)$(pkglibdir)/ringkm-opencl'

clean-opencl:
	rm -f build/ringkm-opencl
