/*
 * landmarks.c: a sample of the clusters that stands for them all.
 *
 * The largest clusters are what people look at, and the most remote weigh most in the stress, so
 * both are always in it. The rest are drawn by a hash of their numbers, so that a model that has
 * grown draws mostly the same ones.
 */
#include "core/picture/landmarks.h"

#include "core/base/hash.h"
#include "core/base/top.h"

#define LARGEST 256
#define MOST_REMOTE 32

static uint64_t draw_of(const RkSelection *selection, int item)
{
    return rk_hash_pair(selection->model->options.seed, rk_selected(selection, item)->number);
}

static RkTop rank_by_size(RkArena *arena, const RkSelection *selection)
{
    RkTop ranking = rk_top_create(arena, selection->count);

    for (int item = 0; item < selection->count; item++)
        rk_top_offer(&ranking, (RkRanked){.score = rk_selected_weight(selection, item),
                                          .tie = draw_of(selection, item),
                                          .row = item});
    rk_top_sort(&ranking, rk_arena_host(arena));
    return ranking;
}

/*
 * Sets the origin, radius and unit. Returns the ranks of the most remote, apart from the largest.
 */
static RkTop survey(RkArena *arena, RkLandmarks *landmarks, const RkSelection *selection,
                    const RkTop *ranking)
{
    const RkSpace *space = landmarks->space;
    double *origin = RK_NEW(arena, double, space->stride);
    double *center = RK_NEW(arena, double, space->stride);
    RkTop remote = rk_top_create(arena, MOST_REMOTE);

    rk_selection_center(selection, ranking->items[0].row, origin);
    for (int rank = 1; rank < ranking->count; rank++) {
        rk_poll(rk_arena_host(arena));
        rk_selection_center(selection, ranking->items[rank].row, center);

        const double square = rk_judge(space, origin, center);

        landmarks->square_radius = fmax(landmarks->square_radius, square);
        if (rank >= LARGEST)
            rk_top_offer(&remote, (RkRanked){square, ranking->items[rank].tie, 0, rank});
    }
    landmarks->origin = origin;
    landmarks->unit = rk_space_distance(space, landmarks->square_radius);
    return remote;
}

/* By rank, how many clusters each stands for; 0 if it is no landmark. */
static double *draw_sample(RkArena *arena, const RkTop *ranking, const RkTop *remote, int wanted)
{
    double *stands_for = RK_NEW_ZERO(arena, double, ranking->count);
    const int largest = wanted < LARGEST ? wanted : LARGEST, certain = largest + remote->count;
    RkTop drawn = rk_top_create(arena, wanted - certain);

    for (int rank = 0; rank < largest; rank++)
        stands_for[rank] = 1;
    for (int i = 0; i < remote->count; i++)
        stands_for[remote->items[i].row] = 1;
    for (int rank = 0; rank < ranking->count; rank++)
        if (stands_for[rank] == 0)
            rk_top_offer(&drawn, (RkRanked){.tie = ranking->items[rank].tie, .row = rank});
    for (int i = 0; i < drawn.count; i++)
        stands_for[drawn.items[i].row] = (double)(ranking->count - certain) / drawn.count;
    return stands_for;
}

RkLandmarks rk_choose_landmarks(RkArena *arena, const RkSelection *selection)
{
    const int wanted = rk_landmark_count(selection);
    RkLandmarks landmarks = {.space = rk_selection_space(arena, selection),
                             .list = RK_NEW(arena, RkLandmark, wanted)};
    const size_t stride = landmarks.space->stride;
    double *centers = RK_NEW(arena, double, stride * wanted);
    const RkTop ranking = rank_by_size(arena, selection);
    const RkTop remote = survey(arena, &landmarks, selection, &ranking);
    double *stands_for = draw_sample(arena, &ranking, &remote, wanted);

    for (int rank = 0; rank < ranking.count; rank++) {
        if (stands_for[rank] == 0)
            continue;

        const RkRanked *ranked = &ranking.items[rank];
        double *center = centers + stride * landmarks.count;

        rk_poll(rk_arena_host(arena));
        rk_selection_center(selection, ranked->row, center);
        landmarks.list[landmarks.count++] =
            (RkLandmark){ranked->row, stands_for[rank], stands_for[rank] * ranked->score, center};
    }
    rk_free(stands_for);
    rk_free(ranking.items);
    return landmarks;
}
