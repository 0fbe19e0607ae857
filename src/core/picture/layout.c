/*
 * layout.c: multidimensional scaling by levels, after Glimmer (Ingram, Munzner and Olano).
 *
 * The largest clusters are laid out first. Each finer level starts near the points that it is
 * nearest to, settles among them, and then relaxes with them. The finest level feels only the
 * landmarks, which are a random sample, so time grows in proportion to the number of clusters.
 *
 * Spectra are nearly all equally far apart, so very many maps have about the least stress. To find
 * much the same one for a model that has grown, nothing here is drawn afresh for each point or
 * step, and at first the clusters weigh as their rows, whose shares change little.
 */
#include "core/picture/forces.h"
#include "core/picture/plane.h"

#define COARSEST_LEVEL 128
#define LEVEL_GROWTH 8
#define WEIGHTED_STEPS 100
#define FINAL_STEPS 150
#define ANCHORED_STEPS 60

/* How much of its offset on the plane a new point adds to its neighbours' place. */
#define SHADOW_SHARE 0.25

/* In units. An anchor that is larger still is shrunk, or its rounding would swamp the map. */
#define LARGEST_ANCHOR 1e6

typedef struct Map {
    RkArena *arena;
    const RkSelection *selection;
    RkLandmarks landmarks;
    RkPass *pass;
    RkPlane plane;
    RkPoint *shadows;
    double *distances; /* [landmark][pitch] */
    int pitch;
    RkField field; /* the landmarks that have a place so far */
} Map;

/* The clusters that are not landmarks. */
typedef struct Followers {
    const Map *map;
    bool *placed;
    double *scratch; /* for each thread, a center and its distances */
    RkPoint *points;
} Followers;

static void measure_landmark(int landmark, int thread, void *argument)
{
    const Map *map = argument;
    const double *center = map->landmarks.list[landmark].center;

    (void)thread;
    map->shadows[landmark] = rk_shadow(&map->plane, center);
    for (int other = 0; other < landmark; other++)
        map->distances[landmark * map->pitch + other] =
            map->distances[other * map->pitch + landmark] =
                rk_landmark_distance(&map->landmarks, other, center);
}

static void measure(Map *map)
{
    const int count = map->landmarks.count;

    map->plane = rk_choose_plane(map->arena, &map->landmarks);
    map->shadows = RK_NEW(map->arena, RkPoint, count);
    map->pitch = rk_round_up(count, RK_DOUBLE_LANES);
    map->distances = RK_NEW_ZERO(map->arena, double, count * map->pitch);
    rk_pass_each(map->pass, count, rk_judge_cycles(map->pass->space) * count / 2, measure_landmark,
                 map);
}

static void put(Map *map, int landmark, RkPoint point)
{
    map->field.x[landmark] = point.x;
    map->field.y[landmark] = point.y;
}

static RkPoint place_of(const Map *map, int landmark)
{
    return (RkPoint){map->field.x[landmark], map->field.y[landmark]};
}

/* Of the field's mass, by_rows is shared out by rows, and the rest equally among clusters. */
static void weigh(Map *map, double by_rows)
{
    const RkLandmark *list = map->landmarks.list;
    double rows = 0, clusters = 0;

    for (int i = 0; i < map->field.count; i++) {
        rows += list[i].weight;
        clusters += list[i].stands_for;
    }
    for (int i = 0; i < map->field.count; i++)
        map->field.masses[i] =
            by_rows * list[i].weight / rows + (1 - by_rows) * list[i].stands_for / clusters;
}

/*
 * A mean of the field's points that strongly favours the nearest. The shadow parts centers that
 * the field cannot tell apart, and a center that is in the field already gets that very place.
 */
static RkPoint interpolate(const Map *map, const double *distances, RkPoint shadow)
{
    RkPoint sum = {0, 0};
    double total = 0;
    int nearest = 0;

    for (int i = 1; i < map->field.count; i++)
        nearest = distances[i] < distances[nearest] ? i : nearest;
    if (distances[nearest] == 0)
        return place_of(map, nearest);
    for (int i = 0; i < map->field.count; i++) {
        const double ratio = distances[nearest] / distances[i], square = ratio * ratio;
        const double weight = square * square * square * square;

        sum.x += weight * (map->field.x[i] + SHADOW_SHARE * (shadow.x - map->shadows[i].x));
        sum.y += weight * (map->field.y[i] + SHADOW_SHARE * (shadow.y - map->shadows[i].y));
        total += weight;
    }
    return rk_settle(&map->field, distances, (RkPoint){sum.x / total, sum.y / total});
}

/* Brings the first so many landmarks into the field. */
static void extend_field(Map *map, int count)
{
    for (int i = map->field.count; i < count; i++) {
        rk_poll(map->pass->host);
        put(map, i, interpolate(map, map->distances + (size_t)i * map->pitch, map->shadows[i]));
    }
    map->field.count = count;
}

static void relax(Map *map, double by_rows, int steps)
{
    weigh(map, by_rows);
    rk_relax(map->pass, &map->field, map->distances, map->pitch, steps);
}

/* Lays out all landmarks, from the first few that the field holds. */
static void refine(Map *map, int matched)
{
    const int count = map->landmarks.count;

    weigh(map, matched ? 0 : 1);
    for (int level = COARSEST_LEVEL;; level *= LEVEL_GROWTH) {
        const int size = level < count ? level : count;

        if (size > map->field.count)
            extend_field(map, size);
        if (size > 2 * matched)
            relax(map, level == COARSEST_LEVEL ? 1 : 0.5, WEIGHTED_STEPS);
        if (size == count)
            break;
    }
    relax(map, 0, count > 2 * matched ? FINAL_STEPS : ANCHORED_STEPS);
}

/* Moves the field as a whole, so that its first few points come closest to their targets. */
static void align(Map *map, const RkPoint *targets, int few, bool by_rows)
{
    RkPoint *points = RK_NEW(map->arena, RkPoint, map->field.count);
    double *weights = RK_NEW(map->arena, double, few);

    for (int i = 0; i < map->field.count; i++)
        points[i] = place_of(map, i);
    for (int i = 0; i < few; i++)
        weights[i] = by_rows ? map->landmarks.list[i].weight : 1;
    rk_align(points, map->field.count, targets, weights, few);
    for (int i = 0; i < map->field.count; i++)
        put(map, i, points[i]);
}

static void center_field(Map *map)
{
    RkPoint mean = {0, 0};

    for (int i = 0; i < map->field.count; i++) {
        mean.x += map->field.masses[i] * map->field.x[i];
        mean.y += map->field.masses[i] * map->field.y[i];
    }
    for (int i = 0; i < map->field.count; i++)
        put(map, i, (RkPoint){map->field.x[i] - mean.x, map->field.y[i] - mean.y});
}

static void arrange_freely(Map *map)
{
    const int count = map->landmarks.count;

    measure(map);
    map->field.count = count < COARSEST_LEVEL ? count : COARSEST_LEVEL;
    for (int i = 0; i < map->field.count; i++)
        put(map, i, map->shadows[i]);
    refine(map, 0);
    align(map, map->shadows, count, true);
    center_field(map);
}

static void arrange_like(Map *map, const Map *anchor)
{
    const double scale = fmin(anchor->landmarks.unit / map->landmarks.unit, LARGEST_ANCHOR);
    int32_t *partners = RK_NEW(map->arena, int32_t, map->landmarks.count);
    const int matched =
        rk_match_landmarks(map->arena, map->pass, &map->landmarks, &anchor->landmarks, partners);
    RkPoint *targets = RK_NEW(map->arena, RkPoint, matched);

    measure(map);
    map->field.count = matched;
    for (int i = 0; i < matched; i++) {
        const RkPoint place = place_of(anchor, partners[i]);

        targets[i] = (RkPoint){scale * place.x, scale * place.y};
        put(map, i, targets[i]);
    }
    refine(map, matched);
    align(map, targets, matched, false);
}

/* Gives the landmarks their places. If all centers coincide, that is the origin. */
static void arrange(Map *map, RkArena *arena, const RkSelection *selection, const Map *anchor)
{
    *map = (Map){.arena = arena, .selection = selection};
    map->landmarks = rk_choose_landmarks(arena, selection);
    map->field = rk_field_create(arena, map->landmarks.count);
    if (map->landmarks.unit == 0)
        return;
    map->arena = rk_arena_child(arena);
    map->pass = rk_selection_pass(map->arena, map->landmarks.space, selection, selection->count);
    if (anchor)
        arrange_like(map, anchor);
    else
        arrange_freely(map);
}

static void place_follower(int item, int thread, void *argument)
{
    const Followers *job = argument;
    const Map *map = job->map;
    const int stride = map->pass->space->stride;
    double *center = job->scratch + (size_t)thread * (stride + map->pitch);
    double *distances = center + stride;

    if (job->placed[item])
        return;
    rk_selection_center(map->selection, item, center);
    for (int i = 0; i < map->field.count; i++)
        distances[i] = rk_landmark_distance(&map->landmarks, i, center);
    job->points[item] = interpolate(map, distances, rk_shadow(&map->plane, center));
}

static void write_points(const Map *map, RkPoint *points)
{
    const int count = map->selection->count;
    const size_t scratch = (size_t)map->pass->threads * (map->pass->space->stride + map->pitch);
    Followers job = {map, RK_NEW_ZERO(map->arena, bool, count),
                     RK_NEW_ZERO(map->arena, double, scratch), points};

    for (int i = 0; i < map->landmarks.count; i++) {
        job.placed[map->landmarks.list[i].item] = true;
        points[map->landmarks.list[i].item] = place_of(map, i);
    }
    rk_pass_each(map->pass, count, rk_judge_cycles(map->pass->space) * map->landmarks.count,
                 place_follower, &job);

    /* Adding 0 takes the sign off a zero. */
    for (int item = 0; item < count; item++)
        points[item] = (RkPoint){points[item].x * map->landmarks.unit + 0,
                                 points[item].y * map->landmarks.unit + 0};
}

static size_t bytes_for(const RkSelection *selection)
{
    const size_t landmarks = selection ? rk_landmark_count(selection) : 0;

    return selection ? landmarks * (rk_center_bytes(selection->model) + sizeof(double) * landmarks)
                     : 0;
}

void rk_layout(RkArena *parent, const RkSelection *selection, const RkSelection *anchor,
               RkPoint *points)
{
    if (selection->count == 0)
        return;
    if (anchor && anchor->count == 0)
        anchor = NULL;
    rk_selection_check(rk_arena_host(parent), selection, "map", RK_MAX_LAYOUT_CLUSTERS,
                       bytes_for(selection) + bytes_for(anchor));

    RkArena *arena = rk_arena_child(parent);
    Map map, anchor_map;

    if (anchor) {
        arrange(&anchor_map, arena, anchor, NULL);
        if (anchor_map.pass)
            rk_arena_destroy(anchor_map.arena);
    }
    arrange(&map, arena, selection, anchor ? &anchor_map : NULL);
    if (map.landmarks.unit > 0)
        write_points(&map, points);
    else
        memset(points, 0, sizeof(RkPoint) * selection->count);
    rk_arena_destroy(arena);
}
