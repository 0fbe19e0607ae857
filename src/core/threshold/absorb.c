/*
 * absorb.c: looks the rows of small clusters up among the others.
 */
#include "core/threshold/absorb.h"

typedef struct RkMembership {
    int32_t row, center;
} RkMembership;

static bool is_small(const RkMembers *members, const RkCenterSet *center_set, int center)
{
    return center >= members->first_new && center_set->entries[center].size < members->absorb_below;
}

static void flip_bit(uint8_t *bits, int64_t row)
{
    bits[row / 8] ^= (uint8_t)(1 << row % 8);
}

void rk_members_note(RkMembers *members, const RkCenterSet *center_set, int row, int center)
{
    if (center >= 0)
        flip_bit(members->gathered, row);
    if (!is_small(members, center_set, center))
        return;
    if (members->count == members->capacity)
        RK_GROW(members->arena, members->list, members->capacity);
    members->list[members->count++] = (RkMembership){row, center};
}

static void want_homeless(RkTile *tile, bool *wanted, void *homeless)
{
    for (int row = 0; row < tile->rows; row++)
        wanted[row] &= rk_has_row(homeless, tile->first_row + row);
}

/* Clears the bit of each row that is within the threshold of a center of large. */
static void find_homes(RkArena *arena, const RkCenterSet *large, const RkStore *store,
                       double threshold, uint8_t *homeless)
{
    RkIndex *index = rk_index_fixed(arena, large);
    RkLookup lookup = rk_lookup_start(arena, index, store);

    rk_order_filter(lookup.order, want_homeless, homeless);
    while (!rk_is_finishing(large->pass->observer) &&
           rk_lookup_next(&lookup, rk_threshold_radius(&store->space, threshold))) {
        index->search(index, lookup.queries, lookup.count);
        for (int i = 0; i < lookup.count; i++)
            if (rk_is_within(&store->space, lookup.queries[i].square, threshold))
                flip_bit(homeless, lookup.picks[i].row);
    }
}

/* Lists the homeless rows' centers in the order of the rows. positions is by old position. */
static const RkSingletons *list_singletons(const RkMembers *members, uint8_t *homeless,
                                           int64_t rows, const int32_t *positions)
{
    RkSingletons *singletons = RK_NEW(members->arena, RkSingletons, 1);
    int32_t *before = RK_NEW(members->arena, int32_t, rows / 8 + 1); /* each byte of the set */
    int32_t count = 0;

    for (int64_t byte = 0; byte <= rows / 8; byte++) {
        before[byte] = count;
        count += __builtin_popcount(homeless[byte]);
    }
    *singletons = (RkSingletons){homeless, RK_NEW(members->arena, int32_t, count)};
    for (int i = 0; i < members->count; i++) {
        const int row = members->list[i].row;

        if (rk_has_row(homeless, row))
            singletons->centers[before[row / 8] +
                                __builtin_popcount(homeless[row / 8] & ((1U << row % 8) - 1))] =
                positions[members->list[i].center];
    }
    rk_free(before);
    return singletons;
}

const RkSingletons *rk_absorb(const RkMembers *members, RkCenterSet *center_set,
                              const RkStore *store, const RkThresholdOptions *how)
{
    RkArena *arena = rk_arena_child(members->arena);
    RkCenterSet *large = rk_center_set_create(arena, center_set->pass);
    uint8_t *homeless = RK_NEW_ZERO(members->arena, uint8_t, store->rows / 8 + 1);
    bool *stays = RK_NEW(arena, bool, center_set->count);
    int32_t *positions = RK_NEW(arena, int32_t, center_set->count);
    int kept = 0;

    for (int c = 0; c < center_set->count; c++)
        if ((stays[c] = !is_small(members, center_set, c)))
            rk_center_set_borrow(large, &center_set->entries[c]);
    for (int i = 0; i < members->count; i++)
        if (!stays[members->list[i].center])
            flip_bit(homeless, members->list[i].row);
    if (large->count > 0 && large->count < center_set->count &&
        !rk_is_finishing(center_set->pass->observer))
        find_homes(arena, large, store, how->threshold, homeless);
    for (int i = 0; i < members->count; i++)
        stays[members->list[i].center] |= rk_has_row(homeless, members->list[i].row);
    for (int c = 0; c < center_set->count; c++) {
        positions[c] = kept;
        if (stays[c])
            center_set->entries[kept++] = center_set->entries[c];
    }
    center_set->count = kept;

    /* Then every center that has moved was tried just now, and the others at the row's turn. */
    const bool all_tried = how->method == RK_SEQUENTIAL && members->absorb_below == 2 &&
                           !rk_is_finishing(center_set->pass->observer);
    const RkSingletons *singletons =
        all_tried ? list_singletons(members, homeless, store->rows, positions) : NULL;

    rk_arena_destroy(arena);
    return singletons;
}
