/*
 * labels.c: labels for all rows of a store, and reading them back.
 */
#include "core/apply/naming.h"

struct RkLabels {
    RkPass *pass; /* of one thread */
    const RkStore *store;
    RkColumn *assignments;
    RkNaming naming;

    /* A copy of one tile's assignments, which might spill between two calls. */
    int64_t first_row;
    int rows;
    RkAssignment *held;

    /* Among other rows, a tiny one is at distance 0 from all tiny centers, but not to this. */
    RkLabeler *for_tiny_rows; /* or NULL */
    double *scratch;
};

RkLabels *rk_labels_create(RkArena *arena, const RkStore *store, RkColumn *assignments,
                           RkNaming naming)
{
    RkLabels *labels = RK_NEW(arena, RkLabels, 1);

    *labels = (RkLabels){.pass = rk_pass_create(arena, &store->space, 1),
                         .store = store,
                         .assignments = assignments,
                         .naming = naming,
                         .held = RK_NEW(arena, RkAssignment,
                                        store->rows < RK_BLOCK_ROWS ? store->rows : RK_BLOCK_ROWS)};
    return labels;
}

/* Returns whether the row is tiny. */
static bool load_if_tiny(RkLabels *labels, int64_t row)
{
    const RkSpace *space = &labels->store->space;
    int at;
    RkTile *tile = rk_pass_seek(labels->pass, labels->store, row, &at);
    const RkVector vector = {labels->scratch, space->dims, true};

    rk_record_expand(space, rk_tile_record(tile, at), labels->scratch);
    if (!rk_row_is_tiny(space, vector))
        return false;
    rk_labeler_load(labels->for_tiny_rows, vector);
    return true;
}

RkMatch rk_labels_get(RkLabels *labels, int64_t row)
{
    if (labels->for_tiny_rows && load_if_tiny(labels, row))
        return rk_labeler_match(labels->for_tiny_rows);
    if (row < labels->first_row || row >= labels->first_row + labels->rows) {
        int unused;
        RkTile *tile = rk_pass_seek(labels->pass, labels->store, row, &unused);

        memcpy(labels->held, rk_column_open(labels->assignments, tile, RK_READ),
               sizeof(RkAssignment) * tile->rows);
        labels->first_row = tile->first_row;
        labels->rows = tile->rows;
    }

    const RkAssignment *assignment = &labels->held[row - labels->first_row];

    rk_check_square(labels->pass->host, assignment->square);
    return rk_name_match(&labels->naming, (int)assignment->center, assignment->square);
}

RkLabels *rk_label_store(RkArena *arena, RkStore *store, const RkModel *model)
{
    rk_store_seal(store);

    const RkNaming naming = rk_adopt_model(arena, model, &store->space, store->tiny);
    RkArena *work = rk_arena_child(arena);
    RkPass *pass =
        rk_pass_create(work, &store->space, rk_pass_threads(store, model->cluster_count, false));
    RkColumn *assignments = rk_assignments_create(arena, pass, store);
    const RkCenters centers = rk_open_centers(work, pass, model);

    rk_centers_assign(work, &centers, store, true, assignments);
    rk_arena_destroy(work);

    RkLabels *labels = rk_labels_create(arena, store, assignments, naming);

    if (!store->tiny && rk_model_is_tiny(model)) {
        labels->for_tiny_rows = rk_labeler_create(arena, model);
        labels->scratch = RK_NEW(arena, double, 2 * store->space.stride);
    }
    return labels;
}
