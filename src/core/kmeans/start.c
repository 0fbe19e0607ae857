/*
 * start.c: seeds, and searches, on a sample.
 */
#include "core/kmeans/start.h"

#include "core/kmeans/improve.h"
#include "core/kmeans/seed.h"
#include "core/kmeans/swap.h"

/* A few pilot centers on a small sample show which rows are far from the crowd. */
#define PILOTS 16
#define PILOTING_ROWS 1024

/* Few clusters need few rows, though a table that dwarfs its sample can afford more. */
int rk_seeding_rows(int64_t all_rows, int count)
{
    const double enough = fmax(fmax(4096, 512.0 * count), (double)all_rows / 16);
    /* A sample that leaves out few rows would not repay the pilot centers' pass. */
    const double wanted = fmin((double)all_rows <= 2 * enough ? 2 * enough : enough, 16384);

    return (int)fmax(fmin(fmax(wanted, 16.0 * count), 65536), 1.25 * count);
}

static RkColumn *pilot(RkArena *parent, RkPass *pass, const RkStore *store, RkColumn *keys,
                       int count, RkRandom *random)
{
    RkColumn *assignments = rk_assignments_create(parent, pass, store);
    RkArena *arena = rk_arena_child(parent);
    RkStore *sample = rk_sample(arena, pass, store, keys, NULL, PILOTING_ROWS, random, NULL);
    double *pilots = RK_NEW(arena, double, (size_t)count * pass->space->stride);

    count = rk_seed_by_cost(arena, rk_screen_create(arena, pass, RK_SCREEN_ORACLE, NULL, 0), sample,
                            PILOTING_ROWS, count, random, pilots);
    RK_REPORT(pass->observer, share, 0);
    rk_assign_rows(arena, pass, store, pilots, count, assignments);
    rk_arena_destroy(arena);
    return assignments;
}

int rk_start_centers(RkArena *parent, RkPass *pass, const RkStore *store, RkColumn *keys,
                     RkInit init, int count, RkRandom *random, double *centers, RkPreview *preview)
{
    RkObserver *observer = pass->observer;

    rk_enter_phase(observer, RK_PHASE_SEEDING, NULL);
    init = rk_is_finishing(observer) ? RK_INIT_RANDOM : init;

    RkArena *arena = rk_arena_child(parent), *piloting = rk_arena_child(arena);
    const int seeding_rows = rk_seeding_rows(store->rows, count);
    const int size = (int)fmax(seeding_rows, init == RK_INIT_AUTO ? fmin(64.0 * count, 65536) : 0);
    RkColumn *assignments =
        init != RK_INIT_RANDOM && store->rows > seeding_rows
            ? pilot(piloting, pass, store, keys, count < PILOTS ? count : PILOTS, random)
            : NULL;
    RkStore *sample = rk_sample(arena, pass, store, keys, assignments, size, random,
                                preview ? &preview->sampled_weight : NULL);

    rk_arena_destroy(piloting);
    count = count < sample->rows ? count : (int)sample->rows;

    RkScreen *screen = rk_choose_screen(arena, pass, sample, NULL, count, RK_USE_ITERATING);

    if (init == RK_INIT_RANDOM)
        count = rk_seed_at_random(arena, screen, sample, count, centers);
    else
        count = rk_seed_by_cost(arena, screen, sample, seeding_rows, count, random, centers);
    if (init == RK_INIT_AUTO && count > 1 && count < sample->rows && !rk_is_finishing(observer)) {
        rk_enter_phase(observer, RK_PHASE_SEARCHING, NULL);
        RK_REPORT(observer, share, 0);
        if (!rk_swaps_suffice(sample, count))
            rk_improve(arena, screen, sample, store->rows, count, random, centers, preview);
        if (rk_suits_swaps(sample, count) && !rk_is_finishing(observer))
            rk_search_by_swaps(arena, pass, sample, count, random, centers);
    }
    rk_arena_destroy(arena);
    return count;
}
