/*
 * numbering.c: refilled clusters are numbered on from the highest, and move to the end of the
 * order.
 */
#include "core/kmeans/numbering.h"

RkNumbering *rk_numbering_create(RkArena *arena, const RkModel *start)
{
    const size_t count = start->cluster_count;
    RkNumbering *numbering = RK_NEW(arena, RkNumbering, 1);
    int32_t *arrays = RK_NEW(arena, int32_t, 3 * count);

    *numbering = (RkNumbering){.host = rk_arena_host(arena),
                               .count = start->cluster_count,
                               .numbers = arrays,
                               .order = arrays + count,
                               .scratch = arrays + 2 * count,
                               .has_had_rows = start->rows > 0};
    for (int c = 0; c < numbering->count; c++) {
        numbering->numbers[c] = start->clusters[c].number;
        numbering->order[c] = c;
    }
    return numbering;
}

void rk_numbering_update(RkNumbering *numbering, const bool *refilled)
{
    if (!numbering->has_had_rows)
        return;

    int32_t highest = numbering->numbers[numbering->order[numbering->count - 1]];
    int kept = 0, renumbered = 0;

    for (int i = 0; i < numbering->count; i++) {
        const int c = numbering->order[i];

        if (!refilled[c]) {
            numbering->order[kept++] = c;
            continue;
        }
        if (highest == INT32_MAX)
            rk_fail(numbering->host, RK_FAIL_LIMIT, "Fit a new model, which is numbered from 1.",
                    "a refilled cluster needs a new number, and none is left above %d", highest);
        numbering->numbers[c] = ++highest;
        numbering->scratch[renumbered++] = c;
    }
    memcpy(numbering->order + kept, numbering->scratch, sizeof(int32_t) * renumbered);
}
