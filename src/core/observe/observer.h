/*
 * observer.h: how a fit shows its progress, lends its model so far, and learns that it is to
 * finish.
 *
 * Only the host's own thread uses an observer. Everything here accepts NULL, for a fit that nobody
 * can watch. Nothing but a request to finish may change a result.
 */
#ifndef RINGKM_OBSERVER_H
#define RINGKM_OBSERVER_H

#include <stdatomic.h>

#include "core/observe/snapshot.h"

typedef enum RkPhase {
    RK_PHASE_LOADING,
    RK_PHASE_PREPARING,
    RK_PHASE_SEEDING,
    RK_PHASE_SEARCHING,
    RK_PHASE_ITERATING,
    RK_PHASE_GATHERING,
    RK_PHASE_ABSORBING,
    RK_PHASE_SETTLING,
    RK_PHASE_COUNTING
} RkPhase;

/* What is not known, in any gauge. */
#define RK_UNKNOWN (-1)

/* Another process may use these at any time, so two gauges may be from different moments. */
typedef struct RkGauges {
    atomic_int phase;
    _Atomic double share; /* of the phase that is done; if unknown, that of the rows done */
    _Atomic int64_t rows_done;
    atomic_int threads;
    atomic_int run, runs; /* of k-means, over all restarts and all k */
    atomic_int iteration;
    atomic_int clusters, significant;
    _Atomic double cost;
    atomic_bool has_model;

    /* Watchers set these. */
    atomic_bool watched;
    atomic_bool asked;
    atomic_bool finishing;
} RkGauges;

typedef struct RkObserver RkObserver;
struct RkObserver {
    RkGauges *gauges;

    /* Takes a snapshot for whoever has asked. Threads may be running, so it must not longjmp. */
    void (*answer)(RkObserver *observer);

    RkSnapshotWriter *write_snapshot; /* NULL while there is no model */
    const void *subject;
    bool in_flux; /* the subject is being changed, so whoever asks must wait */

    const struct RkStore *counted; /* passes over this store show in rows_done */
};

#define RK_GAUGE(gauges, name) atomic_load_explicit(&(gauges)->name, memory_order_relaxed)
#define RK_SET_GAUGE(gauges, name, value)                                                          \
    atomic_store_explicit(&(gauges)->name, value, memory_order_relaxed)

/* The value is worked out only if there is an observer. */
#define RK_REPORT(observer, name, value)                                                           \
    do {                                                                                           \
        if (observer)                                                                              \
            RK_SET_GAUGE((observer)->gauges, name, value);                                         \
    } while (0)

/* As they are before a fit. Leaves those that watchers set. */
void rk_gauges_clear(RkGauges *gauges);

/* Passes over the store, which may be NULL, are to show in rows_done. */
void rk_enter_phase(RkObserver *observer, RkPhase phase, const struct RkStore *counted);

/* The subject must last until the next offer, and be whole wherever the fit attends. */
void rk_offer(RkObserver *observer, RkSnapshotWriter *write_snapshot, const void *subject);

/* Offers a whole model, and reports its clusters. */
void rk_offer_model(RkObserver *observer, const RkModel *model);

static inline void rk_set_in_flux(RkObserver *observer, bool in_flux)
{
    if (observer)
        observer->in_flux = in_flux;
}

/* Answers a peek, if one is waiting. Every pass over rows does this between tiles. */
static inline void rk_answer_peek(RkObserver *observer)
{
    if (observer && RK_GAUGE(observer->gauges, asked) && observer->write_snapshot &&
        !observer->in_flux)
        observer->answer(observer);
}

/* Once true, it stays so. */
static inline bool rk_is_finishing(const RkObserver *observer)
{
    return observer && RK_GAUGE(observer->gauges, finishing);
}

#endif
