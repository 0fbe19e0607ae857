# What the builds of the extension and of the core's own tests share.

# Contraction would let each instruction set round distances in its own way.
RINGKM_CFLAGS = -std=c23 -D_GNU_SOURCE -O3 -ffp-contract=off -fno-math-errno -pthread \
	-Wno-declaration-after-statement -Wno-psabi
