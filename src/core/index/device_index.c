/*
 * device_index.c: an index that searches batches on the devices, in front of one on the CPU.
 *
 * The CPU's answers single queries, and those for which a shortlist is not enough. A center's
 * snapshot is taken at the first search after it is inserted, and so lies on the path that the
 * drift allows for.
 */
#include "core/device/reply.h"
#include "core/index/index.h"
#include "core/search/session.h"

/* Enough rows to fill a device, and to make the wait for it a small share. */
#define BATCH_ROWS 4096
/* A guess at what a query costs the CPU for each center, if it is in the peak index. */
#define PEAK_CYCLES 0.25

typedef struct DeviceIndex {
    RkIndex index;
    RkIndex *inner;
    const double *examples;
    int example_count;
    double center_cycles;

    RkSession *session; /* NULL until they are worth it */
    int centers;
    int32_t *inserted; /* since the last search */
    bool *is_inserted;
    int inserted_count, inserted_capacity, flag_capacity;
} DeviceIndex;

static void insert(RkIndex *index, int center)
{
    DeviceIndex *self = (DeviceIndex *)index;

    self->inner->insert(self->inner, center);
    if (center == self->flag_capacity) {
        RK_GROW(index->arena, self->is_inserted, self->flag_capacity);
        RK_GROW(index->arena, self->inserted, self->inserted_capacity);
    }
    if (center == self->centers)
        self->is_inserted[self->centers++] = false;
    if (!self->is_inserted[center])
        self->inserted[self->inserted_count++] = center;
    self->is_inserted[center] = true;
}

static const double *center_of(const void *center_set, int center, int thread)
{
    return rk_center_set_center(center_set, center, thread);
}

static bool send_centers(DeviceIndex *self)
{
    const int count = self->inserted_count;

    for (; self->inserted_count > 0; self->inserted_count--)
        self->is_inserted[self->inserted[self->inserted_count - 1]] = false;
    return rk_session_set_centers(self->session, self->centers, self->inserted, count, center_of,
                                  self->index.center_set);
}

typedef struct Searching {
    const DeviceIndex *self;
    RkQuery *queries;
    bool *answered;
    int count, next;
    double slack; /* the most of any query */
    RkDeviceCall *call;
} Searching;

static void pack_query(int position, int thread, void *argument)
{
    const Searching *job = argument;
    const RkIndex *index = &job->self->index;
    const RkSession *session = job->self->session;
    const RkQuery *query = &job->queries[job->call->first + position];

    rk_call_pack_row(session, job->call, position,
                     rk_tile_dense(rk_query_open(index, query, thread), 0),
                     rk_screen_at_least(session->screen, query->radius + index->drift), thread);
}

static bool prepare_call(RkDeviceCall *call, void *argument)
{
    Searching *job = argument;
    const RkSession *session = job->self->session;
    const int share = 1 + job->count / session->device_slot_count;
    const int count =
        (int)fmin(fmin(job->count - job->next, share),
                  fmin(rk_session_call_rows(session, call->device_slot, true),
                       session->device_slots[call->device_slot].tables[RK_TABLE_PASSING].capacity));

    call->first = job->next;
    call->end = job->next += count;
    rk_call_search(session, call, RK_TABLE_PASSING, 0, count, true, RK_WIDEST_ANSWER);
    /* The nearest center may have drifted away from the row, and another toward it. */
    call->request.margin =
        rk_screen_at_least(session->screen, job->slack + 2 * job->self->index.drift);
    job->call = call;
    rk_pass_each(job->self->index.pass, count, rk_session_packing_cycles(session), pack_query, job);
    return count > 0;
}

static void evaluate_shortlist(int position, int thread, void *argument)
{
    const Searching *job = argument;
    const RkIndex *index = &job->self->index;
    RkQuery *query = &job->queries[job->call->first + position];
    int32_t shortlist[RK_WIDEST_ANSWER];
    double least = INFINITY;
    float low;

    if (!rk_read_answer(rk_call_answer(job->call, position), RK_WIDEST_ANSWER, job->self->centers,
                        isinf(query->radius), &low, shortlist)) {
        atomic_store(&job->call->malformed, true);
        return;
    }
    if (shortlist[0] == RK_TOO_MANY) {
        atomic_fetch_add(&job->call->declined, 1);
        return;
    }

    RkTile *tile = shortlist[0] == RK_NO_MORE ? NULL : rk_query_open(index, query, thread);

    for (int i = 0; i < RK_WIDEST_ANSWER && shortlist[i] != RK_NO_MORE; i++)
        least = fmin(least, rk_query_evaluate(index, query, tile, shortlist[i]));
    query->notes = NULL;
    /* A visitor that looks beyond the nearest center needs more than the shortlist. */
    job->answered[job->call->first + position] =
        query->radius <= rk_radius_beyond(least) + job->slack;
}

static void finish_call(RkDeviceCall *call, void *argument)
{
    Searching *job = argument;
    RkPass *pass = job->self->index.pass;

    job->call = call;
    rk_pass_each(pass, call->end - call->first, 100 + 3.0 * pass->space->stride, evaluate_shortlist,
                 job);
}

/* Whether the devices are to search this batch. */
static bool engage(DeviceIndex *self, const RkQuery *queries, int count)
{
    RkIndex *index = &self->index;

    /* Searches from a center, or past one, look beyond the nearest. */
    if (count == 0 || self->centers == 0 || queries->is_center || queries->except >= 0)
        return false;
    if (!self->session)
        self->session = rk_session_begin(
            index->arena, index->pass,
            rk_device_saving(index->pass, count, self->center_cycles * self->centers),
            self->examples, self->example_count);

    const bool engaged = self->session && !rk_session_is_lost(self->session);

    index->batch_rows = (int)fmax(self->inner->batch_rows, engaged ? BATCH_ROWS : 0);
    return engaged;
}

static void search_on_devices(DeviceIndex *self, Searching *job)
{
    RkSession *session = self->session;

    for (int i = 0; i < job->count; i++)
        job->slack = fmax(job->slack, job->queries[i].slack);
    if (!send_centers(self))
        return;
    for (int device_slot = 0; device_slot < session->device_slot_count; device_slot++)
        if (!rk_session_reserve_passing(session, device_slot, 1,
                                        1 + job->count / session->device_slot_count))
            return;
    rk_session_pipeline(session, prepare_call, finish_call, job);
}

static void search(RkIndex *index, RkQuery *queries, int count)
{
    DeviceIndex *self = (DeviceIndex *)index;

    if (!engage(self, queries, count)) {
        self->inner->search(self->inner, queries, count);
        return;
    }

    Searching job = {self, queries, RK_NEW_ZERO(index->arena, bool, count), .count = count};
    int left = 0;

    search_on_devices(self, &job);
    for (int i = 0; i < count; i++)
        left += !job.answered[i];

    RkQuery *rest = RK_NEW(index->arena, RkQuery, left);

    for (int i = 0, at = 0; i < count; i++)
        if (!job.answered[i])
            rest[at++] = queries[i];
    self->inner->search(self->inner, rest, left);
    for (int i = 0, at = 0; i < count; i++)
        if (!job.answered[i])
            queries[i] = rest[at++];
    rk_free(rest);
    rk_free(job.answered);
}

static void search_one(RkIndex *index, RkQuery *query, bool only_recent)
{
    RkIndex *inner = ((DeviceIndex *)index)->inner;

    inner->search_one(inner, query, only_recent);
}

RkIndex *rk_device_index_create(RkIndex *inner, bool has_peaks, const double *examples, int count)
{
    DeviceIndex *self = RK_NEW(inner->arena, DeviceIndex, 1);
    const RkScreen dense =
        rk_screen_as(&(RkScreen){.space = inner->pass->space}, rk_untried_kind(inner->pass->space));

    *self = (DeviceIndex){.index = *inner,
                          .inner = inner,
                          .examples = examples,
                          .example_count = count,
                          .center_cycles =
                              has_peaks ? PEAK_CYCLES : rk_sweep_cycles(&dense, 1024) / 1024};
    self->index.insert = insert;
    self->index.search = search;
    self->index.search_one = search_one;
    return &self->index;
}
