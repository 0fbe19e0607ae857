/*
 * trials.c: lists the trials' sizes, and discounts a trial that only sets outliers aside.
 *
 * The silhouette compares a row's center with the next. Where one cluster has nearly all rows, the
 * next is as far off as the outliers lie, so the silhouette nears 1 whatever groups that cluster
 * has.
 */
#include "core/kmeans/trials.h"

#include "core/top.h"

#define NEARLY_ALL 0.9
/* Splitting one even group in two gives up to about 0.72. Groups that stand apart give more. */
#define SEPARATE_GROUPS 0.75

void rk_trials_add(RkTrials *trials, RkTrial trial, const RkTrialCluster *clusters)
{
    RkTop order = rk_top_create(trials->arena, (int)trial.k);
    double weight = 0;

    for (int c = 0; c < trial.k; c++)
        weight += clusters[c].weight;
    for (int c = 0; c < trial.k; c++) {
        const double size = trials->represented_rows > 0
                                ? clusters[c].weight * ((double)trials->represented_rows / weight)
                                : (double)clusters[c].size;

        rk_top_offer(&order, (RkRanked){.score = fmax(size, 1)});
    }
    rk_top_sort(&order, rk_arena_host(trials->arena));
    if (trials->count == trials->capacity)
        RK_GROW(trials->arena, trials->trials, trials->capacity);
    trials->trials[trials->count++] = trial;
    for (int c = 0; c < trial.k; c++) {
        if (trials->size_count == trials->size_capacity)
            RK_GROW(trials->arena, trials->sizes, trials->size_capacity);
        trials->sizes[trials->size_count++] = (int64_t)order.items[c].score;
    }
    rk_free(order.items);
}

double rk_trial_merit(RkTrial trial, const RkTrialCluster *clusters)
{
    double weight = 0, heaviest = 0;
    int significant = 0;

    for (const RkTrialCluster *cluster = clusters; cluster < clusters + trial.k; cluster++) {
        weight += cluster->weight;
        heaviest = fmax(heaviest, cluster->weight);
        significant += rk_is_significant(cluster->size) || cluster->weight >= RK_SIGNIFICANT_SIZE;
    }
    if (heaviest < NEARLY_ALL * weight)
        return trial.silhouette;
    /*
     * A second group, however small its share, yields only to groups that stand apart. A few stray
     * rows yield to any split. The factor keeps such trials in their own order.
     */
    return trial.silhouette * (significant > 1 ? SEPARATE_GROUPS : 0x1p-20);
}
