/*
 * layout.c: multidimensional scaling by levels, after Glimmer (Ingram, Munzner and Olano).
 *
 * Points start as shadows on a plane. The largest clusters then move by the forces among them, and
 * the others follow. Next the landmarks, a random sample, do the same. So time grows in proportion
 * to the number of clusters.
 *
 * Spectra are nearly all equally far apart, so very many maps have about the least stress, and the
 * last few percent are gained by points wandering far. To find much the same map for a model that
 * has grown, every point feels the same sample, and the wandering is left out.
 */
#include "core/base/top.h"
#include "core/picture/map.h"
#include "core/search/screen.h"

#define COARSE_COUNT 128
#define COARSE_STEPS 8

/* The share of stress that is given up for steadiness. A map anchored on itself must not move. */
#define FREE_SLACK 0.04
#define ANCHORED_SLACK 0.045

/* Steps toward the principal axes: a few give a steady plane, and many give those axes. */
#define STEADY_POWER 6
#define FULL_POWER 24

/* Forces can fold a map, a small one most of all. A map from another plane must win clearly. */
#define MOST_RUNNERS_UP 15
#define RUNNER_UP_SPRINGS 250000
#define RUNNER_UP_STEPS 60
#define RUNNER_UP_LEAD 1.05

typedef struct Drawing {
    RkArena *arena;
    RkPass *pass;
    RkMapScratch **scratches; /* by thread */
    const RkLandmarks *landmarks;
    double *distances; /* between them: [count][pitch] */
    int pitch;

    RkMap map;
    RkPoint *starts; /* by landmark */
    double *familiarity;
} Drawing;

typedef struct Followers {
    const Drawing *drawing;
    const RkSelection *selection;
    bool *is_landmark;
    RkPoint *points;
} Followers;

static void for_each(const Drawing *drawing, int count,
                     void (*task)(int item, int thread, void *job), void *job)
{
    rk_pass_each(drawing->pass, count,
                 rk_judge_cycles(drawing->pass->space) * drawing->landmarks->count, task, job);
}

static void measure_landmark(int landmark, int, void *argument)
{
    const Drawing *drawing = argument;
    const double *center = drawing->landmarks->list[landmark].center;

    for (int other = 0; other < landmark; other++)
        drawing->distances[landmark * drawing->pitch + other] =
            drawing->distances[other * drawing->pitch + landmark] =
                rk_landmark_distance(drawing->landmarks, other, center);
}

static void start_landmark(int landmark, int thread, void *argument)
{
    const Drawing *drawing = argument;
    const RkStart start = rk_map_start(&drawing->map, drawing->landmarks->list[landmark].center,
                                       drawing->distances + (size_t)landmark * drawing->pitch,
                                       drawing->scratches[thread]);

    drawing->starts[landmark] = start.point;
    drawing->familiarity[landmark] = start.familiarity;
}

/* Among the first so many landmarks, which weigh as their rows or as their clusters. */
static RkSprings springs_of(const Drawing *drawing, int count, bool by_rows)
{
    const RkLandmark *list = drawing->landmarks->list;
    double *masses = RK_NEW_ZERO(drawing->arena, double, drawing->pitch), total = 0;

    for (int i = 0; i < count; i++) {
        masses[i] = by_rows ? list[i].weight : list[i].stands_for;
        total += masses[i];
    }
    for (int i = 0; i < count; i++)
        masses[i] /= total;
    return (RkSprings){count, masses, drawing->distances, drawing->pitch};
}

static void relax_coarsely(Drawing *drawing)
{
    const RkLandmarks *landmarks = drawing->landmarks;
    const int count = landmarks->count < COARSE_COUNT ? landmarks->count : COARSE_COUNT;

    for (int i = 0; i < count; i++)
        drawing->starts[i] = rk_shadow(&drawing->map.plane, landmarks->list[i].center);
    drawing->map.coarse = rk_relax(drawing->arena, drawing->pass, springs_of(drawing, count, true),
                                   drawing->starts, COARSE_STEPS);
}

static void relax_finely(Drawing *drawing, int most_steps)
{
    drawing->map.fine = rk_relax(drawing->arena, drawing->pass,
                                 springs_of(drawing, drawing->landmarks->count, false),
                                 drawing->starts, most_steps);
}

/* Takes the landmarks through all levels, from a plane of this seed and power. */
static void sketch(Drawing *drawing, int seed, int power, int most_steps)
{
    drawing->map.plane = rk_choose_plane(drawing->arena, drawing->landmarks, seed, power);
    if (!drawing->map.anchor)
        relax_coarsely(drawing);
    for_each(drawing, drawing->landmarks->count, start_landmark, drawing);
    relax_finely(drawing, most_steps);
}

/* The first is from the principal axes, and the others from random planes. */
static void sketch_runner_up(Drawing *drawing, int runner_up, int most_steps)
{
    sketch(drawing, runner_up, runner_up == 1 ? FULL_POWER : 0, most_steps);
}

/* The other map with the least stress, if it clearly beats the drawing's map; otherwise 0. */
static int best_runner_up(const Drawing *drawing)
{
    const int count = drawing->landmarks->count,
              runners_up = 1 + RUNNER_UP_SPRINGS / (count * count);
    double least = rk_least_stress(&drawing->map.fine) / RUNNER_UP_LEAD;
    int best = 0;

    for (int runner_up = 1;
         runner_up <= runners_up && runner_up <= MOST_RUNNERS_UP && least > RK_EXACT_STRESS;
         runner_up++) {
        Drawing trial = *drawing;

        trial.arena = rk_arena_child(drawing->arena);
        sketch_runner_up(&trial, runner_up, RUNNER_UP_STEPS);
        if (rk_least_stress(&trial.map.fine) < least) {
            least = rk_least_stress(&trial.map.fine);
            best = runner_up;
        }
        rk_arena_destroy(trial.arena);
    }
    return best;
}

static const RkPoint *shortened_ends(Drawing *drawing, double slack)
{
    RkPoint *ends = RK_NEW(drawing->arena, RkPoint, drawing->landmarks->count);

    rk_shorten(&drawing->map.fine, slack);
    for (int i = 0; i < drawing->landmarks->count; i++)
        ends[i] = rk_destination(&drawing->map.fine, i);
    return ends;
}

static void orient_freely(Drawing *drawing)
{
    const int count = drawing->landmarks->count, runner_up = best_runner_up(drawing);
    const double *masses = drawing->map.fine.springs.masses;
    const RkPoint *steady = shortened_ends(drawing, FREE_SLACK);

    drawing->map.motion = rk_centering(steady, masses, count);
    if (runner_up == 0)
        return;
    sketch_runner_up(drawing, runner_up, RK_MOST_STEPS);
    drawing->map.motion = rk_alignment(shortened_ends(drawing, FREE_SLACK), steady, masses, count);
    drawing->map.motion.to = (RkPoint){0, 0};
}

static void draw_map(Drawing *drawing, const RkLandmarks *landmarks, const RkMap *anchor)
{
    const int count = landmarks->count;

    drawing->landmarks = landmarks;
    drawing->pitch = rk_round_up(count, RK_DOUBLE_LANES);
    drawing->distances = RK_NEW_ZERO(drawing->arena, double, count * drawing->pitch);
    drawing->map = (RkMap){.landmarks = landmarks, .anchor = anchor};
    drawing->starts = RK_NEW(drawing->arena, RkPoint, count);
    drawing->familiarity = RK_NEW(drawing->arena, double, count);
    for_each(drawing, count, measure_landmark, drawing);
    sketch(drawing, 0, STEADY_POWER, RK_MOST_STEPS);
    if (anchor)
        drawing->map.motion = rk_alignment(shortened_ends(drawing, ANCHORED_SLACK), drawing->starts,
                                           drawing->familiarity, count);
    else
        orient_freely(drawing);
}

/* NULL if the anchor has no two centers apart, and so no orientation. */
static const RkMap *draw_anchor(Drawing drawing, const RkSelection *anchor)
{
    RkLandmarks *landmarks = RK_NEW(drawing.arena, RkLandmarks, 1);
    RkMap *map = RK_NEW(drawing.arena, RkMap, 1);

    *landmarks = rk_choose_landmarks(drawing.arena, anchor);
    if (landmarks->unit == 0)
        return NULL;
    draw_map(&drawing, landmarks, NULL);
    *map = drawing.map;
    return map;
}

static RkPoint leave_units(const RkMap *map, RkPoint point)
{
    /* Adding 0 takes the sign off a zero. */
    return (RkPoint){point.x * map->landmarks->unit + 0, point.y * map->landmarks->unit + 0};
}

static void place_follower(int item, int thread, void *argument)
{
    const Followers *job = argument;
    const RkMap *map = &job->drawing->map;
    RkMapScratch *scratch = job->drawing->scratches[thread];

    if (job->is_landmark[item])
        return;
    rk_selection_center(job->selection, item, scratch->center);
    job->points[item] = leave_units(map, rk_map_place(map, scratch->center, scratch));
}

static void place_all(const Drawing *drawing, const RkSelection *selection, RkPoint *points)
{
    const RkMap *map = &drawing->map;
    Followers job = {drawing, selection,
                     RK_NEW_ZERO(drawing->arena, bool, selection->count), points};

    for (int i = 0; i < map->landmarks->count; i++) {
        const int item = map->landmarks->list[i].item;

        job.is_landmark[item] = true;
        points[item] = leave_units(map, rk_move(&map->motion, rk_destination(&map->fine, i)));
    }
    for_each(drawing, selection->count, place_follower, &job);
}

static void place_in_one_spot(const Drawing *drawing, const double *center, const RkMap *anchor,
                              int count, RkPoint *points)
{
    RkPoint spot = {0, 0};

    if (anchor)
        spot =
            leave_units(anchor, rk_map_place_stranger(anchor, center, drawing->scratches[0]).point);
    for (int item = 0; item < count; item++)
        points[item] = spot;
}

static size_t bytes_for(const RkSelection *selection)
{
    const int count = rk_landmark_count(selection);

    return count * (rk_center_bytes(selection->model) + sizeof(double) * count) +
           2 * rk_journey_bytes(count, RK_MOST_STEPS) +
           selection->count * (sizeof(RkRanked) + sizeof(double));
}

void rk_layout(RkArena *parent, const RkSelection *selection, const RkSelection *anchor,
               RkPoint *points)
{
    const bool anchored = anchor && anchor->count > 0;

    if (selection->count == 0)
        return;
    rk_selection_check(rk_arena_host(parent), selection, "map", RK_MAX_LAYOUT_CLUSTERS,
                       bytes_for(selection) + (anchored ? bytes_for(anchor) : 0));

    RkArena *arena = rk_arena_child(parent);
    const RkLandmarks landmarks = rk_choose_landmarks(arena, selection);
    Drawing drawing = {.arena = arena};

    drawing.pass = rk_selection_pass(arena, landmarks.space, selection, landmarks.count);
    drawing.scratches = RK_NEW(arena, RkMapScratch *, drawing.pass->threads);
    for (int i = 0; i < drawing.pass->threads; i++)
        drawing.scratches[i] =
            rk_alloc(arena, sizeof(RkMapScratch) + rk_center_bytes(selection->model));

    const RkMap *anchor_map = anchored ? draw_anchor(drawing, anchor) : NULL;

    if (landmarks.unit > 0) {
        draw_map(&drawing, &landmarks, anchor_map);
        place_all(&drawing, selection, points);
    } else {
        place_in_one_spot(&drawing, landmarks.origin, anchor_map, selection->count, points);
    }
    rk_arena_destroy(arena);
}
