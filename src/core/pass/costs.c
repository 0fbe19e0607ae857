/*
 * costs.c: the threads' parts of the costs, and how the ring merges them.
 */
#include "core/pass/costs.h"

typedef struct Cost {
    int64_t rows;
    double largest;
    RkExact sum;
} Cost;

struct RkCosts {
    RkPass *pass;
    int threads, clusters;
    Cost *parts[]; /* by thread */
};

RkCosts *rk_costs_create(RkArena *arena, RkPass *pass, int threads, int clusters)
{
    RkCosts *costs = rk_alloc(arena, sizeof *costs + sizeof(Cost *) * threads);

    *costs = (RkCosts){pass, threads, clusters};
    for (int p = 0; p < threads; p++)
        costs->parts[p] = RK_NEW(arena, Cost, clusters);
    return costs;
}

void rk_costs_add(RkCosts *costs, const RkTile *tile, int cluster, double value, double weight)
{
    Cost *cost = &costs->parts[tile->thread][cluster];

    cost->rows++;
    if (value > cost->largest)
        cost->largest = value;
    if (value <= RK_MAX_SQUARE)
        rk_exact_add(&cost->sum, value * weight);
}

static void pass_costs(RkWorker *worker, RkRingStep step, void *argument)
{
    const RkCosts *costs = argument;
    const int end = rk_slice_start(costs->clusters, costs->threads, step.slice + 1);

    for (int c = rk_slice_start(costs->clusters, costs->threads, step.slice); c < end; c++) {
        const Cost *from = &costs->parts[step.from][c];
        Cost *to = &costs->parts[step.to][c];

        to->rows = from->rows + (step.adding ? to->rows : 0);
        to->largest = fmax(to->largest, from->largest);
        rk_exact_pass(&to->sum, &from->sum, step.adding);
    }
    rk_worker_poll(worker);
}

void rk_costs_measure(RkCosts *costs, const RkStore *store, RkTileTask *task, void *job)
{
    for (int p = 0; p < costs->threads; p++) {
        for (Cost *cost = costs->parts[p]; cost < costs->parts[p] + costs->clusters; cost++) {
            cost->rows = 0;
            cost->largest = 0;
            rk_exact_clear(&cost->sum);
        }
        rk_poll(store->host);
    }
    rk_pass_reduce(costs->pass, store, task, job, (RkReduction){costs->threads, pass_costs, costs});
    for (int c = 0; c < costs->clusters; c++)
        rk_check_square(store->host, rk_costs_largest(costs, c));
}

int64_t rk_costs_rows(const RkCosts *costs, int cluster)
{
    return costs->parts[0][cluster].rows;
}

double rk_costs_largest(const RkCosts *costs, int cluster)
{
    return costs->parts[0][cluster].largest;
}

const RkExact *rk_costs_exact(const RkCosts *costs, int cluster)
{
    return &costs->parts[0][cluster].sum;
}

double rk_costs_sum(const RkCosts *costs, int cluster)
{
    return rk_exact_value(costs->pass->space->kernels, rk_costs_exact(costs, cluster)).high;
}

double rk_costs_total(const RkCosts *costs)
{
    RkExact total;

    rk_exact_clear(&total);
    for (int c = 0; c < costs->clusters; c++)
        rk_exact_merge(&total, rk_costs_exact(costs, c));
    return rk_exact_value(costs->pass->space->kernels, &total).high;
}
