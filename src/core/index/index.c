/*
 * index.c: what the kinds of index share, and the choice between them.
 */
#include "core/index/index.h"

/* Enough to tell what kind of rows these are. Choosing a screen compares every pair of them. */
#define MOST_EXAMPLES 32

RkTile *rk_query_open(const RkIndex *index, const RkQuery *query, int thread)
{
    RkTile *tile = &index->center_set->query_readers[thread];

    tile->space = query->is_center ? &index->center_set->center_space : index->pass->space;
    rk_tile_open_record(tile, query->record);
    return tile;
}

/* Evenly spaced ones of the rows or, without those, of the centers: dense and prepared. */
static double *take_examples(RkArena *arena, const RkCenterSet *center_set, const RkPick *rows,
                             int total, int count)
{
    const size_t stride = center_set->center_space.stride;
    double *examples = RK_NEW(arena, double, stride * count);
    RkTile *tile = center_set->pass->tiles;

    for (int i = 0; i < count; i++) {
        const int at = (int)((int64_t)total * i / count);

        if (rows)
            rk_tile_open_record(tile, rows[at].record);
        memcpy(examples + stride * i,
               rows ? rk_tile_dense(tile, 0) : rk_center_set_center(center_set, at, 0),
               sizeof(double) * stride);
    }
    return examples;
}

RkIndex *rk_index_create(RkArena *arena, const RkCenterSet *center_set, double drift,
                         const RkPick *rows, int count)
{
    const int example_count = count < MOST_EXAMPLES ? count : MOST_EXAMPLES;
    double *examples = take_examples(arena, center_set, rows, count, example_count);
    const bool has_peaks = rk_peaks_suit(center_set->pass->space, examples, example_count);
    RkIndex *index = has_peaks ? rk_peak_index_create(arena, center_set)
                               : rk_dense_index_create(arena, center_set, examples, example_count);

    index->arena = arena;
    index->center_set = center_set;
    index->pass = center_set->pass;
    index->drift = drift;
    if (center_set->pass->host->devices)
        index = rk_device_index_create(index, has_peaks, examples, example_count);
    else
        rk_free(examples);
    for (int c = 0; c < center_set->count; c++) {
        rk_poll(center_set->pass->host);
        index->insert(index, c);
    }
    index->search(index, NULL, 0);
    return index;
}

RkIndex *rk_index_fixed(RkArena *arena, const RkCenterSet *center_set)
{
    return rk_index_create(arena, center_set, 0, NULL, center_set->count);
}
