/*
 * forces.c: moves points by the springs between them, with momentum, until they rest.
 *
 * The springs' energy is the stress. A step without momentum is Guttman's, which never raises it.
 * All points move at once from where they all were, so threads cannot change the outcome.
 */
#include "core/picture/forces.h"

#define MOMENTUM 0.9
#define SETTLING_STEPS 30
#define SETTLING_MOMENTUM 0.7

/* A point rests once force and speed are both below this, on a map about 1 across. */
#define REST 1e-12

/* Keeps a spring between points that coincide from dividing by 0. It then has no direction. */
#define LEAST_SQUARE 1e-200

#define CYCLES_PER_SPRING 5

typedef struct Relaxation {
    const RkField *field;
    const double *distances;
    int pitch;
    RkPoint *forces;
} Relaxation;

RkField rk_field_create(RkArena *arena, int capacity)
{
    const int padded = rk_round_up(capacity, RK_DOUBLE_LANES);

    return (RkField){0, RK_NEW_ZERO(arena, double, padded), RK_NEW_ZERO(arena, double, padded),
                     RK_NEW_ZERO(arena, double, padded)};
}

/* Sums are kept by lane, in a fixed order that the compiler can still vectorize. */
static RkPoint force_at(const RkField *field, const double *distances, RkPoint at)
{
    double sum_x[RK_DOUBLE_LANES] = {0}, sum_y[RK_DOUBLE_LANES] = {0};

    for (int first = 0; first < field->count; first += RK_DOUBLE_LANES) {
#pragma GCC unroll 1
        for (int lane = 0; lane < RK_DOUBLE_LANES; lane++) {
            const size_t i = (size_t)first + lane;
            const double x = at.x - field->x[i], y = at.y - field->y[i];
            const double apart = sqrt(x * x + y * y + LEAST_SQUARE);
            const double push = field->masses[i] * (distances[i] / apart - 1);

            sum_x[lane] += push * x;
            sum_y[lane] += push * y;
        }
    }
    return (RkPoint){(sum_x[0] + sum_x[2]) + (sum_x[1] + sum_x[3]),
                     (sum_y[0] + sum_y[2]) + (sum_y[1] + sum_y[3])};
}

/* Returns whether the point still moves. */
static bool accelerate(RkPoint *velocity, RkPoint force, double momentum)
{
    *velocity = (RkPoint){momentum * velocity->x + force.x, momentum * velocity->y + force.y};
    return fabs(force.x) + fabs(force.y) + fabs(velocity->x) + fabs(velocity->y) > REST;
}

/* Nesterov's step, which damps the stiff springs far sooner than the velocity alone would. */
static RkPoint advance(RkPoint at, RkPoint velocity, RkPoint force, double momentum)
{
    return (RkPoint){at.x + force.x + momentum * velocity.x,
                     at.y + force.y + momentum * velocity.y};
}

RkPoint rk_settle(const RkField *field, const double *distances, RkPoint start)
{
    RkPoint at = start, velocity = {0, 0};
    bool moves = true;

    for (int step = 0; moves && step < SETTLING_STEPS; step++) {
        const RkPoint force = force_at(field, distances, at);

        moves = accelerate(&velocity, force, SETTLING_MOMENTUM);
        at = advance(at, velocity, force, SETTLING_MOMENTUM);
    }
    return at;
}

static void find_force(int point, int thread, void *argument)
{
    const Relaxation *job = argument;

    (void)thread;
    job->forces[point] = force_at(job->field, job->distances + (size_t)point * job->pitch,
                                  (RkPoint){job->field->x[point], job->field->y[point]});
}

void rk_relax(RkPass *pass, RkField *field, const double *distances, int pitch, int steps)
{
    Relaxation job = {field, distances, pitch, RK_NEW(pass->arena, RkPoint, field->count)};
    RkPoint *velocities = RK_NEW_ZERO(pass->arena, RkPoint, field->count);
    bool moves = true;

    for (int step = 0; moves && step < steps; step++) {
        /* The first forces are large, and momentum would fling points past one another. */
        const double momentum = fmin(MOMENTUM, step / (step + 3.0));

        rk_pass_each(pass, field->count, CYCLES_PER_SPRING * field->count, find_force, &job);
        moves = false;
        for (int i = 0; i < field->count; i++) {
            moves |= accelerate(&velocities[i], job.forces[i], momentum);

            const RkPoint at = advance((RkPoint){field->x[i], field->y[i]}, velocities[i],
                                       job.forces[i], momentum);

            field->x[i] = at.x;
            field->y[i] = at.y;
        }
    }
    rk_free(velocities);
    rk_free(job.forces);
}
