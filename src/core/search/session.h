/*
 * session.h: one job's use of the devices: its tables on them, and the relay that keeps them busy.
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

/* One request, from the filling of its pane to the reading of its answers. */
typedef struct RkRun {
    int seat;
    char *pane;
    RkRequest request;
    int first, end; /* the caller's */
    bool under_way;
    atomic_bool malformed;
    atomic_int declined;
} RkRun;

typedef struct RkSeat {
    RkDevice *device;
    RkTable tables[RK_TABLE_ROLES];
    RkRun runs[RK_PANES];
} RkSeat;

typedef struct RkSession {
    RkDevices *devices;
    uint64_t generation;
    const RkScreen *screen; /* its frame is the devices' */
    int values;             /* in a vector, padded */
    int centers;
    float *scratch;
    int seat_count;
    RkSeat *seats;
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
int rk_session_room(const RkSession *session, int seat, double share);

/*
 * Replaces a table with an empty one, or with none if capacity is 0. To make room it may drop any
 * table of another session, and for centers also this one's rows. So each search sets its centers
 * first, and then looks at what is left of its other tables.
 */
bool rk_session_reserve(RkSession *session, int seat, RkTableRole role, int capacity);

/* Makes sure of a passing table for least rows, and for up to wanted if there is room. */
bool rk_session_reserve_passing(RkSession *session, int seat, int least, int wanted);

/* Dense and prepared. It need last only until the thread asks for another. */
typedef const double *RkCenterSource(const void *source, int center, int thread);

/* From now on there are count centers. Those listed have changed, or all if changed is NULL. */
bool rk_session_set_centers(RkSession *session, int count, const int32_t *changed,
                            int changed_count, RkCenterSource *center, const void *source);

/* The most rows for one run: what a pane holds if they are sent, and a device soon searches. */
int rk_session_run_rows(const RkSession *session, int seat, bool sending);

/* Asks for the answers of count rows of a table. If sending, they are packed into the pane. */
void rk_run_search(const RkSession *session, RkRun *run, RkTableRole role, int first, int count,
                   bool sending, int width);

/* About what packing one vector costs. */
static inline double rk_session_packing_cycles(const RkSession *session)
{
    return 50 + 3.0 * session->values;
}

/* Any thread may call these two. The reach is in the screen's units. */
void rk_run_pack_row(const RkSession *session, const RkRun *run, int position, const double *row,
                     float reach, int thread);
static inline const char *rk_run_answer(const RkRun *run, int position)
{
    return run->pane + rk_answer_bytes(run->request.width) * position;
}

/*
 * Has each device do runs, two at a time, until prepare has no more for it. finish, unless NULL,
 * reads a run's answers and sets its malformed and declined.
 */
bool rk_session_relay(RkSession *session, bool (*prepare)(RkRun *run, void *job),
                      void (*finish)(RkRun *run, void *job), void *job);

#endif
