/*
 * budget.c: the least and the most memory that k-means takes on one thread.
 *
 * More threads are used only where there is room for them. Nearly all is copies of the centers, and
 * each limb of the exact sums counts as one. What does not grow with the centers is left to the
 * arena's allowance beyond the limit.
 */
#include "core/kmeans/budget.h"
#include "core/apply/labeler.h"
#include "core/kmeans/kmeans.h"

#include "core/base/hash.h"
#include "core/kmeans/start.h"
#include "core/pass/tally.h"

/* Packed centers take from one to four bytes for a value, where a copy takes eight. */
#define LEAST_PACKED 0.125
#define MOST_PACKED 0.5
/* The search for a better optimum has up to this many centers for each that was asked for. */
#define SEARCH_CENTERS 1.125
/* Besides its values, a center has an exact cost and its share of a finder's scratch. */
#define LEAST_CENTER_BYTES sizeof(RkExact)
#define MOST_CENTER_BYTES 1200.0
/* A row of a distributed fit's sample, besides its record. */
#define PICK_BYTES 256

typedef struct Need {
    double least, most; /* bytes */
} Need;

static double least_bytes(const RkStore *store, double count, double copies)
{
    return count * (copies * sizeof(double) * store->space.dims + LEAST_CENTER_BYTES);
}

static double most_bytes(const RkStore *store, double count, double copies, bool weighted)
{
    return count * (copies * sizeof(double) * store->space.stride + MOST_CENTER_BYTES +
                    (weighted ? sizeof(RkExact) : 0));
}

/* Most work is so small that the widest sums would fit, which spares it the pass below. */
static bool fits(const RkStore *store, double bytes)
{
    return bytes <= (double)rk_working_room(store->host);
}

static bool fits_with_threads(const RkPass *pass, const RkStore *store, int count, double bytes)
{
    return fits(store, bytes + (pass->threads - 1) * rk_thread_bytes(store, count, true));
}

/* The threads get only what the work is sure to leave, so that they never cause it to fail. */
static void limit_threads(RkPass *pass, const RkStore *store, int count, bool tallied, double most)
{
    const double spare = (double)rk_working_room(store->host) - most;

    rk_pass_limit_threads(pass, spare / rk_thread_bytes(store, count, tallied));
    RK_REPORT(pass->observer, threads, pass->threads);
}

static void add_rows(RkTile *tile, void *tally)
{
    for (int row = 0; row < tile->rows; row++)
        rk_tally_move_row(tally, tile, row, RK_NO_CLUSTER, 0);
}

/* Sums all rows as one cluster. Every later tally of the store has as many limbs. */
static int count_limbs(RkArena *parent, RkPass *pass, const RkStore *store)
{
    RkArena *arena = rk_arena_child(parent);
    RkTally *tally = rk_tally_create(arena, pass, store, 1);

    rk_tally_moves(tally, add_rows, add_rows, tally);

    const int limbs = rk_tally_sums(tally, 0).count;

    rk_arena_destroy(arena);
    return limbs;
}

typedef struct Distinct {
    uint64_t *hashes; /* a table of 2 * most, with 0 for an empty slot */
    int count, most;
} Distinct;

static void note_distinct(RkTile *tile, void *argument)
{
    Distinct *job = argument;
    const size_t slots = 2 * (size_t)job->most;

    for (int row = 0; row < tile->rows && job->count < job->most; row++) {
        const double *values = rk_tile_dense(tile, row);
        uint64_t hash = 0;

        /* As floats, since rows that were scaled to length 1 are equal but for rounding. */
        for (int j = 0; j < tile->space->dims; j++) {
            const double value =
                rk_space_resolution(tile->space) > 0 ? (float)values[j] : values[j];
            uint64_t bits;

            memcpy(&bits, &value, sizeof bits);
            hash = rk_hash_pair(hash, bits) | 1;
        }

        size_t at = hash % slots;

        while (job->hashes[at] != 0 && job->hashes[at] != hash)
            at = (at + 1) % slots;
        if (job->hashes[at] == 0 && rk_tile_weight(tile, row) > 0) {
            job->hashes[at] = hash;
            job->count++;
        }
    }
}

/* How many centers seeding can find, up to most. */
static int count_distinct(RkArena *arena, RkPass *pass, const RkStore *store, int most)
{
    Distinct job = {RK_NEW_ZERO(arena, uint64_t, 2 * (size_t)most), 0, most};

    rk_pass_scan(pass, store, note_distinct, &job);
    rk_free(job.hashes);
    return job.count;
}

/* Seeds are written to one copy. Several runs keep the best, and the best of the present k. */
static double kept_copies(const RkOptions *options)
{
    return options->restarts > 1 || options->max_k > 0 ? 3 : 1;
}

static double least_to_cluster(const RkStore *store, const RkOptions *options, int count, int found,
                               int limbs)
{
    /* A run has centers, packed centers and sums. Under max_k, the model may be a smaller one. */
    const double run = 1 + LEAST_PACKED + limbs + (options->max_k > 0 ? 0 : 1);

    return kept_copies(options) * sizeof(double) * count * store->space.dims +
           least_bytes(store, found, run);
}

static double most_to_cluster(const RkStore *store, const RkOptions *options, int count, int limbs)
{
    /* A sample's sums are guessed from other rows, and are wider if it has weights. */
    const bool weighted = store->weighted || store->rows > rk_seeding_rows(store->rows, count);
    const double search = SEARCH_CENTERS * (2 + MOST_PACKED + limbs + (weighted ? 2 : 1));
    /* Beside a run's own: the model, or the rows that refill empty clusters; and spare centers. */
    const double run = 3 + MOST_PACKED + limbs;

    return most_bytes(store, count,
                      kept_copies(options) + (options->init == RK_INIT_AUTO ? search : run),
                      weighted);
}

static void require(RkArena *arena, Need need)
{
    rk_arena_expect(arena, (size_t)need.most);
    rk_arena_require(arena, (size_t)need.least);
}

void rk_budget_cluster(RkArena *arena, RkPass *pass, const RkStore *store, const RkOptions *options,
                       int count)
{
    if (fits_with_threads(pass, store, count, most_to_cluster(store, options, count, RK_ALL_LIMBS)))
        return;

    const int limbs = count_limbs(arena, pass, store);
    const double most = most_to_cluster(store, options, count, limbs);

    rk_arena_expect(arena, (size_t)most);
    limit_threads(pass, store, count, true, most);
    if (!fits(store, least_to_cluster(store, options, count, count, limbs))) {
        const int found = count_distinct(arena, pass, store, count);

        rk_arena_require(arena, (size_t)least_to_cluster(store, options, count, found, limbs));
    }
}

void rk_budget_refine(RkArena *arena, RkPass *pass, const RkStore *store, const RkModel *start,
                      bool iterates)
{
    const int count = start->cluster_count;

    /* Such centers may be sparse. The host's copy of the result is certain, however. */
    if (start->kind == RK_THRESHOLD_MODEL) {
        const RkCluster *last = &start->clusters[count - 1];
        const double copy = sizeof(double) * ((double)last->first_value + last->stored);

        require(arena, (Need){copy, fmax(copy, (double)rk_labeler_bytes(start))});
        return;
    }
    if (fits_with_threads(pass, store, count,
                          most_bytes(store, count, 2 + RK_ALL_LIMBS + MOST_PACKED, true)))
        return;

    /* Those it starts from, or later the model's; and a run's own, with their sums. */
    const int copies = iterates ? 2 + count_limbs(arena, pass, store) : 1;
    const double most = most_bytes(store, count, copies + MOST_PACKED, store->weighted);

    limit_threads(pass, store, count, iterates, most);
    require(arena, (Need){iterates ? least_bytes(store, count, copies + LEAST_PACKED)
                                   : (double)sizeof(double) * count * store->space.dims,
                          most});
}

/* The totals grow to the size of a batch's sums, which a later batch may widen. */
static double most_to_step(const RkStore *store, int count, int limbs, int totals)
{
    return most_bytes(store, count, 1 + (1 + totals) * limbs + MOST_PACKED, false);
}

void rk_budget_step(RkArena *arena, RkPass *pass, const RkStore *store, int count)
{
    if (fits_with_threads(pass, store, count, most_to_step(store, count, RK_ALL_LIMBS, 1)))
        return;

    const int limbs = count_limbs(arena, pass, store);
    /* The centers are freed before the rows are summed, and the exact costs are already held. */
    const double least = fmax(limbs, 1 + LEAST_PACKED) * sizeof(double) * count * store->space.dims;
    const double most = most_to_step(store, count, limbs, 1);

    limit_threads(pass, store, count, true, most);
    require(arena, (Need){least, most});
}

void rk_budget_later_step(RkArena *arena, RkPass *pass, const RkStore *store, int count)
{
    if (pass->threads == 1 ||
        fits_with_threads(pass, store, count, most_to_step(store, count, RK_ALL_LIMBS, 0)))
        return;
    limit_threads(pass, store, count, true,
                  most_to_step(store, count, count_limbs(arena, pass, store), 0));
}

/* Where the shards are local, one's results are held beside the merged ones. */
static double most_to_distribute(const RkStore *store, const RkOptions *options, int count,
                                 int limbs, double sample)
{
    return fmax(fmax(2 * sample, most_to_step(store, count, limbs, 2)),
                sample + most_to_cluster(store, options, count, limbs));
}

void rk_budget_shards(RkArena *arena, RkStore *surveyed, const RkOptions *options, int64_t k,
                      int64_t all_rows, double drawn_rows)
{
    const int count = rk_clusters_within_limit(
        surveyed->host, options->max_k > k ? options->max_k : k, all_rows, surveyed->space.dims);
    double bytes = 0;

    rk_store_seal(surveyed);
    for (int i = 0; i < surveyed->block_count; i++)
        bytes += surveyed->blocks[i].bytes;

    const double record_bytes = bytes / (double)surveyed->rows;
    /* Small allocations are rounded up to a power of two. */
    const double sample = drawn_rows * (2 * record_bytes + PICK_BYTES);

    if (fits(surveyed, most_to_distribute(surveyed, options, count, RK_ALL_LIMBS, sample)))
        return;

    RkArena *work = rk_arena_child(arena);
    const int limbs = count_limbs(work, rk_pass_create(work, &surveyed->space, 1), surveyed);

    rk_arena_destroy(work);

    /* drawn_rows is an estimate, and so are the limbs that the sample will need. */
    const int found = (int)fmin(count, drawn_rows / 2);
    const double least =
        drawn_rows / 2 * record_bytes +
        least_to_cluster(surveyed, options, found, found, limbs > 2 ? limbs - 2 : 0);

    require(arena, (Need){least, most_to_distribute(surveyed, options, count, limbs, sample)});
}
