/*
 * pass.h: the only parallel loops. Algorithms are serial code that calls them.
 *
 * Which thread gets which tile varies from run to run, so a task may combine what it finds only in
 * ways that are exact and commute.
 */
#ifndef RINGKM_PASS_H
#define RINGKM_PASS_H

#include "core/observe/observer.h"
#include "core/pass/ring.h"
#include "core/store/tile.h"

typedef struct RkPass {
    RkArena *arena;
    RkHost *host;
    const RkSpace *space;
    RkObserver *observer; /* of the fit that the pass works for; NULL until that sets it */
    RkThreadPool *pool;
    int threads;
    RkTile *tiles;
    struct RkShare *shares;
} RkPass;

/* Bytes of a tally's sums that stay in a core's cache. Threads mostly share larger ones. */
#define RK_MOST_PRIVATE_SUMS ((size_t)1 << 20)

typedef void RkTileTask(RkTile *tile, void *job);

/* The threads that suit searching this many centers for each row, and perhaps tallying them all. */
int rk_pass_threads(const RkStore *store, int64_t centers, bool tallied);

/* About the memory that each of those threads takes for itself. */
double rk_thread_bytes(const RkStore *store, int64_t centers, bool tallied);

/* It serves every store in the space. It may get fewer threads, as a pool may. */
RkPass *rk_pass_create(RkArena *arena, const RkSpace *space, int threads);

/* Leaves further threads idle, but keeps one. Call it before making anything for each thread. */
void rk_pass_limit_threads(RkPass *pass, double most);

typedef struct RkReduction {
    int threads; /* the first so many take part */
    RkRingTransfer *transfer;
    void *results;
} RkReduction;

/* Runs the task on each tile and then, if there is a transfer, takes its results round the ring. */
void rk_pass_reduce(RkPass *pass, const RkStore *store, RkTileTask *task, void *job,
                    RkReduction reduction);

static inline void rk_pass_run(RkPass *pass, const RkStore *store, RkTileTask *task, void *job)
{
    rk_pass_reduce(pass, store, task, job, (RkReduction){.threads = pass->threads});
}

/* The same in row order, on the calling thread. The task must not allocate. */
void rk_pass_scan(RkPass *pass, const RkStore *store, RkTileTask *task, void *job);

/* The same for only the tiles that hold some of the rows from first to before end. */
void rk_pass_rows(RkPass *pass, const RkStore *store, int64_t first, int64_t end, RkTileTask *task,
                  void *job);

/* The tile that holds a row, for the calling thread, until the next pass or allocation. */
RkTile *rk_pass_seek(RkPass *pass, const RkStore *store, int64_t row, int *row_in_tile);

/* Runs the task for items 0 to count - 1, each of about this many cycles. */
void rk_pass_each(RkPass *pass, int count, double cycles,
                  void (*task)(int item, int thread, void *job), void *job);

/* Appends rows of one store to another. weights may be NULL if the other has none. */
void rk_pass_copy_rows(RkPass *pass, const RkStore *from, const int32_t *rows,
                       const double *weights, int count, RkStore *to);

#endif
