# Read after the Makefile, with Clang and the sanitizers: links ringkm's objects with models.c and
# libFuzzer, as the library $(OUT).
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
override CFLAGS += -O1 -w

# The kernels take long to compile with coverage, and no reader's decision is in them.
$(filter-out src/kernels/%,$(OBJS)): override CFLAGS += -fsanitize=fuzzer-no-link

# Without -Bsymbolic, the coverage would go to the sanitizer's stubs and not to libFuzzer.
.PHONY: fuzzer
fuzzer: $(OBJS)
	$(CC) $(CFLAGS) $(CPPFLAGS) -fPIC -shared -shared-libasan -Wl,-Bsymbolic -o $(OUT) \
		$(HERE)models.c $^ \
		$$($(CC) -print-file-name=libclang_rt.fuzzer_no_main-$$(uname -m).a) -lstdc++ $(SHLIB_LINK)
