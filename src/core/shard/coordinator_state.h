/*
 * coordinator_state.h: what the stages of a coordinator share.
 *
 * coordinator_sample.c makes the first model, and coordinator_polish.c improves it on all rows.
 */
#ifndef RINGKM_COORDINATOR_STATE_H
#define RINGKM_COORDINATOR_STATE_H

#include "core/observe/observer.h"
#include "core/shard/coordinator.h"

typedef void RkStage(RkCoordinator *coordinator, RkPartial *result);

struct RkCoordinator {
    RkArena *arena;
    RkOptions options;
    int64_t k;
    double tolerance;
    RkShardRequest request;
    RkStage *stage; /* takes the request's result; NULL once the fit is over */

    int64_t rows;
    RkStore *surveyed; /* the survey's sample */
    double distinct;   /* rows, by its estimate */
    double *deviations;
    double rounding; /* of the space in which the sample is fitted */

    RkModel *model;
    RkArena *model_arena;
    RkTrial *trials;
    int64_t *trial_sizes;
    int trial_count, iterations;
    int first_iteration; /* from the sample's centers, or from the last relocation's */
    bool converged;
    bool sampled_all; /* the sample had all rows, so its fit is the last */

    /* The model from before a relocation that has yet to show a lower cost; or NULL. */
    RkModel *fallback;
    RkArena *fallback_arena;
};

typedef struct RkAdoption {
    int kept;  /* of the model's clusters; empty ones come last */
    int count; /* any further centers repeat the first, so they stay empty and take far rows */
    bool keep_order; /* or else the largest comes first */
} RkAdoption;

static inline RkObserver *rk_coordinator_observer(const RkCoordinator *coordinator)
{
    return rk_arena_host(coordinator->arena)->observer;
}

/* Sets the next request, and the stage that takes its result. */
void rk_coordinator_send(RkCoordinator *coordinator, RkShardRequestKind kind, const RkModel *model,
                         RkStage *stage);

/* Makes a copy of the model the current one. Returns whether its clusters changed order. */
bool rk_coordinator_adopt(RkCoordinator *coordinator, const RkModel *model, RkAdoption how);

/*
 * Sends the first request. The stages that follow fit a sample, and go on to rk_coordinator_polish.
 */
void rk_coordinator_survey(RkCoordinator *coordinator);

/* Sends for a step from the current model, or for a count of its rows if no step is due. */
void rk_coordinator_polish(RkCoordinator *coordinator);

#endif
