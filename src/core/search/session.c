/*
 * session.c: device memory, vectors in the devices' form, and the order of requests.
 */
#include "core/search/session.h"

#define CYCLES_PER_SECOND 3e9
/* For each value of a row that is sent: to pack it, on any thread, and to copy it, on one. */
#define PACKING_CYCLES 1.5
#define SENDING_CYCLES 0.6
/* The rest is for the driver, and for the helper's own buffers. */
#define USABLE_SHARE 0.75
/* Products in one request, for each compute unit: little enough to tell slow from hung. */
#define GPU_PRODUCTS 0x1p32
#define OTHER_PRODUCTS 0x1p30

double rk_device_saving(const RkPass *pass, double rows, double cycles)
{
    const double dims = pass->space->dims + RK_DEVICE_STEP;

    return rows * ((cycles - PACKING_CYCLES * dims) / pass->threads - SENDING_CYCLES * dims) /
           CYCLES_PER_SECOND;
}

static size_t table_bytes(const RkSession *session, int capacity)
{
    return rk_device_vector_bytes(session->values) * capacity;
}

static bool drop_table(RkDevice *device, RkTable *table, RkTrouble *trouble)
{
    if (table->capacity == 0)
        return true;
    device->tables[table->number] = NULL;
    device->held -= table->bytes;
    table->capacity = 0;
    return rk_helper_send(&device->helper,
                          (RkRequest){.operation = RK_OP_FREE, .table = (uint32_t)table->number},
                          trouble);
}

/* A kernel cannot be cancelled, so a helper that is still at work is killed. */
static void end_session(void *argument)
{
    RkSession *session = argument;
    RkTrouble ignored;
    bool at_work = false;

    if (rk_session_is_lost(session))
        return;
    session->devices->sessions--;
    for (RkDeviceSlot *device_slot = session->device_slots;
         device_slot < session->device_slots + session->device_slot_count; device_slot++)
        at_work |= device_slot->device->helper.replies_due > 0;
    if (at_work) {
        rk_devices_stop(session->devices);
        return;
    }
    /* If a helper has died, the next to want it finds out. */
    for (RkDeviceSlot *device_slot = session->device_slots;
         device_slot < session->device_slots + session->device_slot_count; device_slot++)
        for (int role = 0; role < RK_TABLE_ROLES; role++)
            drop_table(device_slot->device, &device_slot->tables[role], &ignored);
}

static size_t scratch_stride(const RkSpace *space)
{
    return rk_round_up(space->stride + RK_MAX_LANES, RK_ALIGNMENT);
}

RkSession *rk_session_begin(RkArena *arena, RkPass *pass, double saving, const double *examples,
                            int count)
{
    RkDevices *devices = pass->host->devices;
    const uint32_t chosen = devices ? rk_devices_engage(devices, pass->host, saving) : 0;

    if (!chosen)
        return NULL;

    RkSession *session = RK_NEW(arena, RkSession, 1);

    *session =
        (RkSession){.devices = devices,
                    .generation = devices->generation,
                    .screen = rk_screen_create(arena, pass, RK_SCREEN_INT16, examples, count),
                    .values = rk_round_up(pass->space->dims, RK_DEVICE_STEP),
                    .scratch = RK_NEW(arena, float, scratch_stride(pass->space) * pass->threads),
                    .device_slots = RK_NEW_ZERO(arena, RkDeviceSlot, __builtin_popcount(chosen))};
    for (int i = 0; i < devices->count; i++)
        if (chosen >> i & 1)
            session->device_slots[session->device_slot_count++].device = &devices->all[i];
    rk_arena_defer(arena, end_session, session);
    devices->sessions++;
    if (devices->show_use)
        devices->show_use(rk_devices_in_use(devices));
    return session;
}

static double free_bytes(const RkSession *session, const RkDevice *device)
{
    const size_t limit = session->devices->memory_limit;
    const double usable =
        fmin(USABLE_SHARE * (double)device->info.memory, limit > 0 ? (double)limit : INFINITY);

    return fmax(usable - (double)device->held, 0);
}

int rk_session_room(const RkSession *session, int device_slot, double share)
{
    const RkDevice *device = session->device_slots[device_slot].device;

    return (int)fmin(
        fmin(share * free_bytes(session, device) / (double)table_bytes(session, 1),
             (double)device->info.largest_buffer / (double)rk_vector_bytes(session->values)),
        INT32_MAX);
}

/* -1 if all are taken. */
static int free_number(const RkDevice *device)
{
    for (int number = 0; number < RK_MOST_TABLES; number++)
        if (!device->tables[number])
            return number;
    return -1;
}

static bool fits(const RkSession *session, int device_slot, int capacity)
{
    return capacity <= rk_session_room(session, device_slot, 1) &&
           free_number(session->device_slots[device_slot].device) >= 0;
}

static bool make_room(const RkSession *session, int device_slot, RkTableRole role, int capacity,
                      RkTrouble *trouble)
{
    RkDevice *device = session->device_slots[device_slot].device;

    for (int number = 0; number < RK_MOST_TABLES && !fits(session, device_slot, capacity);
         number++) {
        RkTable *table = device->tables[number];

        if (table && (table->session != session || role == RK_TABLE_CENTERS) &&
            !drop_table(device, table, trouble))
            return false;
    }
    return fits(session, device_slot, capacity) ||
           rk_trouble(trouble, RK_DEVICE_NO_MEMORY, "%d %s need %zu kB, but %s has room for %d.",
                      capacity, role == RK_TABLE_CENTERS ? "centers" : "rows",
                      table_bytes(session, capacity) >> 10, device->info.name,
                      rk_session_room(session, device_slot, 1));
}

bool rk_session_reserve(RkSession *session, int device_slot, RkTableRole role, int capacity)
{
    RkDevice *device = session->device_slots[device_slot].device;
    RkTable *table = &session->device_slots[device_slot].tables[role];
    RkTrouble trouble;

    if (!drop_table(device, table, &trouble) ||
        (capacity > 0 && !make_room(session, device_slot, role, capacity, &trouble)))
        return rk_devices_fail(session->devices, &trouble);
    if (capacity == 0)
        return true;
    *table = (RkTable){free_number(device), capacity, table_bytes(session, capacity), session};
    device->tables[table->number] = table;
    device->held += table->bytes;
    return true;
}

static int buffer_vectors(const RkSession *session)
{
    return (int)(RK_BUFFER_BYTES / rk_vector_bytes(session->values));
}

bool rk_session_reserve_passing(RkSession *session, int device_slot, int least, int wanted)
{
    const int capacity = session->device_slots[device_slot].tables[RK_TABLE_PASSING].capacity;
    const int best = (int)fmax(least, fmin(fmin(wanted, buffer_vectors(session)),
                                           rk_session_room(session, device_slot, 0.5)));

    return capacity >= best || rk_session_reserve(session, device_slot, RK_TABLE_PASSING, best);
}

int rk_session_call_rows(const RkSession *session, int device_slot, bool sending)
{
    const RkDeviceInfo *info = &session->device_slots[device_slot].device->info;
    const double products =
        info->compute_units * (info->type == RK_DEVICE_GPU ? GPU_PRODUCTS : OTHER_PRODUCTS);

    return (int)fmin(fmax(products / session->centers / session->values, RK_SWEEP_TILE),
                     sending ? buffer_vectors(session) : RK_MOST_SEARCHED);
}

static RkRequest request_for(const RkSession *session, const RkDeviceCall *call, RkTableRole role)
{
    const RkTable *table = &session->device_slots[call->device_slot].tables[role];

    return (RkRequest){.operation = RK_OP_RUN,
                       .table = (uint32_t)table->number,
                       .capacity = (uint32_t)table->capacity,
                       .values = (uint32_t)session->values};
}

void rk_call_search(const RkSession *session, RkDeviceCall *call, RkTableRole role, int first,
                    int count, bool sending, int width)
{
    RkRequest *request = &call->request;

    *request = request_for(session, call, role);
    request->sent = sending ? (uint32_t)count : 0;
    request->first = (uint32_t)first;
    request->searched = (uint32_t)count;
    request->center_table =
        (uint32_t)session->device_slots[call->device_slot].tables[RK_TABLE_CENTERS].number;
    request->centers = (uint32_t)session->centers;
    request->width = (uint32_t)width;
}

static void pack(const RkSession *session, const RkDeviceCall *call, int position,
                 const double *vector, bool is_center, RkVectorHead head, int thread)
{
    const RkScreen *screen = session->screen;
    char *to = call->buffer + rk_vector_bytes(session->values) * position;

    screen->space->kernels->pack(vector, &screen->frame, RK_INT16, is_center,
                                 session->scratch + scratch_stride(screen->space) * thread,
                                 (uint32_t *)(to + sizeof head), session->values / 2, &head.terms);
    memcpy(to, &head, sizeof head);
}

void rk_call_pack_row(const RkSession *session, const RkDeviceCall *call, int position,
                      const double *row, float radius, int thread)
{
    pack(session, call, position, row, false,
         (RkVectorHead){.radius = radius, .slot = call->request.first + (uint32_t)position},
         thread);
}

static bool collect(RkSession *session, RkDeviceCall *call, void (*finish)(RkDeviceCall *, void *),
                    void *job, RkTrouble *trouble)
{
    RkDevice *device = session->device_slots[call->device_slot].device;
    uint32_t unused;

    if (!rk_helper_await(&device->helper, session->screen->pass->host, session->devices->timeout_ms,
                         0, &unused, trouble))
        return false;
    call->under_way = false;
    if (!finish)
        return true;
    finish(call, job);
    if (call->malformed)
        return rk_trouble(trouble, RK_DEVICE_BROKEN, "The helper sent an answer out of range.");
    device->rows_sent += call->request.sent;
    device->rows_searched += call->request.searched;
    device->rows_declined += call->declined;
    return true;
}

bool rk_session_pipeline(RkSession *session, bool (*prepare)(RkDeviceCall *call, void *job),
                         void (*finish)(RkDeviceCall *call, void *job), void *job)
{
    RkTrouble trouble;

    for (int buffer = 0, due = 1; due > 0; buffer = (buffer + 1) % RK_BUFFERS) {
        due = 0;
        for (int device_slot = 0; device_slot < session->device_slot_count; device_slot++) {
            RkHelper *helper = &session->device_slots[device_slot].device->helper;
            RkDeviceCall *call = &session->device_slots[device_slot].calls[buffer];

            if (call->under_way && !collect(session, call, finish, job, &trouble))
                return rk_devices_fail(session->devices, &trouble);
            *call = (RkDeviceCall){.device_slot = device_slot,
                                   .buffer = helper->window + RK_BUFFER_BYTES * buffer};
            call->under_way = prepare(call, job);
            call->request.buffer = (uint32_t)buffer;
            if (call->under_way && !rk_helper_send(helper, call->request, &trouble))
                return rk_devices_fail(session->devices, &trouble);
            due += helper->replies_due;
        }
    }
    return true;
}

typedef struct Sending {
    const RkSession *session;
    const int32_t *changed;
    int count;
    RkCenterSource *center;
    const void *source;
    int sent[RK_MOST_DEVICES];
    const RkDeviceCall *call;
} Sending;

static void pack_center(int position, int thread, void *argument)
{
    const Sending *job = argument;
    const int item = job->call->first + position, center = job->changed ? job->changed[item] : item;

    pack(job->session, job->call, position, job->center(job->source, center, thread), true,
         (RkVectorHead){.slot = (uint32_t)center}, thread);
}

static bool prepare_centers(RkDeviceCall *call, void *argument)
{
    Sending *job = argument;
    const RkSession *session = job->session;
    const int count = (int)fmin(job->count - job->sent[call->device_slot], buffer_vectors(session));

    call->first = job->sent[call->device_slot];
    call->request = request_for(session, call, RK_TABLE_CENTERS);
    call->request.sent = (uint32_t)count;
    job->sent[call->device_slot] += count;
    job->call = call;
    rk_pass_each(session->screen->pass, count, rk_session_packing_cycles(session), pack_center,
                 job);
    return count > 0;
}

bool rk_session_set_centers(RkSession *session, int count, const int32_t *changed,
                            int changed_count, RkCenterSource *center, const void *source)
{
    /* Centers that change one by one are a set that grows. */
    const double growth = changed ? 2 : 1;

    for (int device_slot = 0; device_slot < session->device_slot_count; device_slot++) {
        if (count <= session->device_slots[device_slot].tables[RK_TABLE_CENTERS].capacity)
            continue;
        changed = NULL;
        if (!rk_session_reserve(session, device_slot, RK_TABLE_PASSING, 0) ||
            !rk_session_reserve(session, device_slot, RK_TABLE_CENTERS, 0) ||
            !rk_session_reserve(
                session, device_slot, RK_TABLE_CENTERS,
                (int)fmax(count, fmin(growth * count, rk_session_room(session, device_slot, 0.9)))))
            return false;
    }
    session->centers = count;
    return rk_session_pipeline(
        session, prepare_centers, NULL,
        &(Sending){session, changed, changed ? changed_count : count, center, source, {}, NULL});
}
