/*
 * lookup.c: makes a store's rows into queries, and their answers into assignments.
 */
#include "core/index/lookup.h"

/* Enough to keep all threads or a device busy, while the queries take under 2 MB. */
#define BATCH_ROWS 16384

static int most_queries(const RkStore *store)
{
    return store->rows < BATCH_ROWS ? (int)store->rows : BATCH_ROWS + 1;
}

RkLookup rk_lookup_start(RkArena *parent, RkIndex *index, const RkStore *store)
{
    RkArena *arena = rk_arena_child(parent);

    return (RkLookup){.arena = arena,
                      .index = index,
                      .store = store,
                      .order = rk_order_create(arena, index->pass, store, NULL, BATCH_ROWS),
                      .queries = RK_NEW(arena, RkQuery, most_queries(store))};
}

bool rk_lookup_next(RkLookup *lookup, double radius)
{
    RkObserver *observer = lookup->index->pass->observer;

    lookup->count = rk_order_next(lookup->order, &lookup->picks);
    if (observer && observer->counted == lookup->store)
        RK_REPORT(observer, rows_done,
                  lookup->count > 0 ? lookup->picks[0].row : lookup->store->rows);
    for (int i = 0; i < lookup->count; i++)
        lookup->queries[i] = rk_nearest_query(lookup->picks[i].record, radius);
    if (lookup->count == 0)
        rk_arena_destroy(lookup->arena);
    return lookup->count > 0;
}

typedef struct Visiting {
    const RkLookup *lookup;
    int next;
    RkColumn *assignments;
    bool saving;
    RkAssignmentVisit *visit;
    void *argument;
} Visiting;

static void visit_tile(RkTile *tile, void *argument)
{
    Visiting *job = argument;
    const RkLookup *lookup = job->lookup;
    RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (; job->next < lookup->count && lookup->picks[job->next].row < tile->first_row + tile->rows;
         job->next++)
        job->visit(&lookup->queries[job->next],
                   &assignments[lookup->picks[job->next].row - tile->first_row], job->argument);
    if (job->saving)
        rk_column_save(job->assignments, tile);
}

void rk_lookup_assignments(RkLookup *lookup, RkColumn *assignments, bool saving,
                           RkAssignmentVisit *visit, void *argument)
{
    rk_pass_rows(lookup->index->pass, lookup->store, lookup->picks[0].row,
                 lookup->picks[lookup->count - 1].row + 1, visit_tile,
                 &(Visiting){lookup, 0, assignments, saving, visit, argument});
}

static void take_answer(RkQuery *query, RkAssignment *assignment, void *)
{
    *assignment = (RkAssignment){query->square, query->nearest};
}

static void swap_queries(RkQuery *a, RkQuery *b)
{
    const RkQuery held = *a;

    *a = *b;
    *b = held;
}

/* A singleton exactly at its center needs no search. Returns how many other queries come first. */
static int set_singletons_aside(RkLookup *lookup, const RkSingletons *singletons,
                                int *singletons_seen, int32_t *others)
{
    int count = 0;

    for (int i = 0; i < lookup->count; i++) {
        RkQuery *query = &lookup->queries[i];

        if (singletons && rk_has_row(singletons->rows, lookup->picks[i].row)) {
            rk_poll(lookup->store->host);
            if (rk_query_evaluate(lookup->index, query, rk_query_open(lookup->index, query, 0),
                                  singletons->centers[(*singletons_seen)++]) == 0)
                continue;
        }
        swap_queries(query, &lookup->queries[count]);
        others[count++] = i;
    }
    return count;
}

void rk_index_assign(RkArena *arena, RkIndex *index, const RkStore *store, double radius,
                     const RkSingletons *singletons, RkColumn *assignments)
{
    RkLookup lookup = rk_lookup_start(arena, index, store);
    int32_t *others = RK_NEW(lookup.arena, int32_t, most_queries(store));
    int singletons_seen = 0;

    while (rk_lookup_next(&lookup, radius)) {
        int count = set_singletons_aside(&lookup, singletons, &singletons_seen, others);

        index->search(index, lookup.queries, count);
        while (count-- > 0)
            swap_queries(&lookup.queries[others[count]], &lookup.queries[count]);
        rk_lookup_assignments(&lookup, assignments, true, take_answer, NULL);
    }
}

static void shorten_radius(RkQuery *query, RkAssignment *assignment, void *)
{
    query->radius = fmin(query->radius, rk_radius_beyond(assignment->square));
}

static void take_if_nearer(RkQuery *query, RkAssignment *assignment, void *first)
{
    if (query->square < assignment->square)
        *assignment = (RkAssignment){query->square, *(const int *)first + query->nearest};
}

typedef struct Improving {
    RkColumn *assignments;
    double *clearances; /* by old center: no new one is nearer to it than this */
} Improving;

/* A nearer center would be within twice the row's distance of the one that it has. */
static void want_exposed(RkTile *tile, bool *wanted, void *argument)
{
    const Improving *job = argument;
    const RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        wanted[row] &=
            assignments[row].center < 0 || 2 * rk_radius_beyond(assignments[row].square) >=
                                               job->clearances[assignments[row].center];
}

static double *find_clearances(RkArena *arena, RkIndex *index, const RkCenterSet *old,
                               double radius)
{
    double *clearances = RK_NEW(arena, double, old->count);
    RkQuery *queries = RK_NEW(arena, RkQuery, old->count < BATCH_ROWS ? old->count : BATCH_ROWS);

    for (int first = 0; first < old->count; first += BATCH_ROWS) {
        const int count = old->count - first < BATCH_ROWS ? old->count - first : BATCH_ROWS;

        /* The rows of a cluster of one are mostly that center itself, so a short radius will do. */
        for (int i = 0; i < count; i++) {
            const RkEntry *entry = &old->entries[first + i];

            queries[i] =
                rk_nearest_query(entry->record, entry->size > 1 ? 1.5 * radius : radius / 2);
            queries[i].is_center = true;
            clearances[first + i] = queries[i].radius;
        }
        index->search(index, queries, count);
        for (int i = 0; i < count; i++)
            clearances[first + i] = fmin(clearances[first + i], sqrt(queries[i].square));
    }
    return clearances;
}

void rk_index_improve(RkArena *arena, RkIndex *index, const RkCenterSet *old, const RkStore *store,
                      double radius, RkColumn *assignments)
{
    RkLookup lookup = rk_lookup_start(arena, index, store);
    Improving job = {assignments, find_clearances(lookup.arena, index, old, radius)};
    int first = old->count;

    rk_order_filter(lookup.order, want_exposed, &job);
    while (rk_lookup_next(&lookup, radius)) {
        rk_lookup_assignments(&lookup, assignments, false, shorten_radius, NULL);
        index->search(index, lookup.queries, lookup.count);
        rk_lookup_assignments(&lookup, assignments, true, take_if_nearer, &first);
    }
}
