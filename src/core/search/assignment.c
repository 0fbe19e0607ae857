/*
 * assignment.c: a single search of a whole store.
 */
#include "core/search/assignment.h"

typedef struct Assigning {
    RkSearch *search;
    RkColumn *assignments;
    double *largest; /* by thread */
} Assigning;

static void assign_tile(RkTile *tile, void *argument)
{
    const Assigning *job = argument;
    RkFinder *finder = rk_finder_open(job->search, tile);
    RkAssignment *assignments = rk_column_open(job->assignments, tile, RK_OVERWRITE);
    double largest = job->largest[tile->thread];

    for (int first = 0; first < tile->rows; first += RK_BATCH) {
        rk_finder_load_run(finder, first, UINT32_MAX);
        rk_finder_nearest(finder);
        RK_EACH_LANE (lane, finder->batch.wanted) {
            const int row = first + (int)lane, center = finder->leaders.center[lane];
            const double square = rk_judge(tile->space, rk_tile_dense(tile, row),
                                           rk_search_center(job->search, center));

            assignments[row] = (RkAssignment){square, center};
            largest = square > largest ? square : largest;
        }
    }
    job->largest[tile->thread] = largest;
    rk_column_save(job->assignments, tile);
}

double rk_assign_rows(RkArena *parent, RkPass *pass, const RkStore *store, const double *centers,
                      int count, RkColumn *assignments)
{
    RkArena *arena = rk_arena_child(parent);
    RkScreen *screen = rk_choose_screen(arena, pass, store, centers, count, RK_USE_ASSIGNING);
    Assigning job = {rk_search_create(arena, screen, centers, count), assignments,
                     RK_NEW_ZERO(arena, double, pass->threads)};
    double largest = 0;

    rk_pass_run(pass, store, assign_tile, &job);
    for (int i = 0; i < pass->threads; i++)
        largest = fmax(largest, job.largest[i]);
    rk_arena_destroy(arena);
    rk_check_square(pass->host, largest);
    return largest;
}
