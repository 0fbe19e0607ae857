/*
 * roster.c: stores, moves and prepares threshold centers.
 */
#include "core/index/roster.h"

#define LARGE_CLUSTER 16

typedef struct RkBlockOfRecords {
    struct RkBlockOfRecords *next;
    size_t bytes;
    char data[];
} RkBlockOfRecords;

RkRoster *rk_roster_create(RkArena *arena, RkPass *pass)
{
    RkRoster *roster = RK_NEW_ZERO(arena, RkRoster, 1);

    roster->arena = arena;
    roster->pass = pass;
    roster->center_space = roster->plain_space = *pass->space;
    roster->center_space.transform = RK_NO_TRANSFORM;
    roster->center_space.unit_length = false;
    roster->center_space.split_at = 0;
    roster->bare_space = roster->center_space;
    roster->plain_space.metric = roster->bare_space.metric = rk_metric(RK_EUCLIDEAN);
    roster->readers = RK_NEW(arena, RkTile, 2 * pass->threads);
    roster->query_readers = roster->readers + pass->threads;
    for (int i = 0; i < 2 * pass->threads; i++)
        rk_tile_init(&roster->readers[i], arena, pass->tiles[i % pass->threads].member,
                     &roster->center_space);
    rk_tile_init(&roster->plain_reader, arena, pass->tiles[0].member, &roster->plain_space);
    rk_tile_init(&roster->bare_reader, arena, pass->tiles[0].member, &roster->bare_space);
    roster->scratch = RK_NEW_ZERO(arena, double, 2 * pass->space->stride);
    roster->next_spare_bytes = 4096;
    return roster;
}

RkRoster *rk_roster_of_model(RkArena *arena, RkPass *pass, const RkModel *model)
{
    RkRoster *roster = rk_roster_create(arena, pass);

    for (int c = 0; c < model->cluster_count; c++) {
        rk_poll(pass->host);
        rk_model_center(model, c, roster->scratch);
        rk_roster_add(roster, roster->scratch, model->clusters[c].size);
    }
    return roster;
}

const double *rk_roster_plain_row(RkRoster *roster, RkRecord row)
{
    rk_tile_open_record(&roster->plain_reader, row);
    return rk_tile_dense(&roster->plain_reader, 0);
}

/* Into the second half of the scratch. */
static RkRecord encode(RkRoster *roster, const double *mean)
{
    const RkVector vector = {mean, roster->bare_space.dims, true};
    char *data = (char *)(roster->scratch + roster->bare_space.stride);
    RkRecord record = {0};

    rk_record_encode(&roster->bare_space, vector, data, &record);
    return record;
}

/* Most rows are judged against the large clusters; the others only get memory that is to spare. */
static bool deserves_prepared(const RkRoster *roster, const RkEntry *entry)
{
    return entry->prepared ||
           (entry->size > 1 &&
            rk_can_spare(roster->pass->host, entry->size >= LARGE_CLUSTER ? 0.25 : 0.5));
}

static void keep_prepared(RkRoster *roster, RkEntry *entry, const double *prepared)
{
    const size_t bytes = sizeof(double) * roster->center_space.stride;

    if (!entry->prepared)
        entry->prepared = rk_alloc(roster->arena, bytes);
    memcpy(entry->prepared, prepared, bytes);
}

int rk_roster_borrow(RkRoster *roster, const RkEntry *entry)
{
    if (roster->count == roster->capacity)
        RK_GROW(roster->arena, roster->entries, roster->capacity);
    roster->entries[roster->count] = *entry;
    return roster->count++;
}

static void start_block(RkRoster *roster, size_t bytes)
{
    RkBlockOfRecords *block = rk_alloc(roster->arena, sizeof *block + bytes);

    *block = (RkBlockOfRecords){.bytes = bytes};
    *(roster->last_block ? &roster->last_block->next : &roster->first_block) = block;
    roster->last_block = block;
    roster->spare = block->data;
    roster->spare_bytes = bytes;
}

int rk_roster_add(RkRoster *roster, const double *mean, int64_t size)
{
    RkRecord record = encode(roster, mean);

    if (record.bytes >= roster->spare_bytes) {
        start_block(roster, roster->next_spare_bytes + record.bytes);
        if (roster->next_spare_bytes < 2 * RK_HUGE_PAGE)
            roster->next_spare_bytes *= 2;
    }
    record.data = memcpy(roster->spare, record.data, record.bytes);
    roster->spare += record.bytes;
    roster->spare_bytes -= record.bytes;

    const int center = rk_roster_borrow(roster, &(RkEntry){.record = record, .size = size});

    if (deserves_prepared(roster, &roster->entries[center]))
        keep_prepared(roster, &roster->entries[center], rk_roster_center(roster, center, 0));
    return center;
}

void rk_roster_release(RkRoster *roster, int center)
{
    const RkEntry *entry = &roster->entries[center];
    const RkBlockOfRecords *holder = roster->first_block;

    if (entry->prepared)
        rk_free(entry->prepared);
    if (entry->capacity > 0) {
        rk_free((char *)entry->record.data);
        return;
    }
    /* A borrowed record lies in none of them. */
    while (holder && (uintptr_t)entry->record.data - (uintptr_t)holder->data >= holder->bytes)
        holder = holder->next;
    while (holder && roster->first_block != holder) {
        RkBlockOfRecords *passed = roster->first_block;

        roster->first_block = passed->next;
        rk_free(passed);
    }
}

static void replace_record(RkRoster *roster, RkEntry *entry, RkRecord record)
{
    char *data = (char *)entry->record.data;

    if (record.bytes > entry->capacity) {
        const uint32_t most = sizeof(double) * roster->bare_space.dims;

        if (entry->capacity > 0)
            rk_free(data);
        entry->capacity =
            record.bytes + record.bytes / 4 < most ? record.bytes + record.bytes / 4 : most;
        data = rk_alloc(roster->arena, entry->capacity);
    }
    record.data = memcpy(data, record.data, record.bytes);
    entry->record = record;
}

double rk_roster_join(RkRoster *roster, int center, RkRecord row)
{
    /* A running mean, unlike a sum, leaves the mean of equal rows exactly that row. */
    roster->bare_space.kernels->blend(
        rk_roster_dense_mean(roster, center), rk_roster_plain_row(roster, row),
        (double)++roster->entries[center].size, roster->bare_space.stride, roster->scratch);
    return rk_roster_set(roster, center, roster->scratch);
}

double rk_roster_set(RkRoster *roster, int center, const double *mean)
{
    const RkSpace *space = &roster->center_space;
    const RkRecord record = encode(roster, mean);
    RkEntry *entry = &roster->entries[center];
    const double *before = entry->prepared
                               ? entry->prepared
                               : memcpy(roster->scratch, rk_roster_center(roster, center, 0),
                                        sizeof(double) * space->stride);

    if (!rk_tile_open_record(roster->readers, record))
        return 0;

    const double *after = rk_tile_dense(roster->readers, 0);
    const double square = rk_judge(space, before, after);

    replace_record(roster, entry, record);
    if (deserves_prepared(roster, entry))
        keep_prepared(roster, entry, after);
    return square;
}

const double *rk_roster_center(const RkRoster *roster, int center, int thread)
{
    const RkEntry *entry = &roster->entries[center];

    if (entry->prepared)
        return entry->prepared;
    rk_tile_open_record(&roster->readers[thread], entry->record);
    return rk_tile_dense(&roster->readers[thread], 0);
}

void rk_roster_fetch_whole(const RkRoster *roster, int center)
{
    const RkEntry *entry = &roster->entries[center];

    for (uint32_t at = 0; at < entry->record.bytes && at < 4096; at += RK_ALIGNMENT) {
        __builtin_prefetch(entry->record.data + at, 1, 2);
        if (entry->prepared)
            __builtin_prefetch((const char *)entry->prepared + at, 1, 2);
    }
}

const RkRow *rk_roster_mean(RkRoster *roster, int center)
{
    rk_tile_open_record(&roster->bare_reader, roster->entries[center].record);
    return &roster->bare_reader.row;
}

const double *rk_roster_dense_mean(RkRoster *roster, int center)
{
    rk_roster_mean(roster, center);
    return rk_tile_dense(&roster->bare_reader, 0);
}
