/*
 * top.c: a binary heap, which unlike qsort can stop for a cancel.
 */
#include "core/base/top.h"

#include <assert.h>
#include <math.h>

RkTop rk_top_create(RkArena *arena, int capacity)
{
    return (RkTop){RK_NEW(arena, RkRanked, capacity), 0, capacity};
}

/* Most items belong near the leaves, so the hole goes all the way down and the item back up. */
static void sink(RkRanked *items, int count, int start, RkRanked item)
{
    int at = start;

    for (int child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count)
            child += rk_ranks_below(&items[child + 1], &items[child]);
        items[at] = items[child];
    }
    for (; at > start && rk_ranks_below(&item, &items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
}

static void make_heap(RkTop *top)
{
    for (int at = top->count / 2 - 1; at >= 0; at--)
        sink(top->items, top->count, at, top->items[at]);
}

void rk_top_offer(RkTop *top, RkRanked item)
{
    assert(top->capacity > 0 && !isnan(item.score));
    if (top->count < top->capacity) {
        top->items[top->count++] = item;
        if (top->count == top->capacity)
            make_heap(top);
    } else if (rk_ranks_below(&top->items[0], &item)) {
        sink(top->items, top->count, 0, item);
    }
}

void rk_top_sort(RkTop *top, RkHost *host)
{
    if (top->count < top->capacity)
        make_heap(top);
    for (int end = top->count - 1; end > 0; end--) {
        RkRanked last = top->items[end];

        top->items[end] = top->items[0];
        sink(top->items, end, 0, last);
        if (end % 4096 == 0)
            rk_poll(host);
    }
}
