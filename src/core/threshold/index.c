/*
 * index.c: what the kinds of index share, and the choice between them.
 */
#include "core/threshold/index.h"

#define MOST_EXAMPLES 32

void rk_visit_nearest(RkQuery *query, int center, double square)
{
    if (center == query->except || square > query->square ||
        (square == query->square && query->nearest >= 0 && center >= query->nearest))
        return;
    query->nearest = center;
    query->square = square;
    query->reach = fmin(query->reach, rk_reach_beyond(square) + query->slack);
}

RkTile *rk_query_open(const RkIndex *index, const RkQuery *query, int thread)
{
    RkTile *tile = &index->roster->query_readers[thread];

    tile->space = query->is_center ? &index->roster->center_space : index->pass->space;
    rk_tile_open_record(tile, query->record);
    return tile;
}

RkIndex *rk_index_create(RkArena *arena, const RkRoster *roster, double drift,
                         const double *examples, int example_count)
{
    RkIndex *index = rk_peaks_suit(roster->pass->space, examples, example_count)
                         ? rk_peak_index_create(arena, roster)
                         : rk_dense_index_create(arena, roster, examples, example_count);

    index->arena = arena;
    index->roster = roster;
    index->pass = roster->pass;
    index->drift = drift;
    for (int c = 0; c < roster->count; c++) {
        rk_poll(roster->pass->host);
        index->file(index, c);
    }
    index->search(index, NULL, 0);
    return index;
}

RkIndex *rk_index_fixed(RkArena *arena, const RkRoster *roster)
{
    const size_t stride = roster->center_space.stride;
    const int count = roster->count < MOST_EXAMPLES ? roster->count : MOST_EXAMPLES;
    double *examples = RK_NEW(arena, double, stride *count);

    for (int i = 0; i < count; i++)
        memcpy(examples + stride * i,
               rk_roster_center(roster, (int)((int64_t)roster->count * i / count), 0),
               sizeof(double) * stride);

    RkIndex *index = rk_index_create(arena, roster, 0, examples, count);

    rk_free(examples);
    return index;
}
