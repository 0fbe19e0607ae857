/*
 * session.h: one job's use of the devices: its tables on them, and the pipeline that keeps them
 * busy.
 *
 * A call that returns false has met a fault that the host survives. The session is then lost, and
 * the CPU does the work.
 */
#ifndef RINGKM_SESSION_H
#define RINGKM_SESSION_H

#include "core/device/devices.h"
#include "core/search/screen.h"

typedef enum RkTableRole {
    RK_TABLE_CENTERS,
    RK_TABLE_RESIDENT, /* rows that stay from one search to the next */
    RK_TABLE_PASSING,  /* a tile of rows that do not */
    RK_TABLE_ROLES
} RkTableRole;

/* One request, from the filling of its buffer to the reading of its answers. */
typedef struct RkDeviceCall {
    int device_slot;
    char *buffer;
    RkRequest request;
    int first, end; /* the caller's */
    bool under_way;
    atomic_bool malformed;
    atomic_int declined;
} RkDeviceCall;

typedef struct RkDeviceSlot {
    RkDevice *device;
    RkTable tables[RK_TABLE_ROLES];
    RkDeviceCall calls[RK_BUFFERS];
} RkDeviceSlot;

typedef struct RkSession {
    RkDevices *devices;
    uint64_t generation;
    const RkScreen *screen; /* its frame is the devices' */
    int values;             /* in a vector, padded */
    int centers;
    float *scratch;
    int device_slot_count;
    RkDeviceSlot *device_slots;
} RkSession;

/* Seconds that devices promise to save on rows that cost the CPU this many cycles each. */
double rk_device_saving(const RkPass *pass, double rows, double cycles);

/* NULL if the CPU is to do the job. Its tables are dropped with the arena. */
RkSession *rk_session_begin(RkArena *arena, RkPass *pass, double saving, const double *examples,
                            int count);

static inline bool rk_session_is_lost(const RkSession *session)
{
    return session->generation != session->devices->generation;
}

/* How many vectors a new table could hold in this share of the device's free memory. */
int rk_session_room(const RkSession *session, int device_slot, double share);

/*
 * Replaces a table with an empty one, or with none if capacity is 0. To make room it may drop any
 * table of another session, and for centers also this one's rows. So each search sets its centers
 * first, and then looks at what is left of its other tables.
 */
bool rk_session_reserve(RkSession *session, int device_slot, RkTableRole role, int capacity);

/* Makes sure of a passing table for least rows, and for up to wanted if there is room. */
bool rk_session_reserve_passing(RkSession *session, int device_slot, int least, int wanted);

/* Dense and prepared. It need last only until the thread asks for another. */
typedef const double *RkCenterSource(const void *source, int center, int thread);

/* From now on there are count centers. Those listed have changed, or all if changed is NULL. */
bool rk_session_set_centers(RkSession *session, int count, const int32_t *changed,
                            int changed_count, RkCenterSource *center, const void *source);

/* The most rows for one call: what a buffer holds if they are sent, and a device soon searches. */
int rk_session_call_rows(const RkSession *session, int device_slot, bool sending);

/* Asks for the answers of count rows of a table. If sending, they are packed into the buffer. */
void rk_call_search(const RkSession *session, RkDeviceCall *call, RkTableRole role, int first,
                    int count, bool sending, int width);

/* About what packing one vector costs. */
static inline double rk_session_packing_cycles(const RkSession *session)
{
    return 50 + 3.0 * session->values;
}

/* Any thread may call these two. The radius is in the screen's units. */
void rk_call_pack_row(const RkSession *session, const RkDeviceCall *call, int position,
                      const double *row, float radius, int thread);
static inline const char *rk_call_answer(const RkDeviceCall *call, int position)
{
    return call->buffer + rk_answer_bytes(call->request.width) * position;
}

/*
 * Has each device do calls, two at a time, until prepare has no more for it. finish, unless NULL,
 * reads a call's answers and sets its malformed and declined.
 */
bool rk_session_pipeline(RkSession *session, bool (*prepare)(RkDeviceCall *call, void *job),
                         void (*finish)(RkDeviceCall *call, void *job), void *job);

#endif
