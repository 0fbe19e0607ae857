/*
 * summary.c: undoes the scaling of weights, and lays a model out.
 */
#include "core/apply/summary.h"

#include <math.h>

double rk_reported_cost(const RkStore *store, double cost)
{
    cost = ldexp(rk_space_cost(&store->space, cost), -store->weight_exponent);
    if (isinf(cost))
        rk_fail(store->host, RK_FAIL_RANGE, "Scale the weights or the values down.",
                "the cost of the fit is beyond the range of double precision");
    return cost;
}

void rk_count_into(RkCluster *cluster, const RkStore *store, const RkCosts *costs, int position,
                   double weight)
{
    cluster->size += rk_costs_rows(costs, position);
    cluster->weight += ldexp(weight, -store->weight_exponent);
    cluster->cost += rk_reported_cost(store, rk_costs_sum(costs, position));
    cluster->radius =
        fmax(cluster->radius, rk_space_distance(&store->space, rk_costs_largest(costs, position)));
}

RkModel *rk_summarize(RkArena *arena, const RkStore *store, const RkTally *tally,
                      const RkCosts *costs, const double *centers, const int32_t *positions,
                      int count)
{
    const RkSpace *space = &store->space;
    RkModel *model = RK_NEW(arena, RkModel, 1);
    RkCluster *clusters = RK_NEW(arena, RkCluster, count);
    double *values = RK_NEW(arena, double, (size_t)count * space->dims);

    for (int i = 0; i < count; i++) {
        const int at = positions[i];

        clusters[i] = (RkCluster){.number = i + 1,
                                  .stored = (uint32_t)space->dims,
                                  .first_value = (uint32_t)i * (uint32_t)space->dims};
        rk_count_into(&clusters[i], store, costs, at, rk_tally_weight(tally, at));
        memcpy(values + clusters[i].first_value, centers + (size_t)at * space->stride,
               sizeof(double) * space->dims);
        rk_poll(store->host);
    }
    *model = (RkModel){.dims = space->dims,
                       .cluster_count = count,
                       .rows = store->rows,
                       .cost = rk_reported_cost(store, rk_costs_total(costs)),
                       .clusters = clusters,
                       .values = values};
    return model;
}

void rk_make_room_for_copy(RkHost *host, const RkModel *model)
{
    const RkCluster *last = &model->clusters[model->cluster_count - 1];

    rk_make_room(host, sizeof *last * model->cluster_count +
                           sizeof(double) * (last->first_value + last->stored) +
                           sizeof(uint16_t) * last->first_index);
}
