/*
 * tree.c: the radial dendrogram. Clusters lie on the rim, and merge towards the middle.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "view/scene.h"

#define TREE_HEIGHT 600
#define MIDDLE_X (SHEET_WIDTH / 2.0)
#define MIDDLE_Y 304.0
#define RIM 212.0
#define PIVOT 22.0
#define MARK_LENGTH 16.0
#define BRANCH "#34465a"
#define KEY "class='key' font-size='11' fill='" FAINT_INK "'"

/* The wedge at the top that holds the axis, in radians. */
#define GAP 0.34

/* With no more leaves than this, each is a dot with its number. */
#define FEW_LEAVES 100

/* With more leaves than this, branches run together, so those to the largest are drawn darker. */
#define MANY_LEAVES 400
#define TRUNK_LEAVES 80

typedef struct Node {
    int leaves;
    int first_slot; /* of those round the rim */
    double angle;   /* clockwise from the top */
    double height;  /* never below a child's, so that no branch doubles back */
} Node;

typedef struct Tree {
    const Scene *scene;
    int count;
    const RkMerge *merges;
    Node *nodes;
    Scale radius;
} Tree;

static RkPoint point_at(double angle, double radius)
{
    return (RkPoint){MIDDLE_X + radius * sin(angle), MIDDLE_Y - radius * cos(angle)};
}

static RkPoint place_of(const Tree *tree, const Node *node)
{
    return point_at(node->angle, scale_at(&tree->radius, node->height));
}

static void measure_nodes(Tree *tree)
{
    for (int i = 0; i < tree->count; i++)
        tree->nodes[i].leaves = 1;
    for (int i = 0; i < tree->count - 1; i++) {
        const RkMerge *merge = &tree->merges[i];
        const Node *left = &tree->nodes[merge->left], *right = &tree->nodes[merge->right];

        tree->nodes[tree->count + i] =
            (Node){.leaves = left->leaves + right->leaves,
                   .height = fmax(merge->height, fmax(left->height, right->height))};
    }
}

static void place_nodes(Tree *tree)
{
    Node *nodes = tree->nodes, *merged = nodes + tree->count;

    for (int i = tree->count - 2; i >= 0; i--) {
        Node *left = &nodes[tree->merges[i].left];

        left->first_slot = merged[i].first_slot;
        nodes[tree->merges[i].right].first_slot = left->first_slot + left->leaves;
    }
    for (int i = 0; i < tree->count; i++)
        nodes[i].angle = GAP / 2 + (2 * M_PI - GAP) * (nodes[i].first_slot + 0.5) / tree->count;
    for (int i = 0; i < tree->count - 1; i++)
        merged[i].angle =
            (nodes[tree->merges[i].left].angle + nodes[tree->merges[i].right].angle) / 2;
}

static Tree grow_tree(Scene *scene)
{
    int count = scene->drawn.count;
    Tree tree = {.scene = scene,
                 .count = count,
                 .merges = scene_merges(scene),
                 .nodes = palloc0(sizeof(Node) * (2 * count - 1))};

    measure_nodes(&tree);
    place_nodes(&tree);

    double highest = tree.nodes[2 * count - 2].height;

    tree.radius = (Scale){0, highest > 1e-290 ? highest : 1, count > 1 ? RIM : 0, PIVOT};
    return tree;
}

static void draw_rings(StringInfo svg, const Ticks *ticks)
{
    for (int i = 0; i < ticks->count; i++)
        appendStringInfo(
            svg, "<circle class='level' cx='%g' cy='%g' r='%.1f' fill='none' stroke='" GRID "'/>\n",
            MIDDLE_X, MIDDLE_Y, ticks->at[i]);
}

static void label_rings(StringInfo svg, const Ticks *ticks)
{
    appendStringInfoString(svg, "<g text-anchor='middle' fill='" FAINT_INK "' " HALO ">\n");
    for (int i = 0; i < ticks->count; i++)
        svg_text(svg, MIDDLE_X, MIDDLE_Y - ticks->at[i], "dy='.35em'", ticks->labels[i].markup);
    appendStringInfoString(svg, "</g>\n");
}

/* From the node, along its circle and out to the child. The arc is less than half a turn. */
static void draw_branch(StringInfo svg, const Tree *tree, const Node *node, const Node *child)
{
    double radius = scale_at(&tree->radius, node->height);
    RkPoint start = place_of(tree, node), corner = point_at(child->angle, radius);
    RkPoint end = place_of(tree, child);

    appendStringInfo(svg, "M%.2f %.2f", start.x, start.y);
    if (fabs(child->angle - node->angle) > 0.02)
        appendStringInfo(svg, "A%.2f %.2f 0 0 %d ", radius, radius, child->angle > node->angle);
    else
        appendStringInfoChar(svg, 'L');
    appendStringInfo(svg, "%.2f %.2fL%.2f %.2f", corner.x, corner.y, end.x, end.y);
}

/* A path for each merge, in order. */
static void draw_branches(StringInfo svg, const Tree *tree)
{
    appendStringInfo(svg, "<g class='branches' fill='none' stroke='%s' stroke-width='%.2f'>\n",
                     tree->count > MANY_LEAVES ? "#9aa9ba" : BRANCH,
                     fmin(1.2, 28 * pow(tree->count, -0.66)));
    for (int i = 0; i < tree->count - 1; i++) {
        const Node *node = &tree->nodes[tree->count + i];

        CHECK_FOR_INTERRUPTS();
        appendStringInfoString(svg, "<path d='");
        draw_branch(svg, tree, node, &tree->nodes[tree->merges[i].left]);
        draw_branch(svg, tree, node, &tree->nodes[tree->merges[i].right]);
        appendStringInfoString(svg, "'/>\n");
    }
    appendStringInfoString(svg, "</g>\n");
}

static void draw_joints(StringInfo svg, const Tree *tree)
{
    appendStringInfoString(svg, "<g fill='" BRANCH "'>\n");
    for (int i = tree->count; i < 2 * tree->count - 1; i++) {
        RkPoint at = place_of(tree, &tree->nodes[i]);

        appendStringInfo(svg, "<circle cx='%.2f' cy='%.2f' r='2.2'/>\n", at.x, at.y);
    }
    appendStringInfoString(svg, "</g>\n");
}

static void draw_trunk(StringInfo svg, const Tree *tree)
{
    bool *in_trunk = palloc0(sizeof(bool) * (2 * tree->count - 1));

    for (int rank = 0; rank < TRUNK_LEAVES; rank++)
        in_trunk[tree->scene->by_size[rank]] = true;
    appendStringInfoString(svg, "<path class='trunk' fill='none' stroke='" BRANCH
                                "' stroke-width='.7' d='");
    for (int node = tree->count; node < 2 * tree->count - 1; node++) {
        const RkMerge *merge = &tree->merges[node - tree->count];

        if (in_trunk[merge->left])
            draw_branch(svg, tree, &tree->nodes[node], &tree->nodes[merge->left]);
        if (in_trunk[merge->right])
            draw_branch(svg, tree, &tree->nodes[node], &tree->nodes[merge->right]);
        in_trunk[node] = in_trunk[merge->left] || in_trunk[merge->right];
    }
    appendStringInfoString(svg, "'/>\n");
}

static void draw_key(StringInfo svg)
{
    svg_text(svg, SHEET_MARGIN, TREE_HEIGHT - 76, KEY, "Dark branches lead to");
    svg_text(svg, SHEET_MARGIN, TREE_HEIGHT - 63, KEY,
             psprintf("the %d largest clusters", TRUNK_LEAVES));
}

static void draw_leaf(StringInfo svg, const Tree *tree, int item)
{
    const RkCluster *cluster = rk_selected(&tree->scene->drawn, item);
    double shade = shade_of(&tree->scene->shades, cluster->size);
    double angle = tree->nodes[item].angle;

    if (tree->count <= FEW_LEAVES) {
        RkPoint at = place_of(tree, &tree->nodes[item]);

        appendStringInfo(svg,
                         "<circle cx='%.2f' cy='%.2f' r='6' fill='#%06x' stroke='" DOT_OUTLINE
                         "' stroke-width='.8' data-n='%d'/>\n",
                         at.x, at.y, shade_color(shade), cluster->number);
        return;
    }

    RkPoint from = point_at(angle, RIM), to = point_at(angle, RIM + 4 + shade * (MARK_LENGTH - 4));

    appendStringInfo(svg, "<path d='M%.2f %.2fL%.2f %.2f' stroke='#%06x' data-n='%d'/>\n", from.x,
                     from.y, to.x, to.y, shade_color(shade), cluster->number);
}

static void draw_leaves(StringInfo svg, const Tree *tree)
{
    appendStringInfo(svg, "<g class='leaves' stroke-width='%.2f'>\n",
                     fmax(0.7, 0.85 * (2 * M_PI - GAP) * RIM / tree->count));
    for (int rank = tree->count - 1; rank >= 0; rank--)
        draw_leaf(svg, tree, tree->scene->by_size[rank]);
    appendStringInfoString(svg, "</g>\n");
}

static bool leaves_are_spaced(const Tree *tree)
{
    Label longest = label_of_number(rk_selected(&tree->scene->drawn, tree->count - 1)->number, 10);

    return (2 * M_PI - GAP) * RIM / tree->count > longest.ems * FONT_SIZE + 10;
}

/* Upright, since a turned 6 is a 9. */
static void label_spaced_leaves(StringInfo svg, const Tree *tree)
{
    for (int item = 0; item < tree->count; item++) {
        Label label = label_of_number(rk_selected(&tree->scene->drawn, item)->number, 10);
        RkPoint leaf = place_of(tree, &tree->nodes[item]);
        double angle = tree->nodes[item].angle;

        svg_text(svg, leaf.x + (12 + label.ems * FONT_SIZE / 2) * sin(angle),
                 leaf.y - 17 * cos(angle) + 4, "text-anchor='middle'", label.markup);
    }
}

/* Labels point outwards, so the crowd's one dimension is the way round the rim. */
static void label_leaves(StringInfo svg, const Tree *tree)
{
    bool few = tree->count <= FEW_LEAVES;
    double radius = RIM + (few ? 11 : MARK_LENGTH + 3);
    Crowd crowd = {};

    appendStringInfoString(svg, "<g class='labels' font-size='11'>\n");
    for (int rank = 0; rank < (few ? tree->count : 24); rank++) {
        int item = tree->scene->by_size[rank];
        double angle = tree->nodes[item].angle, along = angle * radius;
        bool on_left = angle > M_PI;
        RkPoint at = point_at(angle, radius);

        if (few || crowd_admit(&crowd, (Box){along - 5, 0, along + 5, 1}))
            appendStringInfo(svg,
                             "<text transform='translate(%.1f %.1f) rotate(%.1f)' dy='.35em' "
                             "text-anchor='%s'>%d</text>\n",
                             at.x, at.y, angle * 180 / M_PI + (on_left ? 90 : -90),
                             on_left ? "end" : "start",
                             rk_selected(&tree->scene->drawn, item)->number);
    }
    appendStringInfoString(svg, "</g>\n");
}

static const char *subheading(const Scene *scene)
{
    if (scene->drawn.count == 0)
        return scene_statistics(scene);
    if (scene->drawn.count == 1)
        return "1 cluster, with nothing to merge";
    return psprintf("%s%s, merged by centroid; rings mark %s",
                    scene->drawn.count < scene->chosen ? "The largest " : "",
                    counted(scene->drawn.count, "cluster"), scene_distance_name(scene));
}

void draw_tree(StringInfo svg, Scene *scene)
{
    svg_open(svg, "tree", SHEET_WIDTH, TREE_HEIGHT, "Tree of clusters");
    svg_heading(svg, "Tree of clusters", subheading(scene));
    if (!scene_excuse(svg, scene, TREE_HEIGHT / 2.0)) {
        Tree tree = grow_tree(scene);
        Ticks ticks = tree.count > 1 ? round_ticks(&tree.radius, 26) : (Ticks){};

        appendStringInfoString(svg, "<g class='drawing'>\n");
        draw_rings(svg, &ticks);
        draw_branches(svg, &tree);
        if (tree.count > MANY_LEAVES)
            draw_trunk(svg, &tree);
        else if (tree.count <= FEW_LEAVES)
            draw_joints(svg, &tree);
        draw_leaves(svg, &tree);
        label_rings(svg, &ticks);
        if (leaves_are_spaced(&tree))
            label_spaced_leaves(svg, &tree);
        else
            label_leaves(svg, &tree);
        appendStringInfoString(svg, "</g>\n");
        if (tree.count > MANY_LEAVES)
            draw_key(svg);
        shades_legend(svg, &scene->shades, TREE_HEIGHT - 36);
    }
    svg_close(svg);
}
