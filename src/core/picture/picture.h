/*
 * picture.h: the shape of a model: a map of its clusters, and the tree that merges them.
 *
 * Each function works in a child of the arena, and writes its result where the caller says.
 */
#ifndef RINGKM_PICTURE_H
#define RINGKM_PICTURE_H

#include "core/base/arena.h"
#include "core/model/model.h"

#define RK_MAX_LAYOUT_CLUSTERS 50000
#define RK_MAX_TREE_LEAVES 15000

/* The clusters of a model that have at least min_size rows. There may be none. */
typedef struct RkSelection {
    const RkModel *model;
    int64_t min_size;
    int count;
    const int32_t *positions; /* in the model's clusters, ascending */
} RkSelection;

/* The significant clusters of a threshold model, and all of any other. */
int64_t rk_default_min_size(const RkModel *model);

/* positions has room for all the model's clusters. */
RkSelection rk_select(const RkModel *model, int64_t min_size, int32_t *positions);

static inline const RkCluster *rk_selected(const RkSelection *selection, int item)
{
    return &selection->model->clusters[selection->positions[item]];
}

/* Distances on the map approximate those between the centers, in the model's metric and units. */
typedef struct RkPoint {
    double x, y;
} RkPoint;

/* Writes a point for each selected cluster. anchor is NULL, or has the same dims and metric. */
void rk_layout(RkArena *parent, const RkSelection *selection, const RkSelection *anchor,
               RkPoint *points);

typedef enum RkLinkage { RK_LINK_CENTROID, RK_LINK_AVERAGE, RK_LINK_WARD } RkLinkage;

/*
 * Nodes are numbered as in SciPy: the selection's items from 0, and then count + i for merge i.
 * The left node holds the lower item.
 */
typedef struct RkMerge {
    int32_t left, right;
    double height; /* under centroid linkage, it may be below a child's */
    int64_t size;  /* rows */
} RkMerge;

/* Writes one merge fewer than there are selected clusters, if there are any. */
void rk_tree(RkArena *parent, const RkSelection *selection, RkLinkage linkage, RkMerge *merges);

/* Gives each item a group from 1 to groups, which is at most their count; most rows first. */
void rk_cut(RkArena *parent, const RkSelection *selection, const RkMerge *merges, int groups,
            int32_t *group_ids);

#endif
