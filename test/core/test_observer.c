/*
 * test_observer.c: fits that are peeked at wherever they allow it, and finished at any moment.
 */
#include "core/observe/observer.h"
#include "support.h"

#define CASES 40
#define POLLS_BETWEEN_PEEKS 5

typedef struct Watcher {
    TestHost test;
    RkGauges gauges;
    RkObserver observer;
    void (*poll)(RkHost *, void (*)(void *), void *);
    long finish_at; /* a poll, from 1; 0 for none */
    int64_t most_rows;
    int peeks;
    int64_t gathered; /* when it was asked to finish; all rows if gathering was over */
} Watcher;

typedef struct Case {
    Table table;
    int k; /* 0: threshold clustering */
    RkThresholdOptions how;
    const RkModel *start;
} Case;

static void check_snapshot(const RkSnapshot *snapshot, int64_t most_rows)
{
    RkCluster *clusters = calloc(snapshot->cluster_count + 1, sizeof *clusters);
    double *center = calloc(snapshot->dims, sizeof *center);
    const RkModel model = rk_snapshot_model(snapshot, clusters);
    int64_t rows = 0;

    for (int c = 0; c < model.cluster_count; c++) {
        CHECK(clusters[c].number > (c > 0 ? clusters[c - 1].number : 0));
        CHECK(clusters[c].size >= 0 && clusters[c].weight >= 0 && isfinite(clusters[c].weight));
        rk_model_center(&model, c, center);
        for (int j = 0; j < model.dims; j++)
            CHECK(isfinite(center[j]));
        rows += clusters[c].size;
    }
    CHECK(rows <= model.rows && model.rows <= most_rows);
    CHECK(model.cost >= 0 && isfinite(model.cost));
    free(center);
    free(clusters);
}

/* First with too little room, as a sanitizer would show, and then with just enough. */
static void answer(RkObserver *observer)
{
    Watcher *watcher = (Watcher *)((char *)observer - offsetof(Watcher, observer));
    size_t room = 56;

    for (int attempt = 0; attempt < 2; attempt++) {
        RkSnapshot *snapshot = malloc(sizeof *snapshot + room);

        snapshot->room = room;
        observer->write_snapshot(observer->subject, snapshot);
        room = snapshot->bytes;
        if (attempt == 1)
            check_snapshot(snapshot, watcher->most_rows);
        free(snapshot);
    }
    watcher->peeks++;
    watcher->gauges.asked = false;
}

static void poll_and_meddle(RkHost *host, void (*before_leaving)(void *), void *argument)
{
    Watcher *watcher = (Watcher *)host;
    RkGauges *gauges = &watcher->gauges;

    watcher->poll(host, before_leaving, argument);

    const long polls = watcher->test.calls[FAULT_POLL];

    if (polls % POLLS_BETWEEN_PEEKS == 0 && watcher->finish_at == 0)
        gauges->asked = true;
    if (polls == watcher->finish_at) {
        gauges->finishing = gauges->asked = true;
        watcher->gathered = gauges->phase > RK_PHASE_GATHERING    ? INT64_MAX
                            : gauges->phase == RK_PHASE_GATHERING ? gauges->rows_done
                                                                  : 0;
    }
}

static void start_watching(Watcher *watcher, int number, long finish_at, const Case *fit)
{
    *watcher = (Watcher){.test = test_host(1 + number % 3, number % 4 ? (size_t)1 << 30 : 65536),
                         .observer = {.gauges = &watcher->gauges, .answer = answer},
                         .finish_at = finish_at,
                         .most_rows = fit->table.rows + (fit->start ? fit->start->rows : 0)};
    rk_gauges_clear(&watcher->gauges);
    watcher->gauges.watched = true;
    watcher->poll = watcher->test.host.poll;
    watcher->test.host.poll = poll_and_meddle;
    watcher->test.host.observer = &watcher->observer;
}

static RkModel *run(RkArena *arena, const Case *fit, RkLabels **labels)
{
    const RkOptions *options = &fit->table.options;
    RkStore *store = store_table(arena, &fit->table, rk_kernels(RK_SIMD_AUTO));

    if (store->largest_weight == 0)
        return NULL;
    if (fit->k == 0)
        return rk_incremental(arena, store, fit->start, options, &fit->how, labels);
    return fit->start ? rk_refine(arena, store, fit->start, options)
                      : rk_cluster(arena, store, fit->k, options, labels);
}

/* Every fourth goes on from a model of half its rows, which lies in the arena. */
static Case random_fit(int number, RkArena *arena)
{
    RkRandom random = {rk_hash_pair(test_seed, (uint64_t)number), 0};
    Case fit = {.table = random_table(&random, 1200, 20)};
    RkOptions *options = &fit.table.options;

    if (number % 2) {
        fit.k = 1 + random_below(&random, 50);
        options->restarts = 1 + 2 * (number % 3 == 0);
        options->max_k = number % 5 == 0 ? fit.k + 2 : 0;
        options->tolerance = number % 7 < 3 ? 0 : 1e-5;
    } else {
        free(fit.table.weights);
        fit.table.weights = NULL;
        options->metric = RK_COSINE;
        options->standardize = false;
        options->max_iter = random_below(&random, 4);
        fit.how = (RkThresholdOptions){0.02 + 0.3 * rk_random_fraction(&random),
                                       (RkMethod)random_below(&random, 2),
                                       (RkRowOrder)random_below(&random, 2),
                                       1 + random_below(&random, 3),
                                       4 + random_below(&random, 40),
                                       0.01};
    }
    if (number % 8 >= 6) {
        Case half = fit;

        half.table.rows = (fit.table.rows + 1) / 2;
        fit.start = run(arena, &half, NULL);
    }
    (void)snprintf(check_context, sizeof check_context, "case %d", number);
    return fit;
}

/* Sizes are the counts of the labels. Returns how many rows have a cluster. */
static int64_t check_counts(RkArena *arena, const Case *fit, const RkModel *model, RkLabels *labels)
{
    const int last = model->clusters[model->cluster_count - 1].number;
    RkLabeler *labeler = rk_labeler_create(arena, model);
    int64_t *sizes = RK_NEW_ZERO(arena, int64_t, last + 1), kept = 0;

    for (int c = 0; fit->k == 0 && fit->start && c < fit->start->cluster_count; c++)
        sizes[fit->start->clusters[c].number] = fit->start->clusters[c].size;
    for (int row = 0; row < fit->table.rows; row++) {
        if (rk_labeler_load(labeler, table_row(&fit->table, row)).status != RK_ROW_USABLE)
            continue;

        const RkMatch match = rk_labeler_match(labeler);
        const RkMatch fitted = labels ? rk_labels_get(labels, kept) : match;

        CHECK(match.cluster == fitted.cluster && match.distance == fitted.distance);
        sizes[match.cluster]++;
        kept++;
    }
    for (int c = 0; c < model->cluster_count; c++)
        CHECK(sizes[model->clusters[c].number] == model->clusters[c].size);
    return sizes[0] == 0 ? INT64_MAX : kept - sizes[0];
}

/* Returns how many polls the whole fit makes. */
static long check_peeking(int number, const Case *fit, const RkModel *expected, int *peeks)
{
    Watcher watcher;

    start_watching(&watcher, number, 0, fit);

    RkArena *arena = rk_arena_create(&watcher.test.host, NULL);
    const RkModel *model = run(arena, fit, NULL);

    CHECK(same_models(model, expected));
    CHECK(watcher.gauges.clusters == model->cluster_count);
    *peeks += watcher.peeks;
    finish(&watcher.test, arena);
    return watcher.test.calls[FAULT_POLL];
}

/* Returns whether that changed the model's centers or counts. */
static bool check_finishing(int number, const Case *fit, const RkModel *whole, long finish_at)
{
    Watcher watcher;
    RkLabels *labels = NULL;

    start_watching(&watcher, number, finish_at, fit);

    RkArena *arena = rk_arena_create(&watcher.test.host, NULL);
    const RkModel *model = run(arena, fit, &labels);
    const bool changed = model->cost != whole->cost;

    /* The very last polls come after the model is made. */
    CHECK(!model->converged || same_models(model, whole));
    watcher.test.host.observer = NULL;

    const int64_t assigned = check_counts(arena, fit, model, labels);

    CHECK(fit->k > 0 ? assigned == INT64_MAX : assigned >= watcher.gathered);
    finish(&watcher.test, arena);
    return changed;
}

void test_observer(void)
{
    int peeks = 0, cut_short = 0;

    for (int number = 0; number < CASES; number++) {
        TestHost plain = test_host(1, (size_t)1 << 30);
        RkArena *arena = rk_arena_create(&plain.host, NULL);
        Case fit = random_fit(number, arena);
        const RkModel *expected = run(arena, &fit, NULL);
        const long polls = expected ? check_peeking(number, &fit, expected, &peeks) : 0;

        for (long at = 1; at < polls; at += 1 + (2 * at < polls / 6 ? 2 * at : polls / 6))
            cut_short += check_finishing(number, &fit, expected, at);
        finish(&plain, arena);
        free_table(&fit.table);
    }
    CHECK(peeks > 10 * CASES && cut_short > CASES);
}
