/*
 * incremental.c: rk_incremental: gather, absorb, settle and count.
 */
#include "core/apply/naming.h"
#include "core/apply/statistics.h"
#include "core/index/lookup.h"
#include "core/pass/standardize.h"
#include "core/threshold/gather.h"
#include "core/threshold/incremental.h"
#include "core/threshold/rounds.h"

/* Far more than any model whose text could be dumped, and within a cluster's 32-bit offsets. */
#define MOST_STORED_VALUES ((int64_t)1 << 28)
/* While centers are moved from one copy to the next, the two overlap by up to this much. */
#define OVERLAP_BYTES (4 * RK_HUGE_PAGE)

typedef struct Fit {
    RkArena *arena;
    RkPass *pass;
    const RkStore *store;
    double threshold;
    RkColumn *keys;
    RkCenterSet *center_set;
    RkMembers members;
    int first_late; /* centers from here on were founded in settling, and are borrowed */
    RkColumn *assignments;
    RkObserver *observer;
    RkThresholdProgress progress;
    bool cut_short;         /* some rows were never gathered, and are to found no cluster */
    size_t room;            /* the memory that was to be had at the start */
    int64_t lasting_values; /* so far, in the centers that are too large to be absorbed */
} Fit;

static int values_of(const RkCenterSet *center_set, int center)
{
    return rk_record_count(center_set->entries[center].record, center_set->pass->space->dims);
}

static int64_t all_values(const RkCenterSet *center_set)
{
    int64_t values = 0;

    for (int c = 0; c < center_set->count; c++)
        values += values_of(center_set, c);
    return values;
}

/*
 * Fails if a model of so many values cannot be made. It holds them as doubles, so it can be far
 * larger than the center set. Only once gathering is over does that tell which limit is enough.
 */
static void check_size(const Fit *fit, int64_t values, bool is_whole)
{
    const size_t bytes = sizeof(double) * (size_t)values;

    if (values > MOST_STORED_VALUES)
        rk_fail(fit->pass->host, RK_FAIL_LIMIT, "Raise the threshold, to get fewer clusters.",
                "%d centers are more than a model can hold", fit->center_set->count);
    if (bytes <= fit->room)
        return;
    if (is_whole) {
        size_t enough = bytes + (size_t)fit->center_set->count * 4 * sizeof(RkCluster);

        /* A sparse center has positions too, of which the host makes a second copy. */
        for (int c = 0; c < fit->center_set->count; c++)
            if (fit->center_set->entries[c].record.form & RK_FORM_SPARSE)
                enough += 2 * sizeof(uint16_t) * values_of(fit->center_set, c);
        rk_arena_expect(fit->arena, enough);
    }
    rk_arena_require(fit->arena, bytes);
}

static bool note_member(const RkPick *pick, int center, void *argument)
{
    Fit *fit = argument;

    rk_members_note(&fit->members, fit->center_set, pick->row, center);
    rk_progress_row(&fit->progress, center);
    if (center >= fit->members.first_new &&
        fit->center_set->entries[center].size == fit->members.absorb_below) {
        fit->lasting_values += values_of(fit->center_set, center);
        check_size(fit, fit->lasting_values, false);
    }
    return !rk_is_finishing(fit->observer);
}

static void gather_in_turn(Fit *fit)
{
    RkArena *arena = rk_arena_child(fit->arena);

    rk_gather(
        rk_gather_start(arena, fit->center_set, fit->threshold, fit->members.first_new),
        rk_order_create(arena, fit->pass, fit->store, fit->keys, fit->keys ? INT32_MAX : 65536),
        note_member, fit);
    rk_arena_destroy(arena);
}

static void want_unassigned(RkTile *tile, bool *wanted, void *argument)
{
    const Fit *fit = argument;
    const RkAssignment *assignments = rk_column_open(fit->assignments, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        wanted[row] &= !rk_is_within(tile->space, assignments[row].square, fit->threshold);
    for (int row = 0; fit->cut_short && row < tile->rows; row++)
        wanted[row] &= rk_has_row(fit->members.gathered, tile->first_row + row);
}

/* A row that no gathered center reaches can only be reached by another such row. */
static void settle(Fit *fit, const RkSingletons *singletons)
{
    const double radius = rk_threshold_radius(fit->pass->space, fit->threshold);
    RkArena *arena = rk_arena_child(fit->arena);

    rk_enter_phase(fit->observer, RK_PHASE_SETTLING, fit->store);

    RkCenters gathered = rk_open_center_set(arena, fit->center_set, fit->threshold);

    gathered.singletons = singletons;
    rk_centers_assign(arena, &gathered, fit->store, false, fit->assignments);
    rk_arena_destroy(arena);

    RkCenterSet *late = rk_center_set_create(fit->arena, fit->pass);

    arena = rk_arena_child(fit->arena);

    RkOrder *order = rk_order_create(arena, fit->pass, fit->store, fit->keys, 65536);

    rk_order_filter(order, want_unassigned, fit);
    rk_gather(rk_gather_start(arena, late, fit->threshold, INT32_MAX), order, NULL, NULL);
    rk_enter_phase(fit->observer, RK_PHASE_COUNTING, fit->store);
    if (late->count > 0)
        rk_index_improve(arena, rk_index_fixed(arena, late), fit->center_set, fit->store, radius,
                         fit->assignments);
    rk_arena_destroy(arena);
    fit->first_late = fit->center_set->count;
    for (int c = 0; c < late->count; c++)
        rk_center_set_borrow(fit->center_set, &late->entries[c]);
}

/*
 * Keeps the old clusters, and new ones that have rows. Sets numbers by position in the center set.
 */
static int number_clusters(const Fit *fit, const RkModel *start, RkCluster *clusters,
                           int32_t *numbers)
{
    const int old = fit->members.first_new;
    int64_t number = start ? start->clusters[old - 1].number : 0;
    int kept = 0;

    for (int c = 0; c < fit->center_set->count; c++) {
        numbers[c] = 0;
        if (c >= old && clusters[c].size == 0)
            continue;
        if (c >= old && ++number > INT32_MAX)
            rk_fail(fit->pass->host, RK_FAIL_LIMIT, NULL, "cluster numbers end at %d", INT32_MAX);
        numbers[c] = c < old ? clusters[c].number : (int32_t)number;
        clusters[kept] = clusters[c];
        clusters[kept++].number = numbers[c];
    }
    return kept;
}

/* Frees each center as it is copied, so that there is little more than one copy at a time. */
static void lay_out_centers(RkArena *arena, Fit *fit, const int32_t *numbers, RkCluster *clusters,
                            RkModel *model)
{
    RkCenterSet *center_set = fit->center_set;
    int64_t value_count = 0, index_count = 0;
    size_t freed = 0;

    for (int c = 0, i = 0; c < center_set->count; c++) {
        if (numbers[c] == 0)
            continue;

        const RkRecord record = center_set->entries[c].record;

        if (c < fit->first_late)
            freed +=
                record.bytes + (center_set->entries[c].prepared ? sizeof(double) * model->dims : 0);
        clusters[i].stored = (uint32_t)values_of(center_set, c);
        clusters[i].first_value = (uint32_t)value_count;
        clusters[i].first_index = (uint32_t)index_count;
        value_count += clusters[i].stored;
        index_count += record.form & RK_FORM_SPARSE ? clusters[i].stored : 0;
        i++;
    }
    check_size(fit, value_count, true);

    uint16_t *indices = RK_NEW(arena, uint16_t, index_count);
    double *values = rk_alloc_replacing(arena, sizeof *values * value_count,
                                        freed > OVERLAP_BYTES ? freed - OVERLAP_BYTES : 0);

    /* A peek would read the center set, so it must wait for the model. */
    rk_set_in_flux(fit->observer, true);
    for (int c = 0; c < center_set->count; c++) {
        if (numbers[c] == 0)
            continue;

        const RkRow *mean = rk_center_set_mean(center_set, c);

        memcpy(values + clusters->first_value, mean->values, sizeof *values * mean->count);
        if (mean->indices)
            memcpy(indices + clusters->first_index, mean->indices, sizeof *indices * mean->count);
        clusters++;
        rk_center_set_release(center_set, c);
        rk_poll(fit->pass->host);
    }
    model->disposable = true;
    model->values = values;
    model->indices = indices;
}

static RkModel *summarize(RkArena *arena, Fit *fit, const RkModel *start, int32_t *numbers)
{
    RkCluster *clusters = RK_NEW_ZERO(arena, RkCluster, fit->center_set->count);
    RkModel *model = RK_NEW(arena, RkModel, 1);

    *model = start ? *start
                   : (RkModel){.kind = RK_THRESHOLD_MODEL,
                               .dims = fit->pass->space->dims,
                               .threshold = fit->threshold};
    if (start)
        memcpy(clusters, start->clusters, sizeof *clusters * start->cluster_count);
    model->cost += rk_cluster_statistics(fit->arena, fit->pass, fit->store, fit->assignments,
                                         fit->threshold, clusters, fit->center_set->count);
    model->rows += fit->store->rows;
    model->skipped = 0;
    model->converged = !rk_is_finishing(fit->observer);
    model->clusters = clusters;
    model->cluster_count = number_clusters(fit, start, clusters, numbers);
    if (model->cluster_count == 0)
        rk_fail(fit->pass->host, RK_FAIL_RANGE, "Set ringkm.device to 'cpu'.",
                "a device gave wrong answers, which left no cluster");
    lay_out_centers(arena, fit, numbers, clusters, model);
    return model;
}

/* The host moves the values into its own form of the model, and copies the rest. */
static void make_room_for_host(RkHost *host, const RkModel *model)
{
    const RkCluster *last = &model->clusters[model->cluster_count - 1];
    const size_t values = sizeof(double) * last->first_value;

    rk_make_room(host, sizeof *last * model->cluster_count + sizeof(uint16_t) * last->first_index +
                           (values < OVERLAP_BYTES ? values : OVERLAP_BYTES));
}

RkModel *rk_incremental(RkArena *arena, RkStore *store, const RkModel *start,
                        const RkOptions *options, const RkThresholdOptions *how, RkLabels **labels)
{
    Fit fit = {.arena = rk_arena_child(arena),
               .store = store,
               .threshold = how->threshold,
               .observer = store->host->observer,
               .room = rk_working_room(store->host)};
    const double *deviations = start ? start->deviations : NULL;
    int rounds = 1;

    rk_store_seal(store);
    fit.pass = rk_pass_create(
        fit.arena, &store->space,
        how->method == RK_ROUNDS
            ? rk_pass_threads(store, how->round_size < store->rows ? how->round_size : store->rows,
                              true)
            : rk_pass_threads(store, 1 + store->rows / 16, false));
    fit.pass->observer = fit.observer;
    rk_enter_phase(fit.observer, RK_PHASE_PREPARING, store);
    RK_REPORT(fit.observer, threads, fit.pass->threads);
    if (start)
        rk_offer_model(fit.observer, start);
    if (options->standardize && !start)
        deviations = rk_column_deviations(arena, fit.pass, store);
    rk_space_scale(&store->space, arena, deviations,
                   store->tiny && (!start || rk_model_is_tiny(start)));
    fit.center_set = start ? rk_center_set_of_model(fit.arena, fit.pass, start)
                           : rk_center_set_create(fit.arena, fit.pass);
    fit.lasting_values = all_values(fit.center_set);
    check_size(&fit, fit.lasting_values, false);
    fit.members = (RkMembers){.arena = fit.arena,
                              .first_new = fit.center_set->count,
                              .absorb_below = how->absorb_below,
                              .gathered = RK_NEW_ZERO(fit.arena, uint8_t, store->rows / 8 + 1)};
    if (how->row_order == RK_ORDER_SHUFFLED)
        fit.keys = rk_shuffle_keys(fit.arena, fit.pass, store, options->seed);
    rk_progress_start(&fit.progress, fit.center_set, start, deviations);
    if (how->method == RK_SEQUENTIAL)
        gather_in_turn(&fit);
    else
        rounds = rk_gather_rounds(fit.arena, fit.center_set, store, fit.keys, how,
                                  options->max_iter, &fit.members, &fit.progress);
    fit.cut_short = rk_is_finishing(fit.observer);
    rk_enter_phase(fit.observer, RK_PHASE_ABSORBING, store);

    const RkSingletons *singletons = rk_absorb(&fit.members, fit.center_set, store, how);

    RK_REPORT(fit.observer, clusters, fit.center_set->count);
    check_size(&fit, all_values(fit.center_set), true);
    fit.assignments =
        rk_assignments_create(labels && !fit.cut_short ? arena : fit.arena, fit.pass, store);
    settle(&fit, singletons);

    int32_t *numbers = RK_NEW(arena, int32_t, fit.center_set->count);
    RkModel *model = summarize(arena, &fit, start, numbers);

    model->options = *options;
    model->deviations = deviations;
    model->iterations = rounds;
    rk_offer_model(fit.observer, model);
    rk_set_in_flux(fit.observer, false);
    rk_arena_destroy(fit.arena);
    if (!labels)
        make_room_for_host(store->host, model);
    else if (fit.cut_short) /* the assignments lack the distances of rows that match no center */
        *labels = rk_label_store(arena, store, model);
    else
        *labels = rk_labels_create(arena, store, fit.assignments,
                                   (RkNaming){&store->space, numbers, how->threshold});
    return model;
}
