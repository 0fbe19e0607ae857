/*
 * pass.c: shares tiles out among the threads.
 *
 * Each thread owns a share of the rows, and so finds their side columns in its own cache. One that
 * finishes early helps with the shares after its own.
 */
#include "core/pass/pass.h"

#include <assert.h>
#include <math.h>

/* The least work, in cycles, that repays handing it to one more thread. */
#define CYCLES_PER_THREAD 60000.0

/* Reading the other threads' shares takes them out of their caches. */
#define TILES_BETWEEN_REPORTS 16

typedef struct RkShare {
    alignas(RK_ALIGNMENT) atomic_int next;
    int end;
} RkShare;

typedef struct TileJob {
    RkPass *pass;
    const RkStore *store;
    RkTileTask *task;
    void *job;
    RkReduction reduction;
} TileJob;

typedef struct ItemJob {
    int threads, count, step;
    atomic_int next;
    void (*task)(int item, int thread, void *job);
    void *job;
} ItemJob;

/* Sums of a few limbs, the scratch of a search, and buffers for spilled tiles. */
double rk_thread_bytes(const RkStore *store, int64_t centers, bool tallied)
{
    const double dims = store->space.stride, k = (double)centers;
    const double for_centers =
        tallied ? k * 2500 + fmin(k * 32 * dims, RK_MOST_PRIVATE_SUMS) : fmin(k, 65536) / 4 * 2500;

    return for_centers + 400 * dims + 3.0 * store->largest_block + 400000;
}

int rk_pass_threads(const RkStore *store, int64_t centers, bool tallied)
{
    const RkHost *host = store->host;
    const double dims = store->space.stride, k = (double)centers;
    double threads = host->threads;

    if (threads == 0) {
        /* The ring's cost grows with the number of threads, so a thread's share must too. */
        double work = (double)store->rows * (20 + dims / 2 + k * (dims + 8) / 32);

        for (threads = 1; (threads + 1) * (threads + 1) * CYCLES_PER_THREAD <= 2 * work &&
                          threads < host->max_threads;)
            threads++;
    }

    const double affordable =
        (double)rk_working_room(host) / 2 / rk_thread_bytes(store, centers, tallied);

    threads = threads > host->max_threads ? host->max_threads : threads;
    threads = threads > affordable ? affordable : threads;
    return threads < 1 ? 1 : (int)threads;
}

RkPass *rk_pass_create(RkArena *arena, const RkSpace *space, int threads)
{
    RkPass *pass = RK_NEW(arena, RkPass, 1);

    *pass = (RkPass){.arena = arena, .host = rk_arena_host(arena), .space = space};
    pass->pool = rk_pool_create(arena, threads);
    pass->threads = pass->pool->size;
    pass->tiles = RK_NEW(arena, RkTile, pass->threads);
    pass->shares = RK_NEW(arena, RkShare, pass->threads);
    for (int i = 0; i < pass->threads; i++)
        rk_tile_init(&pass->tiles[i], arena, &pass->pool->workers[i], space);
    return pass;
}

void rk_pass_limit_threads(RkPass *pass, double most)
{
    while (pass->threads > 1 && pass->threads > most)
        rk_tile_release(&pass->tiles[--pass->threads]);
}

static void report_rows(const TileJob *job)
{
    RkObserver *observer = job->pass->observer;
    const RkShare *shares = job->pass->shares;
    int64_t begun = 0;

    if (!observer || observer->counted != job->store)
        return;
    for (int i = 0; i < job->reduction.threads; i++) {
        const int next = atomic_load_explicit(&shares[i].next, memory_order_relaxed);

        begun += (next < shares[i].end ? next : shares[i].end) - (i > 0 ? shares[i - 1].end : 0);
    }
    RK_REPORT(observer, rows_done, job->store->rows * begun / job->store->block_count);
}

static void run_tiles(RkWorker *worker, void *argument)
{
    const TileJob *job = argument;
    RkPass *pass = job->pass;
    RkTile *tile = &pass->tiles[worker->index];
    const RkReduction reduction = job->reduction;
    RkObserver *observer = worker->index == 0 ? pass->observer : NULL;

    if (worker->index >= reduction.threads)
        return;
    for (int i = 0; i < reduction.threads; i++) {
        RkShare *share = &pass->shares[(worker->index + i) % reduction.threads];

        for (int block; (block = atomic_fetch_add(&share->next, 1)) < share->end;) {
            rk_worker_poll(worker);
            rk_answer_peek(observer);
            if (observer && (block + 1) % TILES_BETWEEN_REPORTS == 0)
                report_rows(job);
            rk_tile_open(tile, job->store, block);
            job->task(tile, job->job);
        }
    }
    if (reduction.transfer)
        rk_ring_reduce(worker, reduction.threads, reduction.transfer, reduction.results);
}

void rk_pass_reduce(RkPass *pass, const RkStore *store, RkTileTask *task, void *job,
                    RkReduction reduction)
{
    TileJob tiles = {pass, store, task, job, reduction};
    int start = 0;

    assert(reduction.threads >= 1 && reduction.threads <= pass->threads);
    assert(store->filling == NULL);
    for (int i = 0; i < reduction.threads; i++) {
        int end_row = rk_slice_start((int)store->rows, reduction.threads, i + 1);

        rk_tile_provide(&pass->tiles[i], pass->arena, store);
        atomic_store(&pass->shares[i].next, start);
        start = end_row == store->rows ? store->block_count : rk_store_find_block(store, end_row);
        pass->shares[i].end = start;
    }
    rk_ring_reset(pass->pool);
    rk_pool_run(pass->pool, run_tiles, &tiles);
    if (store->block_count > 1)
        report_rows(&tiles);
}

void rk_pass_scan(RkPass *pass, const RkStore *store, RkTileTask *task, void *job)
{
    rk_pass_rows(pass, store, 0, store->rows, task, job);
}

void rk_pass_rows(RkPass *pass, const RkStore *store, int64_t first, int64_t end, RkTileTask *task,
                  void *job)
{
    RkTile *tile = &pass->tiles[0];

    rk_tile_provide(tile, pass->arena, store);
    for (int block = rk_store_find_block(store, first);
         block < store->block_count && store->blocks[block].first_row < end; block++) {
        rk_worker_poll(tile->worker);
        rk_answer_peek(pass->observer);
        rk_tile_open(tile, store, block);
        task(tile, job);
    }
}

RkTile *rk_pass_seek(RkPass *pass, const RkStore *store, int64_t row, int *row_in_tile)
{
    RkTile *tile = &pass->tiles[0];

    assert(row >= 0 && row < store->rows);
    rk_worker_poll(tile->worker);
    rk_tile_provide(tile, pass->arena, store);
    rk_tile_open(tile, store, rk_store_find_block(store, row));
    *row_in_tile = (int)(row - tile->first_row);
    return tile;
}

static void run_items(RkWorker *worker, void *argument)
{
    ItemJob *job = argument;

    if (worker->index >= job->threads)
        return;
    for (int first; (first = atomic_fetch_add(&job->next, job->step)) < job->count;) {
        rk_worker_poll(worker);
        for (int item = first; item < first + job->step && item < job->count; item++)
            job->task(item, worker->index, job->job);
    }
}

void rk_pass_each(RkPass *pass, int count, double cycles,
                  void (*task)(int item, int thread, void *job), void *job)
{
    ItemJob items = {pass->threads, count, 1 + (int)(CYCLES_PER_THREAD / 4 / cycles), 0, task, job};

    if (count * cycles < CYCLES_PER_THREAD)
        run_items(&pass->pool->workers[0], &items);
    else
        rk_pool_run(pass->pool, run_items, &items);
}

void rk_pass_copy_rows(RkPass *pass, const RkStore *from, const int32_t *rows,
                       const double *weights, int count, RkStore *to)
{
    /* Appending may spill the very block that a record lies in. */
    char *held = rk_alloc(pass->arena, sizeof(double) * from->space.dims);

    for (int i = 0; i < count; i++) {
        int row;
        RkTile *tile = rk_pass_seek(pass, from, rows[i], &row);
        RkRecord record = rk_tile_record(tile, row);

        record.data = memcpy(held, record.data, record.bytes);
        rk_store_copy(to, record, weights ? weights[i] : 1);
    }
    rk_store_seal(to);
    rk_free(held);
}
