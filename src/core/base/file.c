/*
 * file.c: space in the statement's temporary file, and transfers to and from it.
 *
 * Space comes in powers of two. Unused pieces of a size are chained through their own first bytes,
 * so that giving one back needs no memory.
 */
#include <errno.h>
#include <unistd.h>

#include "core/base/extent.h"

static int transfer(int descriptor, int64_t offset, char *memory, size_t bytes, bool writing)
{
    while (bytes > 0) {
        ssize_t done = writing ? pwrite(descriptor, memory, bytes, offset)
                               : pread(descriptor, memory, bytes, offset);

        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return done < 0 ? errno : writing ? ENOSPC : EIO;
        memory += done;
        offset += done;
        bytes -= (size_t)done;
    }
    return 0;
}

int rk_extent_read(const RkHost *host, const RkExtent *extent, size_t at, void *to, size_t bytes)
{
    return transfer(host->ledger.descriptor, extent->offset + (int64_t)at, to, bytes, false);
}

int rk_extent_write(const RkHost *host, const RkExtent *extent, size_t at, const void *from,
                    size_t bytes)
{
    return transfer(host->ledger.descriptor, extent->offset + (int64_t)at, (char *)from, bytes,
                    true);
}

void rk_fail_file(RkHost *host, int error)
{
    errno = error;
    rk_fail(host, RK_FAIL_FILE, NULL, "could not use the temporary file of a fit");
}

static int size_class(const RkExtent *extent)
{
    int bits = 8;

    while ((size_t)1 << bits < extent->used)
        bits++;
    return bits;
}

void rk_extent_claim_file(RkHost *host, RkExtent *extent)
{
    RkLedger *ledger = &host->ledger;
    int64_t *chain = &ledger->free_space[size_class(extent)];
    int64_t offset = *chain - 1;

    if (offset >= 0) {
        int error = transfer(ledger->descriptor, offset, (char *)chain, sizeof *chain, false);

        if (error)
            rk_fail_file(host, error);
    } else {
        int64_t size = ledger->file_size + ((int64_t)1 << size_class(extent));

        ledger->descriptor = host->grow_file(host, size);
        offset = ledger->file_size;
        ledger->file_size = size;
    }
    extent->offset = offset;
    ledger->spilled_extents++;
}

void rk_extent_release_file(RkHost *host, const RkExtent *extent)
{
    RkLedger *ledger = &host->ledger;
    int64_t *chain = &ledger->free_space[size_class(extent)];

    if (--ledger->spilled_extents == 0) {
        host->close_file(host);
        ledger->file_size = 0;
        for (size_t i = 0; i < sizeof ledger->free_space / sizeof *chain; i++)
            ledger->free_space[i] = 0;
    } else if (rk_extent_write(host, extent, 0, chain, sizeof *chain) == 0) {
        *chain = extent->offset + 1;
    }
}
