/*
 * cut.c: the groups that a tree has before its last merges.
 *
 * It goes by steps, not heights, so ties and inversions cannot change the number of groups.
 */
#include "core/base/top.h"
#include "core/picture/picture.h"

void rk_cut(RkArena *parent, const RkSelection *selection, const RkMerge *merges, int groups,
            int32_t *group_ids)
{
    const int count = selection->count, nodes = 2 * count - groups;
    RkArena *arena = rk_arena_child(parent);
    int32_t *roots = RK_NEW(arena, int32_t, nodes), *ids = RK_NEW_ZERO(arena, int32_t, nodes);
    RkTop ranking = rk_top_create(arena, groups);

    for (int node = 0; node < nodes; node++)
        roots[node] = node;
    for (int node = nodes - 1; node >= count; node--)
        roots[merges[node - count].left] = roots[merges[node - count].right] = roots[node];

    /* A group is met first at its lowest item, which ranks it among those of its size. */
    for (int item = 0; item < count; item++) {
        const int root = roots[item];
        const int64_t size =
            root < count ? rk_selected(selection, root)->size : merges[root - count].size;

        if (ids[root]++ == 0)
            rk_top_offer(&ranking,
                         (RkRanked){.score = (double)size, .tie = count - item, .row = root});
    }
    rk_top_sort(&ranking, rk_arena_host(arena));
    for (int rank = 0; rank < groups; rank++)
        ids[ranking.items[rank].row] = rank + 1;
    for (int item = 0; item < count; item++)
        group_ids[item] = ids[roots[item]];
    rk_arena_destroy(arena);
}
