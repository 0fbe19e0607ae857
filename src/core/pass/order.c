/*
 * order.c: picks and sorts runs of rows.
 */
#include "core/pass/order.h"

#include <math.h>

/* Runs of rows in memory are kept short, to save memory, but each takes a scan of all the keys. */
#define SHORT_RUN_BYTES 0x1p23
#define MOST_SHORT_RUNS 8

struct RkOrder {
    RkPass *pass;
    const RkStore *store;
    RkColumn *keys;
    RkRowFilter *filter;
    void *argument;

    uint64_t low, high; /* of the keys in this run; high is left out */
    uint64_t end;
    double span; /* of the next run */

    RkPick *found, *sorted;
    int32_t *starts;
    char *records;
    int most_rows;
    double wanted_rows; /* fewer, while the caller keeps leaving runs unfinished */
    size_t most_bytes;
    atomic_size_t rows, bytes; /* in the range, whether or not they fit */
};

/* Fresh memory costs more than another scan of the keys, unless that reads the file. */
static double run_bytes(const RkHost *host, bool shuffled, double whole)
{
    const double room = fmin(fmax((double)host->memory_limit / 5, 0x1p22), 0x1p28);

    if (shuffled && host->ledger.spilled_extents > 0)
        return room;
    return fmin(room, fmax(SHORT_RUN_BYTES, shuffled ? whole / MOST_SHORT_RUNS : 0));
}

RkOrder *rk_order_create(RkArena *arena, RkPass *pass, const RkStore *store, RkColumn *keys,
                         int most_rows)
{
    RkOrder *order = RK_NEW_ZERO(arena, RkOrder, 1);
    const double rows = (double)store->rows;
    double bytes = 0;

    for (int i = 0; i < store->block_count; i++)
        bytes += store->blocks[i].bytes;

    const double whole = bytes + 2 * sizeof(RkPick) * rows;
    const double share =
        fmin(fmin(run_bytes(pass->host, keys, whole) / whole, most_rows / rows), 1);

    order->pass = pass;
    order->store = store;
    order->keys = keys;
    order->end = keys ? (uint64_t)1 << 63 : (uint64_t)store->rows;
    order->span = (double)order->end * (share < 1 ? 0.9 * share : 1);
    order->most_rows = (int)fmax(ceil(rows * share), 2);
    order->wanted_rows = order->most_rows;
    order->most_bytes = (size_t)(bytes * share) + 2 * sizeof(double) * store->space.dims;
    order->found = RK_NEW(arena, RkPick, order->most_rows);
    order->sorted = RK_NEW(arena, RkPick, order->most_rows);
    order->starts = RK_NEW(arena, int32_t, order->most_rows + 2);
    order->records = rk_alloc(arena, order->most_bytes);
    return order;
}

void rk_order_filter(RkOrder *order, RkRowFilter *filter, void *argument)
{
    order->filter = filter;
    order->argument = argument;
}

static void pick_tile(RkTile *tile, void *argument)
{
    RkOrder *order = argument;
    const uint64_t *keys = order->keys ? rk_column_open(order->keys, tile, RK_READ) : NULL;
    bool wanted[RK_BLOCK_ROWS] = {}, any = false;
    size_t count = 0, bytes = 0;

    for (int row = 0; row < tile->rows; row++) {
        const uint64_t key = keys ? keys[row] : (uint64_t)(tile->first_row + row);

        any |= wanted[row] = key - order->low < order->high - order->low;
    }
    if (any && order->filter)
        order->filter(tile, wanted, order->argument);
    for (int row = 0; row < tile->rows; row++) {
        count += wanted[row];
        bytes += wanted[row] ? rk_tile_record(tile, row).bytes : 0;
    }
    if (count == 0)
        return;

    size_t at = atomic_fetch_add(&order->rows, count),
           offset = atomic_fetch_add(&order->bytes, bytes);

    if (at + count > (size_t)order->most_rows || offset + bytes > order->most_bytes)
        return;
    for (int row = 0; row < tile->rows; row++) {
        if (!wanted[row])
            continue;

        RkRecord record = rk_tile_record(tile, row);

        record.data = memcpy(order->records + offset, record.data, record.bytes);
        offset += record.bytes;
        order->found[at++] = (RkPick){keys ? keys[row] : (uint64_t)(tile->first_row + row), record,
                                      (int32_t)(tile->first_row + row)};
    }
}

static int bucket_of(const RkOrder *order, const RkPick *pick, double per_key)
{
    return (int)((double)(pick->key - order->low) * per_key);
}

/* The keys are spread evenly, so buckets nearly sort them, and insertion does the rest. */
static void sort_picks(RkOrder *order, int count)
{
    const double per_key = count / (double)(order->high - order->low);
    RkPick *sorted = order->sorted;

    memset(order->starts, 0, sizeof *order->starts * (count + 2));
    for (int i = 0; i < count; i++)
        order->starts[bucket_of(order, &order->found[i], per_key) + 1]++;
    for (int i = 1; i <= count; i++)
        order->starts[i] += order->starts[i - 1];
    rk_poll(order->pass->host);
    for (int i = 0; i < count; i++)
        sorted[order->starts[bucket_of(order, &order->found[i], per_key)]++] = order->found[i];
    for (int i = 1; i < count; i++) {
        const RkPick next = sorted[i];
        int at = i;

        for (; at > 0 && sorted[at - 1].key > next.key; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = next;
        if (i % 1024 == 0)
            rk_poll(order->pass->host);
    }
}

int rk_order_next(RkOrder *order, const RkPick **picks)
{
    for (order->low = order->high; order->low < order->end;) {
        const double left = (double)(order->end - order->low);

        order->high = order->span < left ? order->low + (uint64_t)fmax(order->span, 1) : order->end;
        order->high = order->high < order->end ? order->high : order->end;
        atomic_store(&order->rows, 0);
        atomic_store(&order->bytes, 0);
        if (order->keys)
            rk_pass_run(order->pass, order->store, pick_tile, order);
        else
            rk_pass_rows(order->pass, order->store, (int64_t)order->low, (int64_t)order->high,
                         pick_tile, order);

        const size_t count = atomic_load(&order->rows);
        const double full = fmax((double)count / order->most_rows,
                                 (double)atomic_load(&order->bytes) / (double)order->most_bytes);

        order->wanted_rows = fmin(4 * order->wanted_rows, order->most_rows);
        order->span = (double)(order->high - order->low) * 0.9 /
                      fmax(fmax(full, (double)count / order->wanted_rows), 1.0 / 16);
        if (full > 1)
            continue;
        if (count > 0) {
            sort_picks(order, (int)count);
            *picks = order->sorted;
            return (int)count;
        }
        order->low = order->high;
    }
    return 0;
}

void rk_order_resume_after(RkOrder *order, const RkPick *pick)
{
    order->wanted_rows = fmin(2.0 * (double)(pick - order->sorted + 16), order->most_rows);
    order->span = 2 * (double)(pick->key + 1 - order->low);
    order->high = pick->key + 1;
}
