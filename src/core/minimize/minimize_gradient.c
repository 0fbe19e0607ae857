/*
 * minimize_gradient.c: BFGS on finite differences, with its steps projected onto the box.
 */
#include <float.h>
#include <string.h>

#include "core/minimize/minimize_local.h"

/* In the box's scale. Short steps keep a search in the basin where it began. */
#define FIRST_STEP 0.02
#define LONGEST_STEP 0.2

/* As a share for a small step. */
#define SHORTEST_STEP 1e-13

typedef struct Descent {
    RkBox *box;
    int dims;
    double spacing;
    RkBoxPoint *point, trial;
    double *gradient;
    bool *pinned;    /* on a bound that the gradient pushes against */
    double *inverse; /* the estimate of the inverse Hessian */
    bool has_inverse;
    double *direction;
    double *step, *change; /* of the point and of the gradient, in the last iteration */
} Descent;

static double dot(const double *a, const double *b, int dims)
{
    double sum = 0;

    for (int i = 0; i < dims; i++)
        sum += a[i] * b[i];
    return sum;
}

static double largest_magnitude(const double *vector, int dims)
{
    double largest = 0;

    for (int i = 0; i < dims; i++)
        largest = fmax(largest, fabs(vector[i]));
    return largest;
}

/* Central, but one-sided next to a bound or an infeasible point; 0 if neither side will do. */
static double slope_along(Descent *descent, int axis)
{
    const RkBoxPoint *point = descent->point;
    const double step = rk_box_small_step(descent->box, axis, point->at[axis], descent->spacing);
    RkBoxPoint *probe = &descent->trial;
    double at[2], values[2];

    for (int side = 0; side < 2; side++) {
        rk_point_copy(descent->box, probe, point);
        probe->at[axis] += side ? step : -step;
        rk_box_evaluate(descent->box, probe);

        const RkBoxPoint *end = probe->value < INFINITY ? probe : point;

        at[side] = end->at[axis];
        values[side] = end->value;
    }
    return at[1] > at[0] ? (values[1] - values[0]) / (at[1] - at[0]) : 0;
}

static void measure_gradient(Descent *descent)
{
    for (int i = 0; i < descent->dims; i++) {
        const RkAxis *axis = &descent->box->axes[i];
        const double slope = slope_along(descent, i);

        descent->change[i] = slope - descent->gradient[i];
        descent->gradient[i] = slope;
        descent->pinned[i] = descent->point->at[i] == (slope > 0 ? axis->lower : axis->upper);
        if (descent->pinned[i])
            descent->change[i] = descent->gradient[i] = 0;
    }
}

/* Multiplies by the block of the inverse that belongs to the coordinates that may move. */
static void apply_inverse(const Descent *descent, const double *vector, double *product)
{
    const int dims = descent->dims;

    for (int i = 0; i < dims; i++)
        product[i] =
            descent->pinned[i] ? 0 : dot(descent->inverse + (size_t)i * dims, vector, dims);
}

static void learn_curvature(Descent *descent)
{
    const int dims = descent->dims;
    const double *step = descent->step, *change = descent->change;
    const double curvature = dot(step, change, dims);
    double *expected = descent->direction;

    /* Otherwise the estimate would cease to be positive definite. */
    if (!(curvature > 0))
        return;
    if (!descent->has_inverse) {
        const double diagonal = dot(step, step, dims) / curvature;

        for (int i = 0; i < dims * dims; i++)
            descent->inverse[i] = i % (dims + 1) == 0 ? diagonal : 0;
        descent->has_inverse = true;
    }
    apply_inverse(descent, change, expected);

    const double gain = 1 + dot(change, expected, dims) / curvature;

    for (int i = 0; i < dims; i++)
        for (int j = 0; j < dims; j++)
            descent->inverse[i * dims + j] +=
                (gain * step[i] * step[j] - expected[i] * step[j] - step[i] * expected[j]) /
                curvature;
}

/* Sets an uphill direction whose largest element is 1, and returns how far to go against it. */
static double choose_direction(Descent *descent)
{
    if (descent->has_inverse)
        apply_inverse(descent, descent->gradient, descent->direction);
    else
        memcpy(descent->direction, descent->gradient, sizeof(double) * descent->dims);

    const double length = largest_magnitude(descent->direction, descent->dims);

    for (int i = 0; i < descent->dims; i++)
        descent->direction[i] /= length;
    return descent->has_inverse ? fmin(length, LONGEST_STEP) : FIRST_STEP;
}

/* Moves the point by this length, if that lowers it. */
static bool try_step(Descent *descent, double length)
{
    RkBoxPoint *point = descent->point, *trial = &descent->trial;

    for (int i = 0; i < descent->dims; i++)
        trial->at[i] = point->at[i] - length * descent->direction[i];
    rk_box_evaluate(descent->box, trial);
    if (trial->value >= point->value)
        return false;
    for (int i = 0; i < descent->dims; i++)
        descent->step[i] += trial->at[i] - point->at[i];
    rk_point_copy(descent->box, point, trial);
    return true;
}

static bool is_worth_trying(const Descent *descent, double length, double slope)
{
    /* Written so that the NaN of a zero or overflowed gradient also fails. */
    if (!(length * slope > DBL_EPSILON * fabs(descent->point->value)))
        return false;
    for (int i = 0; i < descent->dims; i++)
        if (fabs(length * descent->direction[i]) >
            rk_box_small_step(descent->box, i, descent->point->at[i], SHORTEST_STEP))
            return true;
    return false;
}

/* Returns whether the point has moved. */
static bool search_line(Descent *descent)
{
    double length = choose_direction(descent);
    const double slope = dot(descent->gradient, descent->direction, descent->dims);
    const double start = descent->point->value;

    memset(descent->step, 0, sizeof(double) * descent->dims);
    for (;; length /= 3) {
        if (!is_worth_trying(descent, length, slope))
            return false;
        if (try_step(descent, length))
            break;
    }
    /* While the fall is nearly as steep as at the start, the step shows no curvature: double it. */
    while (2 * length <= LONGEST_STEP && start - descent->point->value > 0.7 * length * slope &&
           try_step(descent, length))
        length *= 2;
    return true;
}

void rk_descend_by_gradient(RkArena *parent, RkBox *box, RkBoxPoint *point, double spacing,
                            int64_t deadline)
{
    RkArena *arena = rk_arena_child(parent);
    const int dims = box->dims;
    Descent descent = {.box = box,
                       .dims = dims,
                       .spacing = spacing,
                       .point = point,
                       .trial = rk_point_create(arena, box),
                       .gradient = RK_NEW_ZERO(arena, double, dims),
                       .pinned = RK_NEW(arena, bool, dims),
                       .inverse = RK_NEW(arena, double, (size_t)dims * dims),
                       .direction = RK_NEW(arena, double, dims),
                       .step = RK_NEW(arena, double, dims),
                       .change = RK_NEW(arena, double, dims)};

    measure_gradient(&descent);
    while (box->evaluations < deadline) {
        if (search_line(&descent)) {
            measure_gradient(&descent);
            learn_curvature(&descent);
        } else if (descent.has_inverse) {
            /* The estimate may be at fault, so the plain gradient has the last word. */
            descent.has_inverse = false;
        } else {
            break;
        }
    }
    rk_arena_destroy(arena);
}
