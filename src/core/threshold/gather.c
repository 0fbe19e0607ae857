/*
 * gather.c: the one-row-at-a-time result, from searches in parallel.
 *
 * A batch of rows is searched against the centers as they are, and then replayed in order. By a
 * row's turn a center has either stayed within the index's drift of its snapshot, or been filed
 * again and is among the recent. So the row need only look again at the rivals that its search
 * heard, and at the recent. Its best center may also have moved off, and let in one that the search
 * did not reach; the reach has some slack for that, and past it the row is searched afresh.
 */
#include "core/threshold/gather.h"

#define MOST_RIVALS 10
/* As a share of the threshold. More means fewer centers to file again, and more rivals. */
#define DRIFT_SHARE 0.025

typedef struct Rivals {
    double margin; /* twice the drift: how far a center can get from where it was heard */
    int count;     /* -1 if there were too many */
    int32_t centers[MOST_RIVALS];
    double distances[MOST_RIVALS];
} Rivals;

struct RkGathering {
    RkArena *arena;
    RkRoster *roster;
    RkIndex *index;
    double threshold, reach;
    int first_moving;
    int64_t rows_done;
    double *drifts; /* by center: the length of its path since it was filed */
    int drift_capacity;
    bool has_recent; /* a center has been filed since the batch was searched */
    RkQuery *queries;
    Rivals *rivals;
    int batch_capacity;
};

RkGathering *rk_gather_start(RkArena *arena, RkRoster *roster, double threshold, int first_moving)
{
    RkGathering *job = RK_NEW_ZERO(arena, RkGathering, 1);

    job->arena = arena;
    job->roster = roster;
    job->threshold = threshold;
    job->reach = rk_threshold_reach(roster->pass->space, threshold);
    job->first_moving = first_moving;
    job->rows_done = roster->count;
    return job;
}

static void visit_rival(RkQuery *query, int center, double square)
{
    Rivals *rivals = query->state;
    const double distance = sqrt(square);
    int kept = 0;

    rk_visit_nearest(query, center, square);
    if (rivals->count < 0 || distance > query->reach + rivals->margin)
        return;
    for (int i = 0; i < rivals->count; i++) {
        rivals->centers[kept] = rivals->centers[i];
        rivals->distances[kept] = rivals->distances[i];
        kept +=
            rivals->centers[i] != center && rivals->distances[i] <= query->reach + rivals->margin;
    }
    rivals->count = kept < MOST_RIVALS ? kept + 1 : -1;
    if (kept < MOST_RIVALS) {
        rivals->centers[kept] = center;
        rivals->distances[kept] = distance;
    }
}

/* A center that has no rival, and has not been filed again, is still within the reach's slack. */
static bool is_unchallenged(const RkGathering *job, const RkQuery *searched)
{
    const Rivals *rivals = searched->state;

    return !job->has_recent && rivals->count == 1 && searched->reach < job->reach &&
           rk_is_within(job->roster->pass->space, searched->reach * searched->reach,
                        job->threshold);
}

/* The nearest center now, if any is within the threshold; otherwise -1. */
static int replay(const RkGathering *job, const RkQuery *searched)
{
    if (is_unchallenged(job, searched))
        return searched->nearest;

    const Rivals *rivals = searched->state;
    RkQuery query = rk_nearest_query(searched->record, job->reach);

    query.notes = searched->notes;
    if (rivals->count > 0) {
        RkTile *tile = rk_query_open(job->index, &query, 0);

        rk_query_hear(job->index, &query, tile, searched->nearest);
        for (int i = 0; i < rivals->count; i++)
            if (rivals->centers[i] != searched->nearest &&
                rivals->distances[i] <= query.reach + rivals->margin)
                rk_query_hear(job->index, &query, tile, rivals->centers[i]);
    }
    if (rivals->count >= 0)
        job->index->search_one(job->index, &query, true);
    if (rivals->count < 0 || query.reach > searched->reach)
        job->index->search_one(job->index, &query, false);
    return rk_is_within(job->roster->pass->space, query.square, job->threshold) &&
                   query.nearest >= 0
               ? query.nearest
               : -1;
}

static void file(RkGathering *job, int center)
{
    job->drifts[center] = 0;
    job->index->file(job->index, center);
    job->has_recent = true;
}

static int found_cluster(RkGathering *job, RkRecord row)
{
    const int center = rk_roster_add(job->roster, rk_roster_plain_row(job->roster, row), 1);

    while (center >= job->drift_capacity)
        RK_GROW(job->arena, job->drifts, job->drift_capacity);
    file(job, center);
    return center;
}

static void join_cluster(RkGathering *job, int center, RkRecord row)
{
    if (center < job->first_moving)
        return;
    job->drifts[center] += rk_reach_beyond(rk_roster_join(job->roster, center, row));
    if (job->drifts[center] > job->index->drift)
        file(job, center);
}

static void search_batch(RkGathering *job, const RkPick *picks, int count)
{
    if (count > job->batch_capacity) {
        if (job->queries)
            rk_free(job->queries);
        job->batch_capacity = 2 * count;
        job->queries =
            rk_alloc(job->arena, (sizeof(RkQuery) + sizeof(Rivals)) * job->batch_capacity);
        job->rivals = (Rivals *)(job->queries + job->batch_capacity);
    }
    for (int i = 0; i < count; i++) {
        job->rivals[i].margin = 2 * job->index->drift + job->reach * 0x1p-30;
        job->rivals[i].count = 0;
        job->queries[i] = rk_nearest_query(picks[i].record, job->reach);
        job->queries[i].visit = visit_rival;
        job->queries[i].state = &job->rivals[i];
        job->queries[i].slack = job->index->drift;
    }
    job->index->search(job->index, job->queries, count);
    job->has_recent = false;
}

/* Returns whether to go on. */
static bool take_run(RkGathering *job, RkOrder *order, const RkPick *picks, int count,
                     RkJoinHook *hook, void *argument)
{
    for (int first = 0, batch; first < count; first += batch) {
        /* Early on most centers are new or moving, and a long batch would find them all recent. */
        batch =
            (int)fmin(fmin(32 + (double)job->rows_done / 8, job->index->batch_rows), count - first);
        search_batch(job, picks + first, batch);
        job->rows_done += batch;
        for (int i = 0; i < batch; i++) {
            const RkPick *pick = &picks[first + i];

            rk_attend(job->roster->pass->host->observer);
            if (i + 1 < batch && job->queries[i + 1].nearest >= 0)
                rk_roster_fetch_whole(job->roster, job->queries[i + 1].nearest);

            int center = replay(job, &job->queries[i]);

            if (center < 0)
                center = found_cluster(job, pick->record);
            else
                join_cluster(job, center, pick->record);
            rk_poll(job->roster->pass->host);
            if (hook && !hook(pick, center, argument)) {
                rk_order_resume_after(order, pick);
                return false;
            }
        }
    }
    return true;
}

void rk_gather(RkGathering *job, RkOrder *order, RkJoinHook *hook, void *argument)
{
    const RkPick *picks;

    for (int count; (count = rk_order_next(order, &picks)) > 0;) {
        if (!job->index)
            job->index = rk_index_create(
                job->arena, job->roster,
                job->first_moving < INT32_MAX ? DRIFT_SHARE * job->reach : 0, picks, count);
        if (!take_run(job, order, picks, count, hook, argument))
            return;
    }
}
