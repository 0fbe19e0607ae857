/*
 * labeler.c: prepares one row at a time, and names the centers that are found for it.
 */
#include "core/apply/naming.h"

#include <assert.h>

struct RkLabeler {
    RkArena *arena;
    RkSpace space;
    RkNaming naming;
    RkCenters centers;
    RkPass *pass;
    char *data;
    RkRecord record;

    /* A model of tiny centers has a second labeler, in a magnified space, for tiny rows. */
    RkLabeler *for_tiny_rows;
    RkLabeler *loaded; /* whichever has the row */
};

static RkLabeler *create(RkArena *arena, const RkModel *model, bool tiny_rows)
{
    RkLabeler *labeler = RK_NEW_ZERO(arena, RkLabeler, 1);

    labeler->loaded = labeler;
    labeler->arena = arena;
    labeler->space = rk_space(rk_kernels(rk_arena_host(arena)->simd), &model->options, model->dims);
    labeler->naming = rk_adopt_model(arena, model, &labeler->space, tiny_rows);
    labeler->pass = rk_pass_create(arena, &labeler->space, 1);
    labeler->centers = rk_open_centers(arena, labeler->pass, model);
    labeler->data = rk_alloc(arena, sizeof(double) * model->dims);
    return labeler;
}

RkLabeler *rk_labeler_create(RkArena *arena, const RkModel *model)
{
    RkLabeler *labeler = create(arena, model, false);

    if (rk_model_is_tiny(model))
        labeler->for_tiny_rows = create(arena, model, true);
    return labeler;
}

size_t rk_labeler_bytes(const RkModel *model)
{
    const RkCluster *last = &model->clusters[model->cluster_count - 1];
    const size_t centers = model->cluster_count, values = (size_t)last->first_value + last->stored;
    /* An index takes about dims + 300 bytes a center, and a value from 4 to 10. */
    const size_t indexed =
        model->kind == RK_THRESHOLD_MODEL ? centers * (model->dims + 300) + values * 10 : 0;

    if (indexed > 0 && rk_are_many_centers(model->cluster_count, model->dims))
        return indexed;
    /* Dense centers come in several precisions. */
    return indexed + centers * model->dims * 24;
}

RkVerdict rk_labeler_load(RkLabeler *labeler, RkVector vector)
{
    labeler->loaded = labeler->for_tiny_rows && rk_row_is_tiny(&labeler->space, vector)
                          ? labeler->for_tiny_rows
                          : labeler;
    labeler = labeler->loaded;

    RkVerdict verdict = rk_record_view(&labeler->space, vector, labeler->data, &labeler->record);

    if (verdict.status == RK_ROW_USABLE &&
        !rk_tile_open_record(labeler->pass->tiles, labeler->record))
        verdict.status = RK_ROW_NO_DIRECTION;
    return verdict;
}

RkMatch rk_labeler_match(RkLabeler *labeler)
{
    labeler = labeler->loaded;

    const RkAssignment found =
        rk_centers_nearest(&labeler->centers, labeler->record, INFINITY, true);

    rk_check_square(labeler->pass->host, found.square);
    return rk_name_match(&labeler->naming, (int)found.center, found.square);
}

int32_t rk_labeler_cluster(RkLabeler *labeler)
{
    labeler = labeler->loaded;
    if (labeler->naming.threshold > 0) {
        const RkAssignment found = rk_centers_nearest(
            &labeler->centers, labeler->record,
            rk_threshold_radius(&labeler->space, labeler->naming.threshold), true);

        return rk_name_match(&labeler->naming, (int)found.center, found.square).cluster;
    }
    /* Under standardize a distance can be out of range, which is an error. */
    if (labeler->space.scale)
        return rk_labeler_match(labeler).cluster;
    return labeler->naming
        .numbers[rk_centers_nearest(&labeler->centers, labeler->record, INFINITY, false).center];
}

void rk_labeler_nearest(RkLabeler *labeler, int count, RkMatch *matches)
{
    labeler = labeler->loaded;
    assert(count >= 0 && count <= labeler->centers.count);
    if (count == 0)
        return;

    RkArena *arena = rk_arena_child(labeler->arena);
    RkTop top = rk_top_create(arena, count);
    RkQuery query = rk_top_query(labeler->record, &top);

    rk_centers_visit(&labeler->centers, &query, count);
    rk_top_sort(&top, labeler->pass->host);
    for (int i = 0; i < count; i++) {
        rk_check_square(labeler->pass->host, -top.items[i].score);
        matches[i] = (RkMatch){labeler->naming.numbers[top.items[i].row],
                               rk_space_distance(&labeler->space, -top.items[i].score)};
    }
    rk_arena_destroy(arena);
}
