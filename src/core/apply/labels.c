/*
 * labels.c: labels for all rows of a store, and reading them back.
 */
#include "core/apply/centers.h"

struct RkLabels {
    RkPass *pass; /* of one thread */
    const RkStore *store;
    RkColumn *placings;
    RkNaming naming;

    /* A copy of one tile's placings, which might spill between two calls. */
    int64_t first_row;
    int rows;
    RkPlacing *held;

    /* Among other rows, a tiny one is at distance 0 from all tiny centers. This tells them apart.
     */
    RkLabeler *for_tiny_rows; /* or NULL */
    double *scratch;
};

RkLabels *rk_labels_create(RkArena *arena, const RkStore *store, RkColumn *placings,
                           RkNaming naming)
{
    RkLabels *labels = RK_NEW(arena, RkLabels, 1);

    *labels = (RkLabels){.pass = rk_pass_create(arena, &store->space, 1),
                         .store = store,
                         .placings = placings,
                         .naming = naming,
                         .held = RK_NEW(arena, RkPlacing,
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

        memcpy(labels->held, rk_column_open(labels->placings, tile, RK_READ),
               sizeof(RkPlacing) * tile->rows);
        labels->first_row = tile->first_row;
        labels->rows = tile->rows;
    }

    const RkPlacing *placing = &labels->held[row - labels->first_row];

    rk_check_square(labels->pass->host, placing->square);
    return rk_name_match(&labels->naming, (int)placing->center, placing->square);
}

RkLabels *rk_label_store(RkArena *arena, RkStore *store, const RkModel *model)
{
    rk_store_seal(store);

    const RkNaming naming = rk_adopt_model(arena, model, &store->space, store->tiny);
    RkArena *work = rk_arena_child(arena);
    RkPass *pass =
        rk_pass_create(work, &store->space, rk_pass_threads(store, model->cluster_count, false));
    RkColumn *placings = rk_placings_create(arena, pass, store);
    const RkCenters centers = rk_open_centers(work, pass, model);

    rk_centers_place(work, &centers, store, true, placings);
    rk_arena_destroy(work);

    RkLabels *labels = rk_labels_create(arena, store, placings, naming);

    if (!store->tiny && rk_model_is_tiny(model)) {
        labels->for_tiny_rows = rk_labeler_create(arena, model);
        labels->scratch = RK_NEW(arena, double, 2 * store->space.stride);
    }
    return labels;
}
