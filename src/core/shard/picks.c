/*
 * picks.c: a hash table of rows, cut back to the highest whenever it has grown by a quarter.
 */
#include "core/shard/picks.h"

#define LEAST_ROOM 16
#define ITEMS_BETWEEN_POLLS 64
#define MOST_COPIES ((int64_t)1 << 53)

RkPicks rk_picks(RkArena *arena, int capacity)
{
    return (RkPicks){.arena = arena, .capacity = capacity, .bar.score = -INFINITY};
}

static RkRanked rank_of(const RkPicked *pick, int position)
{
    return (RkRanked){.score = pick->score, .tie = pick->hash, .row = position};
}

static bool is_same_row(const RkPicked *a, const RkPicked *b)
{
    return a->hash == b->hash && a->record.form == b->record.form &&
           a->record.bytes == b->record.bytes &&
           memcmp(a->record.data, b->record.data, a->record.bytes) == 0;
}

/* The slot of this row, or the empty one where it would go. */
static int32_t *slot_of(const RkPicks *picks, const RkPicked *pick)
{
    const uint64_t mask = 2 * (uint64_t)picks->room - 1;
    uint64_t at = pick->hash & mask;

    while (picks->slots[at] && !is_same_row(&picks->items[picks->slots[at] - 1], pick))
        at = (at + 1) & mask;
    return &picks->slots[at];
}

/* items is an array of room picks, which replaces the old one. */
static void replace_items(RkPicks *picks, RkPicked *items, int count, int room)
{
    if (picks->items) {
        rk_free(picks->items);
        rk_free(picks->slots);
    }
    picks->items = items;
    picks->count = count;
    picks->room = room;
    picks->slots = RK_NEW_ZERO(picks->arena, int32_t, 2 * (size_t)room);
    for (int i = 0; i < count; i++) {
        *slot_of(picks, &items[i]) = i + 1;
        /* Hashes that were typed can all fall into one run of slots. */
        if (i % ITEMS_BETWEEN_POLLS == 0)
            rk_poll(rk_arena_host(picks->arena));
    }
}

static void grow(RkPicks *picks)
{
    const int room = picks->room ? 2 * picks->room : LEAST_ROOM;
    RkPicked *items = RK_NEW(picks->arena, RkPicked, room);

    for (int i = 0; i < picks->count; i++)
        items[i] = picks->items[i];
    replace_items(picks, items, picks->count, room);
}

static bool is_in_order(const RkPicks *picks)
{
    for (int i = 1; i < picks->count; i++) {
        const RkRanked above = rank_of(&picks->items[i - 1], 0), own = rank_of(&picks->items[i], 0);

        if (!rk_ranks_below(&own, &above))
            return false;
    }
    return true;
}

void rk_picks_trim(RkPicks *picks)
{
    if (picks->count == 0 || (picks->count < picks->capacity && is_in_order(picks)))
        return;

    const int kept = picks->count < picks->capacity ? picks->count : picks->capacity;
    RkPicked *items = RK_NEW(picks->arena, RkPicked, picks->room);
    RkTop order = rk_top_create(picks->arena, picks->count);

    for (int i = 0; i < picks->count; i++)
        rk_top_offer(&order, rank_of(&picks->items[i], i));
    rk_top_sort(&order, rk_arena_host(picks->arena));
    for (int i = 0; i < picks->count; i++) {
        const RkPicked *pick = &picks->items[order.items[i].row];

        if (i < kept)
            items[i] = *pick;
        else
            rk_free((char *)pick->record.data);
    }
    if (kept > 0 && kept == picks->capacity)
        picks->bar = order.items[kept - 1];
    rk_free(order.items);
    replace_items(picks, items, kept, picks->room);
}

void rk_picks_offer(RkPicks *picks, RkPicked pick)
{
    const RkRanked rank = rank_of(&pick, 0);

    if (picks->capacity == 0 || rk_ranks_below(&rank, &picks->bar))
        return;
    if (picks->count == picks->room)
        grow(picks);

    int32_t *slot = slot_of(picks, &pick);

    if (*slot) {
        int64_t *copies = &picks->items[*slot - 1].copies;

        *copies = *copies + pick.copies < MOST_COPIES ? *copies + pick.copies : MOST_COPIES;
        return;
    }
    pick.record.data =
        memcpy(rk_alloc(picks->arena, pick.record.bytes), pick.record.data, pick.record.bytes);
    picks->items[picks->count++] = pick;
    *slot = picks->count;
    if (picks->count > picks->capacity + picks->capacity / 4 + LEAST_ROOM)
        rk_picks_trim(picks);
}

typedef struct Heading {
    double score, value;
    uint64_t hash;
    int64_t copies;
    uint32_t bytes, form;
} Heading;

void rk_picks_write(RkWriter *writer, RkPicks *picks)
{
    rk_picks_trim(picks);
    RK_PUT(writer, picks->count);
    for (int i = 0; i < picks->count; i++) {
        const RkPicked *pick = &picks->items[i];
        const Heading heading = {pick->score,  pick->value,        pick->hash,
                                 pick->copies, pick->record.bytes, (uint32_t)pick->record.form};

        RK_PUT(writer, heading);
        rk_put(writer, pick->record.data, pick->record.bytes);
        rk_poll(rk_arena_host(picks->arena));
    }
}

RkVector rk_record_vector(const RkSpace *space, RkRecord record, double *scratch)
{
    if (record.form == RK_FORM_FLOAT || record.form == RK_FORM_DOUBLE)
        return (RkVector){record.data, space->dims, record.form == RK_FORM_DOUBLE};
    rk_record_expand(space, record, scratch);
    return (RkVector){scratch, space->dims, true};
}

/* Whether it can be decoded within bounds. */
static bool is_well_formed(const RkSpace *space, RkRecord record)
{
    const int type = record.form & RK_FORM_TYPE;

    if (record.form != (type | (record.form & RK_FORM_SPARSE)) ||
        rk_value_bytes(type) > sizeof(double))
        return false;
    if (!(record.form & RK_FORM_SPARSE))
        return record.bytes == rk_value_bytes(type) * space->dims;

    const int count = rk_record_count(record, space->dims);
    const uint16_t *indices = (const uint16_t *)record.data;

    for (int i = 0; i < count; i++)
        if (indices[i] >= space->dims || (i > 0 && indices[i] <= indices[i - 1]))
            return false;
    return record.bytes == count * (sizeof(uint16_t) + rk_value_bytes(type));
}

/* scratch holds four padded rows. The record is encoded afresh, which checks its values. */
static bool read_pick(RkReader *reader, RkPicks *picks, const RkSpace *space, double *scratch)
{
    char *data = (char *)(scratch + 2 * (size_t)space->stride);
    char *fresh = (char *)(scratch + 3 * (size_t)space->stride);
    Heading heading;

    if (!RK_GET(reader, heading) || heading.bytes > sizeof(double) * space->dims ||
        !rk_get(reader, data, heading.bytes) || isnan(heading.score) || !isfinite(heading.value) ||
        heading.copies < 1 || heading.copies > MOST_COPIES)
        return false;

    RkRecord record = {data, heading.bytes, (int)heading.form};

    if (!is_well_formed(space, record) ||
        rk_record_encode(space, rk_record_vector(space, record, scratch), fresh, &record).status !=
            RK_ROW_USABLE)
        return false;
    rk_picks_offer(picks,
                   (RkPicked){heading.score, heading.hash, heading.value, heading.copies, record});
    return true;
}

bool rk_picks_read(RkReader *reader, RkPicks *picks, const RkSpace *space)
{
    double *scratch = RK_NEW(picks->arena, double, 4 * space->stride);
    int count;
    bool valid = RK_GET(reader, count);

    for (int i = 0; valid && i < count; i++) {
        valid = read_pick(reader, picks, space, scratch);
        rk_poll(rk_arena_host(picks->arena));
    }
    rk_free(scratch);
    return valid;
}
