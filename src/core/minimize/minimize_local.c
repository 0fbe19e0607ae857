/*
 * minimize_local.c: follows the gradient, and turns to a simplex unless that ends in a smooth bowl.
 */
#include "core/minimize/minimize_local.h"

/* Evaluations for each free coordinate: in a whole search, and in one turn of a method. */
#define SEARCH_BUDGET 3000
#define TURN_BUDGET 500

/* The cube root of the machine's precision balances the two errors of a central difference. */
#define SMOOTH_SPACING 6e-6

/* Differences blur a kink over their spacing, so each later turn takes a finer one. */
#define SPACING_FACTOR 0.03
#define FINEST_SPACING 1e-11

/* The rise a step to either side of the point, or NaN if one side is lower or infeasible. */
static double rise_around(RkBox *box, const RkBoxPoint *point, int axis, double step,
                          RkBoxPoint *probe)
{
    double rise = 0;

    for (int side = -1; side <= 1; side += 2) {
        rk_point_copy(box, probe, point);
        probe->at[axis] += side * step;
        rk_box_evaluate(box, probe);
        if (probe->value < point->value || probe->value == INFINITY)
            return NAN;
        rise += probe->value - point->value;
    }
    return rise;
}

static bool is_smooth_minimum(RkBox *box, const RkBoxPoint *point, RkBoxPoint *probe)
{
    for (int i = 0; i < box->dims; i++) {
        const double at = point->at[i], step = rk_box_small_step(box, i, at, SMOOTH_SPACING);
        const bool on_bound = at == box->axes[i].lower || at == box->axes[i].upper;
        const double rise = rise_around(box, point, i, step, probe);

        if (!(rise > 0))
            return false;
        /* Eight times as far, a bowl has risen 64 times as much, and a kink 8 times. */
        if (!on_bound && !(rise_around(box, point, i, 8 * step, probe) > 48 * rise))
            return false;
    }
    return true;
}

static int64_t end_of_turn(const RkBox *box, int64_t deadline)
{
    const int64_t end = box->evaluations + (int64_t)TURN_BUDGET * box->dims;

    return end < deadline ? end : deadline;
}

void rk_search_locally(RkArena *parent, RkBox *box, RkBoxPoint *point)
{
    RkArena *arena = rk_arena_child(parent);
    RkBoxPoint probe = rk_point_create(arena, box);
    const int64_t deadline = box->evaluations + (int64_t)SEARCH_BUDGET * box->dims;
    double spacing = SMOOTH_SPACING;

    while (box->evaluations < deadline) {
        const double before = point->value;
        const int64_t turn_end = end_of_turn(box, deadline);

        rk_descend_by_gradient(arena, box, point, spacing, turn_end);
        /* A descent that was cut short may be anywhere along a narrow valley. */
        if (box->evaluations < turn_end && is_smooth_minimum(box, point, &probe))
            break;
        rk_descend_by_simplex(arena, box, point, end_of_turn(box, deadline));
        if (!rk_clearly_below(point->value, before))
            break;
        spacing = fmax(spacing * SPACING_FACTOR, FINEST_SPACING);
    }
    rk_arena_destroy(arena);
}
