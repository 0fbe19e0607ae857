/*
 * gather.c: the one-row-at-a-time result, from searches in parallel.
 *
 * A batch of rows is searched against the centers as they are, and then replayed in order. By a
 * row's turn a center has either stayed within the index's drift of its snapshot, or been inserted
 * again and is among the recent. So the row need only look again at the runners-up that its search
 * evaluated, and at the recent. Its best center may also have moved off, and let in one that the
 * search did not reach; the radius has some slack for that, and past it the row is searched afresh.
 */
#include "core/threshold/gather.h"

/* A row with more is searched afresh when its turn comes. */
#define MOST_RUNNERS_UP 10
/* As a share of the threshold. More means fewer centers to insert again, and more runners-up. */
#define DRIFT_SHARE 0.025

typedef struct RunnersUp {
    double margin; /* twice the drift: how far a center can get from where it was evaluated */
    int count;     /* -1 if there were too many */
    int32_t centers[MOST_RUNNERS_UP];
    double distances[MOST_RUNNERS_UP];
} RunnersUp;

struct RkGathering {
    RkArena *arena;
    RkCenterSet *center_set;
    RkIndex *index;
    double threshold, radius;
    int first_moving;
    int64_t rows_done;
    double *drifts; /* by center: the length of its path since it was inserted */
    int drift_capacity;
    bool has_recent; /* a center has been inserted since the batch was searched */
    RkQuery *queries;
    RunnersUp *runners_up;
    int batch_capacity;
};

RkGathering *rk_gather_start(RkArena *arena, RkCenterSet *center_set, double threshold,
                             int first_moving)
{
    RkGathering *job = RK_NEW_ZERO(arena, RkGathering, 1);

    job->arena = arena;
    job->center_set = center_set;
    job->threshold = threshold;
    job->radius = rk_threshold_radius(center_set->pass->space, threshold);
    job->first_moving = first_moving;
    job->rows_done = center_set->count;
    return job;
}

static void visit_runner_up(RkQuery *query, int center, double square)
{
    RunnersUp *runners_up = query->state;
    const double distance = sqrt(square);
    int kept = 0;

    rk_visit_nearest(query, center, square);
    if (runners_up->count < 0 || distance > query->radius + runners_up->margin)
        return;
    for (int i = 0; i < runners_up->count; i++) {
        runners_up->centers[kept] = runners_up->centers[i];
        runners_up->distances[kept] = runners_up->distances[i];
        kept += runners_up->centers[i] != center &&
                runners_up->distances[i] <= query->radius + runners_up->margin;
    }
    runners_up->count = kept < MOST_RUNNERS_UP ? kept + 1 : -1;
    if (kept < MOST_RUNNERS_UP) {
        runners_up->centers[kept] = center;
        runners_up->distances[kept] = distance;
    }
}

/* A best center that is the only one listed, and was not inserted again, is within the slack. */
static bool is_unchallenged(const RkGathering *job, const RkQuery *searched)
{
    const RunnersUp *runners_up = searched->state;

    return !job->has_recent && runners_up->count == 1 && searched->radius < job->radius &&
           rk_is_within(job->center_set->pass->space, searched->radius * searched->radius,
                        job->threshold);
}

/* The nearest center now, if any is within the threshold; otherwise -1. */
static int replay(const RkGathering *job, const RkQuery *searched)
{
    if (is_unchallenged(job, searched))
        return searched->nearest;

    const RunnersUp *runners_up = searched->state;
    RkQuery query = rk_nearest_query(searched->record, job->radius);

    query.notes = searched->notes;
    if (runners_up->count > 0) {
        RkTile *tile = rk_query_open(job->index, &query, 0);

        rk_query_evaluate(job->index, &query, tile, searched->nearest);
        for (int i = 0; i < runners_up->count; i++)
            if (runners_up->centers[i] != searched->nearest &&
                runners_up->distances[i] <= query.radius + runners_up->margin)
                rk_query_evaluate(job->index, &query, tile, runners_up->centers[i]);
    }
    if (runners_up->count >= 0)
        job->index->search_one(job->index, &query, true);
    if (runners_up->count < 0 || query.radius > searched->radius)
        job->index->search_one(job->index, &query, false);
    return rk_is_within(job->center_set->pass->space, query.square, job->threshold) &&
                   query.nearest >= 0
               ? query.nearest
               : -1;
}

static void insert(RkGathering *job, int center)
{
    job->drifts[center] = 0;
    job->index->insert(job->index, center);
    job->has_recent = true;
}

static int found_cluster(RkGathering *job, RkRecord row)
{
    const int center =
        rk_center_set_add(job->center_set, rk_center_set_plain_row(job->center_set, row), 1);

    while (center >= job->drift_capacity)
        RK_GROW(job->arena, job->drifts, job->drift_capacity);
    insert(job, center);
    return center;
}

static void join_cluster(RkGathering *job, int center, RkRecord row)
{
    if (center < job->first_moving)
        return;
    job->drifts[center] += rk_radius_beyond(rk_center_set_join(job->center_set, center, row));
    if (job->drifts[center] > job->index->drift)
        insert(job, center);
}

static void search_batch(RkGathering *job, const RkPick *picks, int count)
{
    if (count > job->batch_capacity) {
        if (job->queries)
            rk_free(job->queries);
        job->batch_capacity = 2 * count;
        job->queries =
            rk_alloc(job->arena, (sizeof(RkQuery) + sizeof(RunnersUp)) * job->batch_capacity);
        job->runners_up = (RunnersUp *)(job->queries + job->batch_capacity);
    }
    for (int i = 0; i < count; i++) {
        /* The 2^-30 is for the judge's rounding, as in rk_radius_beyond. */
        job->runners_up[i].margin = 2 * job->index->drift + job->radius * 0x1p-30;
        job->runners_up[i].count = 0;
        job->queries[i] = rk_nearest_query(picks[i].record, job->radius);
        job->queries[i].visit = visit_runner_up;
        job->queries[i].state = &job->runners_up[i];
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

            rk_answer_peek(job->center_set->pass->observer);
            if (i + 1 < batch && job->queries[i + 1].nearest >= 0)
                rk_center_set_fetch_whole(job->center_set, job->queries[i + 1].nearest);

            int center = replay(job, &job->queries[i]);

            if (center < 0)
                center = found_cluster(job, pick->record);
            else
                join_cluster(job, center, pick->record);
            rk_poll(job->center_set->pass->host);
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
                job->arena, job->center_set,
                job->first_moving < INT32_MAX ? DRIFT_SHARE * job->radius : 0, picks, count);
        if (!take_run(job, order, picks, count, hook, argument))
            return;
    }
}
