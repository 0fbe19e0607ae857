/*
 * scene.h: the clusters that the pictures of a model show, and the pictures.
 */
#ifndef RINGKM_VIEW_SCENE_H
#define RINGKM_VIEW_SCENE_H

#include "pg/picture/shape.h"
#include "view/shades.h"
#include "view/svg.h"

#pragma GCC visibility push(hidden)

/* Past either, the smaller clusters are left out. That bounds the time, and the size of a page. */
#define MAX_DRAWN_CLUSTERS 8000
#define MAX_DRAWN_VALUES 8000000 /* clusters times dims */

typedef struct Scene {
    const Model *model;
    const Model *anchor; /* may be NULL */
    int chosen;          /* how many clusters have min_size rows */
    int64 chosen_rows;
    RkSelection drawn; /* the largest of those */
    int *by_size;      /* the items of drawn, largest first */
    Shades shades;
    const char **dim_names; /* NULL if there are none */
    const RkMerge *merges;  /* NULL until scene_merges */
} Scene;

Scene scene_open(const Model *model, const RkSelection *chosen, const Model *anchor);

const RkMerge *scene_merges(Scene *scene);

/* These return markup. */

/* As in "3,119 of 23,470 clusters are significant (more than 10 rows)". */
const char *scene_statistics(const Scene *scene);

/* For a picture of the largest so many: the statistics, unless that leaves some out. */
const char *scene_caption(const Scene *scene, int shown);

/* As in "Pearson distance, 1 - r". */
const char *scene_distance_name(const Scene *scene);

/* What the values of a center are. */
const char *scene_value_name(const Scene *scene);

/* The name of an element, numbered from 0, in at most this many characters; or its number. */
Label scene_element(const Scene *scene, int element, int most);

/* The same to stand alone, where a bare number would be unclear: "Element 3". */
const char *scene_element_caption(const Scene *scene, int element, int most);

/* If no cluster is drawn, says why in the middle of the sheet and returns true. */
bool scene_excuse(StringInfo svg, const Scene *scene, double y);

/* Of a dot of shade 0.5, by how many there are. */
double scene_dot_radius(const Scene *scene);

/* Each appends one svg element. */
void draw_map(StringInfo svg, Scene *scene);
void draw_sizes(StringInfo svg, Scene *scene);
void draw_tree(StringInfo svg, Scene *scene);
void draw_centers(StringInfo svg, Scene *scene);

/* The clusters, their centers and their tree, as the JSON that clusters.js reads. */
void write_page_data(StringInfo page, Scene *scene);

/* title is in the server's encoding, or NULL. */
void write_page(StringInfo page, Scene *scene, const char *title);

#pragma GCC visibility pop

#endif
