/*
 * minimize_simplex.c: Nelder and Mead's method, with gentler moves as the dimensions grow.
 */
#include "core/minimize/minimize_local.h"

/* In the box's scale: wide enough to see past a small plateau. */
#define FIRST_EDGE 0.05

/* As a share for a small step. */
#define LAST_EDGE 1e-11

typedef struct Simplex {
    RkBox *box;
    int dims;
    RkBoxPoint *corners; /* dims + 1 of them, best first */
    double *centroid;    /* of all but the worst */
    RkBoxPoint mirrored, trial;
    double expansion, contraction, shrinkage;
} Simplex;

static void swap_points(RkBoxPoint *a, RkBoxPoint *b)
{
    const RkBoxPoint held = *a;

    *a = *b;
    *b = held;
}

/* By insertion, since usually only the last is out of place. Among equals, the older leads. */
static void sort_corners(Simplex *simplex)
{
    RkBoxPoint *corners = simplex->corners;

    for (int next = 1; next <= simplex->dims; next++)
        for (int c = next; c > 0 && corners[c].value < corners[c - 1].value; c--)
            swap_points(&corners[c], &corners[c - 1]);
}

static Simplex surround(RkArena *arena, RkBox *box, const RkBoxPoint *point)
{
    const double order = fmax(box->dims, 2);
    Simplex simplex = {.box = box,
                       .dims = box->dims,
                       .corners = RK_NEW(arena, RkBoxPoint, box->dims + 1),
                       .centroid = RK_NEW(arena, double, box->dims),
                       .mirrored = rk_point_create(arena, box),
                       .trial = rk_point_create(arena, box),
                       .expansion = 1 + 2 / order,
                       .contraction = 0.75 - 0.5 / order,
                       .shrinkage = 1 - 1 / order};

    for (int c = 0; c <= box->dims; c++) {
        simplex.corners[c] = rk_point_create(arena, box);
        rk_point_copy(box, &simplex.corners[c], point);
    }
    for (int i = 0; i < box->dims; i++) {
        RkBoxPoint *corner = &simplex.corners[i + 1];
        /* A box may be only a few representable numbers wide. */
        const double edge = fmax(FIRST_EDGE, rk_box_small_step(box, i, point->at[i], LAST_EDGE));

        corner->at[i] += point->at[i] + edge <= box->axes[i].upper ? edge : -edge;
        rk_box_evaluate(box, corner);
    }
    sort_corners(&simplex);
    return simplex;
}

static bool has_collapsed(const Simplex *simplex)
{
    const RkBoxPoint *corners = simplex->corners;

    for (int c = simplex->dims; c > 0; c--)
        if (!rk_box_near(simplex->box, corners[0].at, corners[c].at, LAST_EDGE))
            return false;
    return true;
}

static void find_centroid(Simplex *simplex)
{
    const double *best = simplex->corners[0].at;

    /* Offsets from the best corner are summed without error in a box that is far from 0. */
    for (int i = 0; i < simplex->dims; i++) {
        double offset = 0;

        for (int c = 1; c < simplex->dims; c++)
            offset += simplex->corners[c].at[i] - best[i];
        simplex->centroid[i] = best[i] + offset / simplex->dims;
    }
}

static void shrink(Simplex *simplex)
{
    RkBoxPoint *corners = simplex->corners;

    for (int c = 1; c <= simplex->dims; c++)
        rk_box_evaluate_along(simplex->box, corners[0].at, corners[c].at, simplex->shrinkage,
                              &corners[c]);
}

static void replace_worst(Simplex *simplex)
{
    RkBox *box = simplex->box;
    RkBoxPoint *worst = &simplex->corners[simplex->dims];
    RkBoxPoint *mirrored = &simplex->mirrored, *trial = &simplex->trial;

    find_centroid(simplex);
    rk_box_evaluate_along(box, simplex->centroid, worst->at, -1, mirrored);
    if (mirrored->value < simplex->corners[0].value) {
        rk_box_evaluate_along(box, simplex->centroid, worst->at, -simplex->expansion, trial);
        swap_points(worst, trial->value < mirrored->value ? trial : mirrored);
    } else if (mirrored->value < simplex->corners[simplex->dims - 1].value) {
        swap_points(worst, mirrored);
    } else {
        const RkBoxPoint *better = mirrored->value < worst->value ? mirrored : worst;

        rk_box_evaluate_along(box, simplex->centroid, better->at, simplex->contraction, trial);
        if (trial->value < better->value)
            swap_points(worst, trial);
        else
            shrink(simplex);
    }
    sort_corners(simplex);
}

static bool is_level(const Simplex *simplex)
{
    return !rk_clearly_below(simplex->corners[0].value, simplex->corners[simplex->dims].value);
}

void rk_descend_by_simplex(RkArena *parent, RkBox *box, RkBoxPoint *point, int64_t deadline)
{
    RkArena *arena = rk_arena_child(parent);
    Simplex simplex = surround(arena, box, point);

    while (box->evaluations < deadline && !has_collapsed(&simplex)) {
        /* Corners can be level on both sides of a dip, so one move is tried even then. */
        const bool was_level = is_level(&simplex);

        replace_worst(&simplex);
        if (was_level && is_level(&simplex))
            break;
    }
    rk_point_copy(box, point, &simplex.corners[0]);
    rk_arena_destroy(arena);
}
