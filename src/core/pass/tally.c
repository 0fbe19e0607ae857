/*
 * tally.c: the threads' parts of the totals, and how the ring merges them.
 *
 * After the ring every part holds the totals. The next pass keeps slice p of them in part p, where
 * that slice sets out round the ring, and starts the rest from nothing. Large sums skip the ring:
 * see tally_shared.c.
 */
#include <assert.h>
#include <math.h>

#include "core/pass/tally_parts.h"

/* The limbs are first chosen for this many rows, with some bits to spare at each end. */
#define GUESSING_ROWS 32
#define SPARE_ABOVE 0x1p4
#define SPARE_BITS_BELOW 18
/* With fewer clusters for each, threads that share the sums would often wait for one another. */
#define CLUSTERS_PER_THREAD 8

static int slice_start(const RkTally *tally, int slice)
{
    return rk_slice_start(tally->clusters, tally->copies, slice);
}

static Part *holder(const RkTally *tally, int cluster)
{
    const int slices = tally->copies;
    const int shorter = tally->clusters / slices, longer_ones = tally->clusters % slices;

    return &tally->parts[cluster < longer_ones * (shorter + 1) ? cluster / (shorter + 1)
                                                               : (cluster - longer_ones) / shorter];
}

static void note_range(Part *part, const double *values, int count, double above, int bits_below)
{
    for (int i = 0; i < count; i++) {
        uint64_t bits;

        if (values[i] == 0)
            continue;
        memcpy(&bits, &values[i], sizeof bits);

        int lowest_bit = (int)(bits >> 52 & 0x7ff) - 1 + __builtin_ctzll(bits | (uint64_t)1 << 52);
        int first = lowest_bit > bits_below ? (lowest_bit - bits_below) / RK_LIMB_BITS : 0;
        int end = rk_top_limb(fabs(values[i]) * above) + 1;

        part->first_needed = first < part->first_needed ? first : part->first_needed;
        part->end_needed = end > part->end_needed ? end : part->end_needed;
    }
}

/* Rows of doubles, in the columns of some row, whose exact sum is that row times its weight. */
typedef struct Terms {
    const double *values[2];
    int count;
} Terms;

static inline Terms weigh(const RkTally *tally, Part *part, const RkRow *row, double weight)
{
    if (!tally->store->weighted)
        return (Terms){{row->values}, 1};

    double *high = part->scratch + tally->stride, *low = high + tally->stride;

    tally->kernels->multiply_exactly(row->values, rk_round_up(row->count, RK_DOUBLE_LANES), weight,
                                     high, low);
    return (Terms){{high, low}, 2};
}

/* Returns the cluster's sums. */
static inline RkLimbs count_row(const RkTally *tally, Part *part, int cluster, double weight,
                                int sign)
{
    change_size(tally, part, cluster, sign);
    if (part->weights)
        rk_exact_add(&part->weights[cluster], sign * weight);
    return limbs_of(tally, part, cluster);
}

static inline void move_sums(const RkTally *tally, Part *part, const RkRow *row, double weight,
                             int64_t *from, RkLimbs to)
{
    const Terms terms = weigh(tally, part, row, weight);

    for (int t = 0; t < terms.count; t++) {
        if (!tally->kernels->accumulate(&to, from, terms.values[t], row->indices, row->count,
                                        part->scratch)) {
            note_range(part, terms.values[t], row->count, 1, 0);
            part->overflowed = true;
        }
    }
}

void rk_tally_add_to(const RkTally *tally, Part *own, const RkRow *row, double weight, RkLimbs sums)
{
    move_sums(tally, own, row, weight, NULL, sums);
}

void rk_tally_move(RkTally *tally, RkTile *tile, const RkRow *row, double weight, int from, int to)
{
    Part *own = &tally->parts[tile->thread], *totals = tally->shared ? tally->parts : own;

    assert(from >= RK_NO_CLUSTER && from < tally->clusters && to >= 0 && to < tally->clusters);
    if (tally->shared)
        rk_shared_lock(tally->shared, from, to);
    move_sums(tally, own, row, weight,
              from == RK_NO_CLUSTER ? NULL : count_row(tally, totals, from, weight, -1).sums,
              count_row(tally, totals, to, weight, 1));
    if (tally->shared)
        rk_shared_unlock(tally->shared, from, to);
}

void rk_tally_move_row(RkTally *tally, RkTile *tile, int row, int from, int to)
{
    if (tally->shared && rk_shared_put_off(tally->shared, tile, row, from, to))
        return;

    const double weight = rk_tile_weight(tile, row);

    rk_tally_move(tally, tile, rk_tile_summand(tile, row), weight, from, to);
}

void rk_tally_move_now(RkTally *tally, const RkRow *row, double weight, int from, int to)
{
    move_sums(tally, tally->parts, row, weight,
              count_row(tally, holder(tally, from), from, weight, -1).sums,
              count_row(tally, holder(tally, to), to, weight, 1));
}

void rk_tally_note(RkTally *tally, const RkTile *tile, int moved, double fall)
{
    tally->parts[tile->thread].moved += moved;
    rk_exact_add(&tally->parts[tile->thread].fall, fall);
}

static void pass_sums(RkWorker *worker, RkRingStep step, void *argument)
{
    const RkTally *tally = argument;
    const Part *from = &tally->parts[step.from];
    Part *to = &tally->parts[step.to];

    for (int c = slice_start(tally, step.slice); c < slice_start(tally, step.slice + 1); c++) {
        const RkLimbs theirs = limbs_of(tally, from, c), ours = limbs_of(tally, to, c);
        const bool adding = step.adding && to->counts[c].live;

        if (!from->counts[c].live)
            continue;
        if (adding) {
            rk_limbs_merge(ours, theirs);
            to->counts[c].size += from->counts[c].size;
            to->counts[c].changed |= from->counts[c].changed;
        } else {
            memcpy(ours.sums, theirs.sums, cluster_bytes(tally));
            to->counts[c] = from->counts[c];
        }
        if (to->weights)
            rk_exact_pass(&to->weights[c], &from->weights[c], adding);
        rk_worker_poll(worker);
    }
}

static void start_moves(RkTally *tally, bool keep_totals)
{
    for (int p = 0; p < tally->threads; p++) {
        Part *part = &tally->parts[p];
        const int start = slice_start(tally, p), end = slice_start(tally, p + 1);

        for (int c = 0; p < tally->copies && c < tally->clusters; c++) {
            part->counts[c].changed = false;
            if (!keep_totals || c < start || c >= end)
                part->counts[c] = (Count){};
        }
        part->moved = 0;
        part->overflowed = false;
        rk_exact_clear(&part->fall);
    }
}

static bool is_large(const RkTally *tally)
{
    return cluster_bytes(tally) * tally->clusters > RK_MOST_PRIVATE_SUMS &&
           tally->clusters >= CLUSTERS_PER_THREAD * tally->threads;
}

/* A copy of the sums for each thread, unless they are large or there is no room for so many. */
static void choose_copies(RkTally *tally)
{
    const size_t bytes = cluster_bytes(tally) * tally->clusters * tally->threads;

    tally->copies =
        is_large(tally) || bytes > rk_working_room(tally->pass->host) / 2 ? 1 : tally->threads;
}

static void allocate_sums(RkTally *tally)
{
    int first = RK_ALL_LIMBS, end = 0;

    for (Part *part = tally->parts; part < tally->parts + tally->threads; part++) {
        first = part->first_needed < first ? part->first_needed : first;
        end = part->end_needed > end ? part->end_needed : end;
    }
    if (tally->sums_arena)
        rk_arena_destroy(tally->sums_arena);
    tally->sums_arena = rk_arena_child(tally->arena);
    tally->shared = NULL;
    /* Only a hint to later tallies, which changes no result. */
    ((RkStore *)tally->store)->first_limb = first;
    ((RkStore *)tally->store)->end_limb = end;
    tally->first_limb = first;
    tally->limbs = end > first ? end - first : 0;
    tally->parts[0].first_needed = first;
    tally->parts[0].end_needed = end;
    choose_copies(tally);
    for (Part *part = tally->parts; part < tally->parts + tally->copies; part++) {
        part->sums = rk_alloc(tally->sums_arena, cluster_bytes(tally) * tally->clusters);
        part->counts = RK_NEW_ZERO(tally->sums_arena, Count, tally->clusters);
        part->weights =
            tally->store->weighted ? RK_NEW(tally->sums_arena, RkExact, tally->clusters) : NULL;
    }
    if (tally->copies < tally->threads || is_large(tally))
        tally->shared = rk_shared_create(tally->sums_arena, tally);
}

static bool overflowed(const RkTally *tally)
{
    for (int p = 0; p < tally->threads; p++)
        if (tally->parts[p].overflowed)
            return true;
    return false;
}

static void run_moves(RkTally *tally, RkTileTask *task, void *job, bool keep_totals)
{
    start_moves(tally, keep_totals);
    rk_pass_reduce(tally->pass, tally->store, task, job,
                   (RkReduction){tally->threads, tally->shared ? NULL : pass_sums, tally});
    if (tally->shared)
        rk_shared_finish(tally->shared);
}

void rk_tally_moves(RkTally *tally, RkTileTask *task, RkTileTask *recount, void *job)
{
    run_moves(tally, task, job, true);
    tally->moved = tally->parts[0].moved;
    for (int p = 1; p < tally->threads; p++) {
        tally->moved += tally->parts[p].moved;
        rk_exact_merge(&tally->parts[0].fall, &tally->parts[p].fall);
    }
    tally->fall = rk_exact_value(tally->kernels, &tally->parts[0].fall).high;
    while (overflowed(tally)) {
        allocate_sums(tally);
        run_moves(tally, recount, job, false);
    }
}

static void guess_limbs(RkTally *tally)
{
    const int64_t rows = tally->store->rows;
    const int count = rows / 8 < GUESSING_ROWS ? (int)(rows + 7) / 8 : GUESSING_ROWS;

    for (int i = 0; i < count; i++) {
        int at;
        RkTile *tile = rk_pass_seek(tally->pass, tally->store, rows * i / count, &at);
        const RkRow *row = rk_tile_summand(tile, at);
        const Terms terms = weigh(tally, tally->parts, row, rk_tile_weight(tile, at));

        for (int t = 0; t < terms.count; t++)
            note_range(tally->parts, terms.values[t], row->count, SPARE_ABOVE, SPARE_BITS_BELOW);
    }
}

RkTally *rk_tally_create(RkArena *arena, RkPass *pass, const RkStore *store, int clusters)
{
    RkTally *tally = RK_NEW(arena, RkTally, 1);

    *tally = (RkTally){.arena = arena,
                       .pass = pass,
                       .store = store,
                       .kernels = pass->space->kernels,
                       .threads = pass->threads,
                       .clusters = clusters,
                       .stride = pass->space->stride,
                       .parts = RK_NEW_ZERO(arena, Part, pass->threads)};
    for (Part *part = tally->parts; part < tally->parts + pass->threads; part++) {
        part->scratch = RK_NEW(arena, double, 3 * tally->stride);
        part->first_needed = RK_ALL_LIMBS;
    }
    if (store->end_limb > 0) {
        tally->parts[0].first_needed = store->first_limb;
        tally->parts[0].end_needed = store->end_limb;
    } else {
        guess_limbs(tally);
    }
    allocate_sums(tally);
    return tally;
}

int64_t rk_tally_moved(const RkTally *tally)
{
    return tally->moved;
}

double rk_tally_fall(const RkTally *tally)
{
    return tally->fall;
}

bool rk_tally_changed(const RkTally *tally, int cluster)
{
    return holder(tally, cluster)->counts[cluster].changed;
}

int64_t rk_tally_size(const RkTally *tally, int cluster)
{
    return holder(tally, cluster)->counts[cluster].size;
}

static RkWide wide_weight(const RkTally *tally, int cluster)
{
    const Part *part = holder(tally, cluster);

    if (!part->weights || part->counts[cluster].size == 0)
        return (RkWide){(double)part->counts[cluster].size, 0};
    return rk_exact_value(tally->kernels, &part->weights[cluster]);
}

double rk_tally_weight(const RkTally *tally, int cluster)
{
    return wide_weight(tally, cluster).high;
}

RkLimbs rk_tally_sums(const RkTally *tally, int cluster)
{
    return limbs_of(tally, holder(tally, cluster), cluster);
}

void rk_tally_mean(const RkTally *tally, int cluster, double *mean)
{
    assert(rk_tally_size(tally, cluster) > 0);
    tally->kernels->divide(rk_tally_sums(tally, cluster), wide_weight(tally, cluster), mean);
}
