/*
 * center_set.c: stores, moves and prepares threshold centers.
 */
#include "core/index/center_set.h"

/* From this size on, a cluster still gets a dense copy when memory is getting short. */
#define LARGE_CLUSTER 16

typedef struct RkBlockOfRecords {
    struct RkBlockOfRecords *next;
    size_t bytes;
    char data[];
} RkBlockOfRecords;

RkCenterSet *rk_center_set_create(RkArena *arena, RkPass *pass)
{
    RkCenterSet *center_set = RK_NEW_ZERO(arena, RkCenterSet, 1);

    center_set->arena = arena;
    center_set->pass = pass;
    center_set->center_space = center_set->plain_space = *pass->space;
    center_set->center_space.transform = RK_NO_TRANSFORM;
    center_set->center_space.unit_length = false;
    center_set->center_space.split_at = 0;
    center_set->bare_space = center_set->center_space;
    center_set->plain_space.metric = center_set->bare_space.metric = rk_metric(RK_EUCLIDEAN);
    center_set->readers = RK_NEW(arena, RkTile, 2 * pass->threads);
    center_set->query_readers = center_set->readers + pass->threads;
    for (int i = 0; i < 2 * pass->threads; i++)
        rk_tile_init(&center_set->readers[i], arena, pass->tiles[i % pass->threads].worker,
                     &center_set->center_space);
    rk_tile_init(&center_set->plain_reader, arena, pass->tiles[0].worker, &center_set->plain_space);
    rk_tile_init(&center_set->bare_reader, arena, pass->tiles[0].worker, &center_set->bare_space);
    center_set->scratch = RK_NEW_ZERO(arena, double, 2 * pass->space->stride);
    center_set->next_spare_bytes = 4096;
    return center_set;
}

RkCenterSet *rk_center_set_of_model(RkArena *arena, RkPass *pass, const RkModel *model)
{
    RkCenterSet *center_set = rk_center_set_create(arena, pass);

    for (int c = 0; c < model->cluster_count; c++) {
        rk_poll(pass->host);
        rk_model_center(model, c, center_set->scratch);
        rk_center_set_add(center_set, center_set->scratch, model->clusters[c].size);
    }
    return center_set;
}

const double *rk_center_set_plain_row(RkCenterSet *center_set, RkRecord row)
{
    rk_tile_open_record(&center_set->plain_reader, row);
    return rk_tile_dense(&center_set->plain_reader, 0);
}

/* Into the second half of the scratch. */
static RkRecord encode(RkCenterSet *center_set, const double *mean)
{
    const RkVector vector = {mean, center_set->bare_space.dims, true};
    char *data = (char *)(center_set->scratch + center_set->bare_space.stride);
    RkRecord record = {};

    rk_record_encode(&center_set->bare_space, vector, data, &record);
    return record;
}

/* Most rows are judged against the large clusters; the others only get memory that is to spare. */
static bool deserves_prepared(const RkCenterSet *center_set, const RkEntry *entry)
{
    return entry->prepared ||
           (entry->size > 1 &&
            rk_can_spare(center_set->pass->host, entry->size >= LARGE_CLUSTER ? 0.25 : 0.5));
}

static void keep_prepared(RkCenterSet *center_set, RkEntry *entry, const double *prepared)
{
    const size_t bytes = sizeof(double) * center_set->center_space.stride;

    if (!entry->prepared)
        entry->prepared = rk_alloc(center_set->arena, bytes);
    memcpy(entry->prepared, prepared, bytes);
}

int rk_center_set_borrow(RkCenterSet *center_set, const RkEntry *entry)
{
    if (center_set->count == center_set->capacity)
        RK_GROW(center_set->arena, center_set->entries, center_set->capacity);
    center_set->entries[center_set->count] = *entry;
    return center_set->count++;
}

static void start_block(RkCenterSet *center_set, size_t bytes)
{
    RkBlockOfRecords *block = rk_alloc(center_set->arena, sizeof *block + bytes);

    *block = (RkBlockOfRecords){.bytes = bytes};
    *(center_set->last_block ? &center_set->last_block->next : &center_set->first_block) = block;
    center_set->last_block = block;
    center_set->spare = block->data;
    center_set->spare_bytes = bytes;
}

int rk_center_set_add(RkCenterSet *center_set, const double *mean, int64_t size)
{
    RkRecord record = encode(center_set, mean);

    if (record.bytes >= center_set->spare_bytes) {
        start_block(center_set, center_set->next_spare_bytes + record.bytes);
        if (center_set->next_spare_bytes < 2 * RK_HUGE_PAGE)
            center_set->next_spare_bytes *= 2;
    }
    record.data = memcpy(center_set->spare, record.data, record.bytes);
    center_set->spare += record.bytes;
    center_set->spare_bytes -= record.bytes;

    const int center = rk_center_set_borrow(center_set, &(RkEntry){.record = record, .size = size});

    if (deserves_prepared(center_set, &center_set->entries[center]))
        keep_prepared(center_set, &center_set->entries[center],
                      rk_center_set_center(center_set, center, 0));
    return center;
}

void rk_center_set_release(RkCenterSet *center_set, int center)
{
    const RkEntry *entry = &center_set->entries[center];
    const RkBlockOfRecords *holder = center_set->first_block;

    if (entry->prepared)
        rk_free(entry->prepared);
    if (entry->capacity > 0) {
        rk_free((char *)entry->record.data);
        return;
    }
    /* A borrowed record lies in none of them. */
    while (holder && (uintptr_t)entry->record.data - (uintptr_t)holder->data >= holder->bytes)
        holder = holder->next;
    while (holder && center_set->first_block != holder) {
        RkBlockOfRecords *passed = center_set->first_block;

        center_set->first_block = passed->next;
        rk_free(passed);
    }
}

static void replace_record(RkCenterSet *center_set, RkEntry *entry, RkRecord record)
{
    char *data = (char *)entry->record.data;

    if (record.bytes > entry->capacity) {
        const uint32_t most = sizeof(double) * center_set->bare_space.dims;

        if (entry->capacity > 0)
            rk_free(data);
        entry->capacity =
            record.bytes + record.bytes / 4 < most ? record.bytes + record.bytes / 4 : most;
        data = rk_alloc(center_set->arena, entry->capacity);
    }
    record.data = memcpy(data, record.data, record.bytes);
    entry->record = record;
}

double rk_center_set_join(RkCenterSet *center_set, int center, RkRecord row)
{
    /* A running mean, unlike a sum, leaves the mean of equal rows exactly that row. */
    center_set->bare_space.kernels->blend(rk_center_set_dense_mean(center_set, center),
                                          rk_center_set_plain_row(center_set, row),
                                          (double)++center_set->entries[center].size,
                                          center_set->bare_space.stride, center_set->scratch);
    return rk_center_set_set(center_set, center, center_set->scratch);
}

double rk_center_set_set(RkCenterSet *center_set, int center, const double *mean)
{
    const RkSpace *space = &center_set->center_space;
    const RkRecord record = encode(center_set, mean);
    RkEntry *entry = &center_set->entries[center];
    const double *before =
        entry->prepared ? entry->prepared
                        : memcpy(center_set->scratch, rk_center_set_center(center_set, center, 0),
                                 sizeof(double) * space->stride);

    if (!rk_tile_open_record(center_set->readers, record))
        return 0;

    const double *after = rk_tile_dense(center_set->readers, 0);
    const double square = rk_judge(space, before, after);

    replace_record(center_set, entry, record);
    if (deserves_prepared(center_set, entry))
        keep_prepared(center_set, entry, after);
    return square;
}

const double *rk_center_set_center(const RkCenterSet *center_set, int center, int thread)
{
    const RkEntry *entry = &center_set->entries[center];

    if (entry->prepared)
        return entry->prepared;
    rk_tile_open_record(&center_set->readers[thread], entry->record);
    return rk_tile_dense(&center_set->readers[thread], 0);
}

void rk_center_set_fetch_whole(const RkCenterSet *center_set, int center)
{
    const RkEntry *entry = &center_set->entries[center];

    for (uint32_t at = 0; at < entry->record.bytes && at < 4096; at += RK_ALIGNMENT) {
        __builtin_prefetch(entry->record.data + at, 1, 2);
        if (entry->prepared)
            __builtin_prefetch((const char *)entry->prepared + at, 1, 2);
    }
}

const RkRow *rk_center_set_mean(RkCenterSet *center_set, int center)
{
    rk_tile_open_record(&center_set->bare_reader, center_set->entries[center].record);
    return &center_set->bare_reader.row;
}

const double *rk_center_set_dense_mean(RkCenterSet *center_set, int center)
{
    rk_center_set_mean(center_set, center);
    return rk_tile_dense(&center_set->bare_reader, 0);
}
