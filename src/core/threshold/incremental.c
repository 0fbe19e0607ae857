/*
 * incremental.c: rk_incremental: gather, absorb, settle and count.
 */
#include "core/apply/census.h"
#include "core/apply/centers.h"
#include "core/apply/summary.h"
#include "core/pass/standardize.h"
#include "core/threshold/gather.h"
#include "core/threshold/lookup.h"
#include "core/threshold/rounds.h"

/* Far more than any model whose text could be dumped, and within a cluster's 32-bit offsets. */
#define MOST_STORED_VALUES ((int64_t)1 << 28)

typedef struct Fit {
    RkArena *arena;
    RkPass *pass;
    const RkStore *store;
    double threshold;
    RkColumn *keys;
    RkRoster *roster;
    RkMembers members;
    RkColumn *placings;
    RkObserver *observer;
    RkSurvey survey;
    bool cut_short; /* some rows were never gathered, and are to found no cluster */
} Fit;

static bool note_member(const RkPick *pick, int center, void *argument)
{
    Fit *fit = argument;

    rk_members_note(&fit->members, fit->roster, pick->row, center);
    rk_survey_row(&fit->survey, center);
    return !rk_is_finishing(fit->observer);
}

static void gather_in_turn(Fit *fit)
{
    RkArena *arena = rk_arena_child(fit->arena);

    rk_gather(
        rk_gather_start(arena, fit->roster, fit->threshold, fit->members.first_new),
        rk_order_create(arena, fit->pass, fit->store, fit->keys, fit->keys ? INT32_MAX : 65536),
        note_member, fit);
    rk_arena_destroy(arena);
}

static void want_unplaced(RkTile *tile, bool *wanted, void *argument)
{
    const Fit *fit = argument;
    const RkPlacing *placings = rk_column_open(fit->placings, tile, RK_READ);

    for (int row = 0; row < tile->rows; row++)
        wanted[row] &= !rk_is_within(tile->space, placings[row].square, fit->threshold);
    for (int row = 0; fit->cut_short && row < tile->rows; row++)
        wanted[row] &= rk_has_row(fit->members.gathered, tile->first_row + row);
}

/* A row that no gathered center reaches can only be reached by another such row. */
static void settle(Fit *fit, const RkLoners *loners)
{
    const double reach = rk_threshold_reach(fit->pass->space, fit->threshold);
    RkArena *arena = rk_arena_child(fit->arena);

    rk_enter_phase(fit->observer, RK_PHASE_SETTLING, fit->store);

    RkCenters gathered = rk_open_roster(arena, fit->roster, fit->threshold);

    gathered.loners = loners;
    rk_centers_place(arena, &gathered, fit->store, false, fit->placings);
    rk_arena_destroy(arena);

    RkRoster *late = rk_roster_create(fit->arena, fit->pass);

    arena = rk_arena_child(fit->arena);

    RkOrder *order = rk_order_create(arena, fit->pass, fit->store, fit->keys, 65536);

    rk_order_filter(order, want_unplaced, fit);
    rk_gather(rk_gather_start(arena, late, fit->threshold, INT32_MAX), order, NULL, NULL);
    rk_enter_phase(fit->observer, RK_PHASE_COUNTING, fit->store);
    if (late->count > 0)
        rk_index_improve(arena, rk_index_fixed(arena, late), fit->roster, fit->store, reach,
                         fit->placings);
    rk_arena_destroy(arena);
    for (int c = 0; c < late->count; c++)
        rk_roster_borrow(fit->roster, &late->entries[c]);
}

/* Keeps the old clusters, and new ones that have rows. Sets numbers by position in the roster. */
static int number_clusters(const Fit *fit, const RkModel *start, RkCluster *clusters,
                           int32_t *numbers)
{
    const int old = fit->members.first_new;
    int64_t number = start ? start->clusters[old - 1].number : 0;
    int kept = 0;

    for (int c = 0; c < fit->roster->count; c++) {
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

static void lay_out_centers(RkArena *arena, RkRoster *roster, const int32_t *numbers,
                            RkCluster *clusters, RkModel *model)
{
    RkHost *host = roster->pass->host;
    int64_t value_count = 0, index_count = 0;

    for (int c = 0, i = 0; c < roster->count; c++) {
        if (numbers[c] == 0)
            continue;

        const RkRecord record = roster->entries[c].record;

        clusters[i].stored = (uint32_t)rk_record_count(record, model->dims);
        clusters[i].first_value = (uint32_t)value_count;
        clusters[i].first_index = (uint32_t)index_count;
        value_count += clusters[i].stored;
        index_count += record.form & RK_FORM_SPARSE ? clusters[i].stored : 0;
        i++;
    }
    if (value_count > MOST_STORED_VALUES)
        rk_fail(host, RK_FAIL_LIMIT, "Raise the threshold, to get fewer clusters.",
                "%d centers are more than a model can hold", model->cluster_count);

    double *values = RK_NEW(arena, double, value_count);
    uint16_t *indices = RK_NEW(arena, uint16_t, index_count);

    for (int c = 0; c < roster->count; c++) {
        if (numbers[c] == 0)
            continue;

        const RkRow *mean = rk_roster_mean(roster, c);

        memcpy(values + clusters->first_value, mean->values, sizeof *values * mean->count);
        if (mean->indices)
            memcpy(indices + clusters->first_index, mean->indices, sizeof *indices * mean->count);
        clusters++;
        rk_poll(host);
    }
    model->values = values;
    model->indices = indices;
}

static RkModel *summarize(RkArena *arena, Fit *fit, const RkModel *start, int32_t *numbers)
{
    RkCluster *clusters = RK_NEW_ZERO(arena, RkCluster, fit->roster->count);
    RkModel *model = RK_NEW(arena, RkModel, 1);

    *model =
        start ? *start : (RkModel){.dims = fit->pass->space->dims, .threshold = fit->threshold};
    if (start)
        memcpy(clusters, start->clusters, sizeof *clusters * start->cluster_count);
    model->cost += rk_census(fit->arena, fit->pass, fit->store, fit->placings, fit->threshold,
                             clusters, fit->roster->count);
    model->rows += fit->store->rows;
    model->skipped = 0;
    model->converged = !rk_is_finishing(fit->observer);
    model->clusters = clusters;
    model->cluster_count = number_clusters(fit, start, clusters, numbers);
    if (model->cluster_count == 0)
        rk_fail(fit->pass->host, RK_FAIL_RANGE, "Set ringkm.device to 'cpu'.",
                "a device gave wrong answers, which left no cluster");
    lay_out_centers(arena, fit->roster, numbers, clusters, model);
    return model;
}

RkModel *rk_incremental(RkArena *arena, RkStore *store, const RkModel *start,
                        const RkOptions *options, const RkThresholdOptions *how, RkLabels **labels)
{
    Fit fit = {.arena = rk_arena_child(arena),
               .store = store,
               .threshold = how->threshold,
               .observer = store->host->observer};
    const double *deviations = start ? start->deviations : NULL;
    int rounds = 1;

    rk_store_seal(store);
    fit.pass = rk_pass_create(
        fit.arena, &store->space,
        how->method == RK_ROUNDS
            ? rk_pass_threads(store, how->round_size < store->rows ? how->round_size : store->rows,
                              true)
            : rk_pass_threads(store, 1 + store->rows / 16, false));
    rk_enter_phase(fit.observer, RK_PHASE_PREPARING, store);
    RK_REPORT(fit.observer, threads, fit.pass->threads);
    if (start)
        rk_offer_model(fit.observer, start);
    if (options->standardize && !start)
        deviations = rk_column_deviations(arena, fit.pass, store);
    rk_space_scale(&store->space, arena, deviations,
                   store->tiny && (!start || rk_model_is_tiny(start)));
    fit.roster = start ? rk_roster_of_model(fit.arena, fit.pass, start)
                       : rk_roster_create(fit.arena, fit.pass);
    fit.members = (RkMembers){.arena = fit.arena,
                              .first_new = fit.roster->count,
                              .absorb_below = how->absorb_below,
                              .gathered = RK_NEW_ZERO(fit.arena, uint8_t, store->rows / 8 + 1)};
    if (how->row_order == RK_ORDER_SHUFFLED)
        fit.keys = rk_shuffle_keys(fit.arena, fit.pass, store, options->seed);
    rk_survey_start(&fit.survey, fit.roster, start, deviations);
    if (how->method == RK_SEQUENTIAL)
        gather_in_turn(&fit);
    else
        rounds = rk_gather_rounds(fit.arena, fit.roster, store, fit.keys, how, options->max_iter,
                                  &fit.members, &fit.survey);
    fit.cut_short = rk_is_finishing(fit.observer);
    rk_enter_phase(fit.observer, RK_PHASE_ABSORBING, store);

    const RkLoners *loners = rk_absorb(&fit.members, fit.roster, store, how);

    RK_REPORT(fit.observer, clusters, fit.roster->count);
    fit.placings =
        rk_placings_create(labels && !fit.cut_short ? arena : fit.arena, fit.pass, store);
    settle(&fit, loners);

    int32_t *numbers = RK_NEW(arena, int32_t, fit.roster->count);
    RkModel *model = summarize(arena, &fit, start, numbers);

    model->options = *options;
    model->deviations = deviations;
    model->iterations = rounds;
    rk_offer_model(fit.observer, model);
    rk_arena_destroy(fit.arena);
    if (!labels)
        rk_make_room_for_copy(store->host, model);
    else if (fit.cut_short) /* the placings lack the distances of rows that match no center */
        *labels = rk_label_store(arena, store, model);
    else
        *labels = rk_labels_create(arena, store, fit.placings,
                                   (RkNaming){&store->space, numbers, how->threshold});
    return model;
}
