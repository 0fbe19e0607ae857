/*
 * forces.c: moves points by the springs between them, with momentum.
 *
 * The springs' energy is the stress, and a step without momentum is Guttman's. All points move at
 * once from where they all were, so threads cannot change the outcome.
 */
#include "core/picture/forces.h"

#define MOMENTUM 0.9

/* A journey is over when so many steps have lowered the stress by less than this share. */
#define PATIENCE 25
#define LEAST_GAIN 1e-3

/* Keeps a spring between points that coincide from dividing by 0. It then has no direction. */
#define LEAST_SQUARE 1e-200

#define CYCLES_PER_SPRING 5

typedef struct Load {
    RkPoint force;
    double stress;
} Load;

typedef struct Body {
    RkPoint at, velocity;
} Body;

typedef struct Relaxation {
    RkJourney journey;
    Body *bodies;
    Load *loads;
} Relaxation;

static double *places_at(const RkJourney *journey, int step)
{
    return journey->places + (size_t)step * 2 * journey->springs.pitch;
}

static double total_of(const double lanes[RK_DOUBLE_LANES])
{
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

/* Sums are kept by lane: a fixed order, which the compiler can still vectorize. */
static Load load_at(const RkJourney *journey, int step, const double *distances, RkPoint at)
{
    const double *xs = places_at(journey, step), *ys = xs + journey->springs.pitch;
    const double *masses = journey->springs.masses;
    double sum_x[RK_DOUBLE_LANES] = {}, sum_y[RK_DOUBLE_LANES] = {};
    double stress[RK_DOUBLE_LANES] = {};

    for (size_t first = 0; first < (size_t)journey->springs.count; first += RK_DOUBLE_LANES) {
        for (size_t lane = 0, i = first; lane < RK_DOUBLE_LANES; lane++, i++) {
            const double x = at.x - xs[i], y = at.y - ys[i];
            const double apart = sqrt(x * x + y * y + LEAST_SQUARE);
            const double strain = distances[i] - apart, push = masses[i] * strain;

            sum_x[lane] += push / apart * x;
            sum_y[lane] += push / apart * y;
            stress[lane] += push * strain;
        }
    }
    return (Load){{total_of(sum_x), total_of(sum_y)}, total_of(stress)};
}

/* Nesterov's step. The first forces are large, and full momentum would fling points too far. */
static void advance(Body *body, RkPoint force, int step)
{
    const double momentum = fmin(MOMENTUM, step / (step + 3.0));

    body->velocity.x = momentum * body->velocity.x + force.x;
    body->velocity.y = momentum * body->velocity.y + force.y;
    body->at.x += force.x + momentum * body->velocity.x;
    body->at.y += force.y + momentum * body->velocity.y;
}

static void find_load(int point, int, void *argument)
{
    const Relaxation *job = argument;
    const RkSprings *springs = &job->journey.springs;

    job->loads[point] =
        load_at(&job->journey, job->journey.steps,
                springs->distances + (size_t)point * springs->pitch, job->bodies[point].at);
}

/* Notes where the bodies are, and finds their loads and the stress there. */
static void record_step(RkPass *pass, Relaxation *job)
{
    const RkJourney *journey = &job->journey;
    const int count = journey->springs.count, pitch = journey->springs.pitch;
    double *places = places_at(journey, journey->steps), stress = 0;

    memset(places, 0, rk_journey_bytes(pitch, 0));
    for (int i = 0; i < count; i++) {
        places[i] = job->bodies[i].at.x;
        places[pitch + i] = job->bodies[i].at.y;
    }
    rk_pass_each(pass, count, CYCLES_PER_SPRING * count, find_load, job);
    for (int i = 0; i < count; i++)
        stress += journey->springs.masses[i] * job->loads[i].stress;
    journey->stresses[journey->steps] = stress;
}

static bool is_over(const RkJourney *journey)
{
    const double *now = &journey->stresses[journey->steps];

    return *now < RK_EXACT_STRESS ||
           (journey->steps >= PATIENCE && fabs(now[-PATIENCE] - *now) < LEAST_GAIN * *now);
}

RkJourney rk_relax(RkArena *arena, RkPass *pass, RkSprings springs, const RkPoint *starts,
                   int most_steps)
{
    Relaxation job = {{springs, 0, rk_alloc(arena, rk_journey_bytes(springs.pitch, most_steps)),
                       RK_NEW(arena, double, most_steps + 1)},
                      RK_NEW(arena, Body, springs.count),
                      RK_NEW(arena, Load, springs.count)};

    for (int i = 0; i < springs.count; i++)
        job.bodies[i] = (Body){starts[i], {0, 0}};
    record_step(pass, &job);
    while (job.journey.steps < most_steps && !is_over(&job.journey)) {
        for (int i = 0; i < springs.count; i++)
            advance(&job.bodies[i], job.loads[i].force, job.journey.steps);
        job.journey.steps++;
        record_step(pass, &job);
    }
    rk_free(job.bodies);
    rk_free(job.loads);
    return job.journey;
}

double rk_least_stress(const RkJourney *journey)
{
    double least = INFINITY;

    for (int step = 0; step <= journey->steps; step++)
        least = fmin(least, journey->stresses[step]);
    return least;
}

void rk_shorten(RkJourney *journey, double slack)
{
    const double enough = rk_least_stress(journey) * (1 + slack);
    int step = 0;

    while (journey->stresses[step] > enough)
        step++;
    journey->steps = step;
}

RkPoint rk_destination(const RkJourney *journey, int point)
{
    const double *places = places_at(journey, journey->steps);

    return (RkPoint){places[point], places[journey->springs.pitch + point]};
}

RkPoint rk_follow(const RkJourney *journey, const double *distances, RkPoint start)
{
    Body body = {start, {0, 0}};

    for (int step = 0; step < journey->steps; step++)
        advance(&body, load_at(journey, step, distances, body.at).force, step);
    return body.at;
}
