# What the builds of the extension and of the core's own tests share.

# Contraction would let each instruction set round distances in its own way.
RINGKM_CFLAGS = -std=c11 -D_GNU_SOURCE -O3 -ffp-contract=off -fno-math-errno -pthread \
	-Wno-declaration-after-statement -Wno-psabi

# $(call embed,NAME,FILES) prints those files, which are ASCII, as one C string.
embed = echo 'extern const char $(1)[];' && echo 'const char $(1)[] = {' && \
	cat $(2) | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g' && echo '0};'
