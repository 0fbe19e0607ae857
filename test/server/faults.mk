# Read after the Makefile: links ringkm's objects with faults.c, as the library $(OUT).
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
WRAPPED = palloc palloc0 palloc_extended repalloc MemoryContextAlloc MemoryContextAllocZero mmap pthread_create \
	pwrite pread

.PHONY: faults
faults: $(OBJS)
	$(CC) $(CFLAGS) $(CPPFLAGS) -fPIC -shared -o $(OUT) $(HERE)faults.c $^ $(SHLIB_LINK) \
		$(WRAPPED:%=-Wl,--wrap=%)
