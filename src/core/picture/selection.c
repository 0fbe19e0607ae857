/*
 * selection.c: which clusters a picture shows, and whether it can afford them.
 */
#include "core/picture/selection.h"

#include "core/apply/naming.h"

/* For the pass, and for the arrays with a few words for each cluster. */
#define SPARE_BYTES ((size_t)8 << 20)

int64_t rk_default_min_size(const RkModel *model)
{
    /* A model that was built from centers has counted no rows. */
    return model->kind == RK_THRESHOLD_MODEL && model->rows > 0 ? RK_SIGNIFICANT_SIZE : 0;
}

RkSelection rk_select(const RkModel *model, int64_t min_size, int32_t *positions)
{
    RkSelection selection = {model, min_size, 0, positions};

    for (int c = 0; c < model->cluster_count; c++)
        if (model->clusters[c].size >= min_size)
            positions[selection.count++] = c;
    return selection;
}

void rk_selection_check(RkHost *host, const RkSelection *selection, const char *picture, int most,
                        size_t bytes)
{
    if (selection->count > most)
        rk_fail(host, RK_FAIL_LIMIT,
                "Leave out the small clusters with a higher min_size, or choose some with "
                "ringkm_keep.",
                "a %s can have at most %d clusters, not %d", picture, most, selection->count);
    if (bytes + SPARE_BYTES > rk_working_room(host))
        rk_fail(host, RK_FAIL_MEMORY_LIMIT,
                "Leave out the small clusters with a higher min_size, or raise "
                "ringkm.memory_limit.",
                "a %s of %d clusters needs %zu MB of memory, but the limit is %zu kB", picture,
                selection->count, (bytes + SPARE_BYTES) >> 20, host->memory_limit >> 10);
}

void rk_selection_center(const RkSelection *selection, int item, double *center)
{
    const RkModel *model = selection->model;

    rk_model_center(model, selection->positions[item], center);
    for (int j = model->dims; j % RK_DOUBLE_LANES != 0; j++)
        center[j] = 0;
    rk_center_normalize(model->options.metric, center, model->dims);
}

/* Only standardize can stretch centers this far. */
static void check_spread(RkArena *arena, const RkSpace *space, const RkSelection *selection)
{
    double *first = RK_NEW(arena, double, 2 * space->stride), *center = first + space->stride;

    rk_selection_center(selection, 0, first);
    for (int item = 1; item < selection->count; item++) {
        rk_poll(rk_arena_host(arena));
        rk_selection_center(selection, item, center);
        if (!(rk_judge(space, first, center) <= RK_MAX_SQUARE))
            rk_fail(rk_arena_host(arena), RK_FAIL_RANGE, "Leave one out with ringkm_keep.",
                    "centers %d and %d lie more than 1e103 standard deviations apart",
                    rk_selected(selection, 0)->number, rk_selected(selection, item)->number);
    }
    rk_free(first);
}

/* A large cluster that is not selected must not hide the distances between tiny ones. */
static bool is_tiny(const RkSelection *selection)
{
    RkModel one = *selection->model;

    one.cluster_count = 1;
    for (int item = 0; item < selection->count; item++) {
        one.clusters = rk_selected(selection, item);
        if (!rk_model_is_tiny(&one))
            return false;
    }
    return true;
}

RkSpace *rk_selection_space(RkArena *arena, const RkSelection *selection)
{
    const RkModel *model = selection->model;
    RkSpace *space = RK_NEW(arena, RkSpace, 1);

    *space = rk_space(rk_kernels(rk_arena_host(arena)->simd), &model->options, model->dims);
    rk_space_scale(space, arena, model->deviations, is_tiny(selection));
    if (model->deviations)
        check_spread(arena, space, selection);
    return space;
}

RkPass *rk_selection_pass(RkArena *arena, const RkSpace *space, const RkSelection *selection,
                          int partners)
{
    const RkStore like = {.host = rk_arena_host(arena), .space = *space, .rows = selection->count};

    return rk_pass_create(arena, space, rk_pass_threads(&like, partners, false));
}
