/*
 * trials.c: lists the trials' sizes, and discounts a trial that only sets outliers aside.
 *
 * The silhouette compares a row's center with the next. Where one cluster has all rows but some far
 * ones, the next is as far off as those lie, so the silhouette nears 1 whatever groups that cluster
 * has. Both discounts are continuous in the sizes, so that no single row makes a leap in merit.
 */
#include "core/kmeans/trials.h"

#include "core/base/top.h"

/* Splitting one even group in two gives up to this. Groups that stand apart give more. */
#define EVEN_SPLIT 0.72
/* A cluster of this share of the heaviest is a group, however few its rows. */
#define GROUP_SHARE (1.0 / 9)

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
    const RkTrialCluster *end = clusters + trial.k, *heaviest = clusters;
    double weight = 0;
    double together = 0; /* the chance that two rows share a cluster: Simpson's index */
    double second = 0;   /* 1 if there is a second group, and less if there are only stray rows */

    for (const RkTrialCluster *cluster = clusters; cluster < end; cluster++) {
        weight += cluster->weight;
        heaviest = cluster->weight > heaviest->weight ? cluster : heaviest;
    }
    for (const RkTrialCluster *cluster = clusters; cluster < end; cluster++) {
        const double by_rows = fmax((double)cluster->size, cluster->weight) / RK_SIGNIFICANT_SIZE;
        const double by_share = cluster->weight / heaviest->weight / GROUP_SHARE;

        together += (cluster->weight / weight) * (cluster->weight / weight);
        if (cluster != heaviest)
            second = fmax(second, fmin(fmax(by_rows, by_share), 1));
    }
    /*
     * Only the excess over an even split is discounted, so a trial with a second group yields to
     * groups that stand apart, but not to the halves of one. Stray rows yield to those too.
     */
    return (trial.silhouette - together * fmax(trial.silhouette - EVEN_SPLIT, 0)) * second * second;
}
