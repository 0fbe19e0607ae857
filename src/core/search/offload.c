/*
 * offload.c: deals rows out to the devices, and gathers their answers into a side column.
 */
#include "core/search/offload.h"

#include "core/device/reply.h"
#include "core/search/session.h"

/* Of a shortlist. It makes an answer 12 bytes; a row with more candidates is swept on the CPU. */
#define WIDTH 2
#define SET_WORDS (RK_BLOCK_ROWS / 64)
/* Of a device's free memory; the rest is for tiles, and for other searches' centers. */
#define RESIDENT_SHARE 0.5
/* Rows are dealt again when this share of them has dropped out, or this share has come back. */
#define DROPPED_SHARE 0.25
#define RETURNED_SHARE 0.03
/* Under auto, devices that leave more than this share of the rows to the CPU are no help. */
#define DECLINED_SHARE 0.25

typedef struct BlockRows {
    uint64_t dealt[SET_WORDS], asked[SET_WORDS];
    int32_t before; /* the dealt rows of earlier blocks */
} BlockRows;

/* Blocks from first to before end, of which those before next have been put in a call. */
typedef struct Share {
    int first, next, end;
} Share;

struct RkOffload {
    RkArena *arena;
    RkScreen *screen;
    RkSession *session;
    RkPass *pass;
    const RkStore *store;
    RkUse use;
    RkColumn *answers;
    BlockRows *blocks; /* and one more, for its before */
    int largest_block; /* in dealt rows */

    bool placed; /* the resident shares are on their devices */
    Share resident[RK_MOST_DEVICES], passing;
    const RkSearch *answered;
    int declined; /* in the latest search */
    double to_search_units;
    RkDeviceCall *call; /* that the threads are at */
};

static bool has_row(const uint64_t *set, int row)
{
    return set[row / 64] >> row % 64 & 1;
}

static int rows_in(const RkOffload *offload, int first, int end)
{
    return offload->blocks[end].before - offload->blocks[first].before;
}

static void count_dealt(RkOffload *offload)
{
    offload->largest_block = 0;
    for (BlockRows *block = offload->blocks; block < offload->blocks + offload->store->block_count;
         block++) {
        int rows = 0;

        for (int i = 0; i < SET_WORDS; i++)
            rows += __builtin_popcountll(block->dealt[i]);
        block[1].before = block->before + rows;
        offload->largest_block = rows > offload->largest_block ? rows : offload->largest_block;
    }
}

RkOffload *rk_offload_create(RkArena *arena, RkScreen *screen, const RkStore *store, RkUse use,
                             double cycles, const double *examples, int count)
{
    RkPass *pass = screen->pass;
    RkSession *session = rk_session_begin(
        arena, pass, rk_device_saving(pass, (double)store->rows, cycles), examples, count);

    if (!session)
        return NULL;

    RkOffload *offload = RK_NEW(arena, RkOffload, 1);

    *offload =
        (RkOffload){.arena = arena,
                    .screen = screen,
                    .session = session,
                    .pass = pass,
                    .store = store,
                    .use = use,
                    .answers = rk_column_create(arena, store, sizeof(RkAnswer), pass->threads),
                    .blocks = RK_NEW_ZERO(arena, BlockRows, store->block_count + 1)};
    for (int block = 0; block < store->block_count; block++) {
        const int rows = store->blocks[block].rows;

        for (int row = 0; row < rows; row += 64)
            offload->blocks[block].dealt[row / 64] =
                rows - row >= 64 ? UINT64_MAX : ((uint64_t)1 << (rows - row)) - 1;
    }
    count_dealt(offload);
    return offload;
}

/* The rows asked about since the last search replace those dealt, if they differ enough. */
static void follow_interest(RkOffload *offload)
{
    BlockRows *const end = offload->blocks + offload->store->block_count;
    const double dealt = end->before;
    int64_t kept = 0, returned = 0;

    for (const BlockRows *block = offload->blocks; block < end; block++) {
        for (int i = 0; i < SET_WORDS; i++) {
            kept += __builtin_popcountll(block->asked[i] & block->dealt[i]);
            returned += __builtin_popcountll(block->asked[i] & ~block->dealt[i]);
        }
    }
    if (kept + returned == 0)
        return;

    const bool dealing =
        (double)kept < (1 - DROPPED_SHARE) * dealt || (double)returned > RETURNED_SHARE * dealt;

    for (BlockRows *block = offload->blocks; block < end; block++) {
        if (dealing)
            memcpy(block->dealt, block->asked, sizeof block->dealt);
        memset(block->asked, 0, sizeof block->asked);
    }
    if (dealing) {
        count_dealt(offload);
        offload->placed = false;
    }
}

/* The end of the most blocks from first on, before end, that have no more than this many rows. */
static int blocks_within(const RkOffload *offload, int first, int end, double rows)
{
    int last = first;

    while (last < end && rows_in(offload, first, last + 1) <= rows)
        last++;
    return last;
}

/* In rows. It leaves room for a block to pass through. */
static double resident_room(const RkOffload *offload, int device_slot)
{
    if (offload->use == RK_USE_ASSIGNING)
        return 0;
    return fmax(0,
                fmin(rk_session_room(offload->session, device_slot, RESIDENT_SHARE),
                     rk_session_room(offload->session, device_slot, 1) - offload->largest_block));
}

static bool deal(RkOffload *offload)
{
    RkSession *session = offload->session;
    const int blocks = offload->store->block_count;
    int next = 0;

    for (int device_slot = 0; device_slot < session->device_slot_count; device_slot++) {
        if (!rk_session_reserve(session, device_slot, RK_TABLE_RESIDENT, 0) ||
            !rk_session_reserve(session, device_slot, RK_TABLE_PASSING, 0))
            return false;

        const double even =
            (double)rows_in(offload, next, blocks) / (session->device_slot_count - device_slot);
        const double room = resident_room(offload, device_slot);
        const int end =
            blocks_within(offload, next, blocks, fmin(even + offload->largest_block / 2.0, room));

        if (!rk_session_reserve(session, device_slot, RK_TABLE_RESIDENT,
                                rows_in(offload, next, end)))
            return false;
        offload->resident[device_slot] = (Share){next, next, end};
        next = end;
    }
    offload->passing = (Share){next, next, blocks};
    return true;
}

/* Tables are dropped to make room for more centers, or for another session. */
static bool has_kept_tables(const RkOffload *offload)
{
    const bool has_passing = rows_in(offload, offload->passing.first, offload->passing.end) > 0;

    for (int device_slot = 0; device_slot < offload->session->device_slot_count; device_slot++) {
        const RkTable *tables = offload->session->device_slots[device_slot].tables;
        const Share *share = &offload->resident[device_slot];

        if (tables[RK_TABLE_RESIDENT].capacity < rows_in(offload, share->first, share->end) ||
            (has_passing && tables[RK_TABLE_PASSING].capacity == 0))
            return false;
    }
    return true;
}

static bool start_shares(RkOffload *offload)
{
    RkSession *session = offload->session;
    const int passing = rows_in(offload, offload->passing.first, offload->passing.end);

    offload->passing.next = offload->passing.first;
    for (int device_slot = 0; device_slot < session->device_slot_count; device_slot++) {
        offload->resident[device_slot].next = offload->resident[device_slot].first;
        if (passing > 0 && !rk_session_reserve_passing(session, device_slot, offload->largest_block,
                                                       passing / session->device_slot_count +
                                                           offload->largest_block))
            return false;
    }
    return true;
}

static RkTile *open_block(const RkOffload *offload, int item, int thread)
{
    RkTile *tile = &offload->pass->tiles[thread];

    rk_tile_open(tile, offload->store, offload->call->first + item);
    return tile;
}

static void pack_block(int item, int thread, void *argument)
{
    const RkOffload *offload = argument;
    RkTile *tile = open_block(offload, item, thread);
    int position = rows_in(offload, offload->call->first, tile->block);

    for (int row = 0; row < tile->rows; row++)
        if (has_row(offload->blocks[tile->block].dealt, row))
            rk_call_pack_row(offload->session, offload->call, position++, rk_tile_dense(tile, row),
                             INFINITY, thread);
}

static void read_block(int item, int thread, void *argument)
{
    const RkOffload *offload = argument;
    RkDeviceCall *call = offload->call;
    RkTile *tile = open_block(offload, item, thread);
    RkAnswer *answer = rk_column_open(offload->answers, tile, RK_OVERWRITE);
    const int centers = offload->session->centers;
    int position = rows_in(offload, call->first, tile->block), declined = 0;
    bool sound = true;

    for (int row = 0; row < tile->rows; row++, answer++) {
        if (!has_row(offload->blocks[tile->block].dealt, row)) {
            *answer = (RkAnswer){0, {RK_TOO_MANY, RK_NO_MORE}};
            continue;
        }
        sound &= rk_read_answer(rk_call_answer(call, position++), WIDTH, centers, true,
                                &answer->low, answer->shortlist);
        /* Rounded down, for three roundings of 2^-24. The cap keeps the float finite. */
        answer->low =
            (float)fmin(sqrtf(answer->low) * offload->to_search_units, 0x1p60) * (1 - 0x1p-20F);
        declined += answer->shortlist[0] == RK_TOO_MANY;
    }
    rk_column_save(offload->answers, tile);
    atomic_fetch_add(&call->declined, declined);
    if (!sound)
        atomic_store(&call->malformed, true);
}

static void each_block(RkOffload *offload, RkDeviceCall *call, double row_cycles,
                       void (*task)(int item, int thread, void *job))
{
    offload->call = call;
    rk_pass_each(offload->pass, call->end - call->first, row_cycles * offload->largest_block, task,
                 offload);
}

static bool prepare_call(RkDeviceCall *call, void *argument)
{
    RkOffload *offload = argument;
    const RkSession *session = offload->session;
    Share *own = &offload->resident[call->device_slot];
    const bool resident = own->next < own->end, sending = !resident || !offload->placed;
    Share *share = resident ? own : &offload->passing;
    const RkTableRole role = resident ? RK_TABLE_RESIDENT : RK_TABLE_PASSING;
    const double most = fmin(rk_session_call_rows(session, call->device_slot, sending),
                             session->device_slots[call->device_slot].tables[role].capacity);

    if (share->next == share->end)
        return false;
    call->first = share->next;
    call->end = share->next =
        blocks_within(offload, call->first, share->end, fmax(most, offload->largest_block));
    rk_call_search(session, call, role, resident ? rows_in(offload, own->first, call->first) : 0,
                   rows_in(offload, call->first, call->end), sending, WIDTH);
    if (sending)
        each_block(offload, call, rk_session_packing_cycles(session), pack_block);
    return true;
}

static void finish_call(RkDeviceCall *call, void *argument)
{
    RkOffload *offload = argument;

    each_block(offload, call, 20, read_block);
    offload->declined += call->declined;
}

static const double *center_of(const void *search, int center, int)
{
    return rk_search_center(search, center);
}

static bool is_of_use(const RkOffload *offload)
{
    return !rk_session_is_lost(offload->session) &&
           (offload->session->devices->choice.mode != RK_MODE_AUTO ||
            offload->declined <= DECLINED_SHARE * rows_in(offload, 0, offload->store->block_count));
}

static bool answer(RkOffload *offload, const RkSearch *search)
{
    for (int i = 0; i < offload->pass->threads; i++)
        rk_tile_provide(&offload->pass->tiles[i], offload->pass->arena, offload->store);
    offload->to_search_units = search->screen->scale / offload->session->screen->scale;
    offload->declined = 0;
    follow_interest(offload);
    if (!rk_session_set_centers(offload->session, search->count, NULL, 0, center_of, search))
        return false;
    offload->placed &= has_kept_tables(offload);
    offload->placed = (offload->placed || deal(offload)) && start_shares(offload) &&
                      rk_session_pipeline(offload->session, prepare_call, finish_call, offload);
    return offload->placed;
}

void rk_offload_search(RkSearch *search)
{
    RkOffload *offload = search->screen->offload;

    if (!offload || (offload->answered == search && !search->moved))
        return;
    offload->answered = NULL;
    search->moved = false;
    if (is_of_use(offload) && answer(offload, search))
        offload->answered = search;
    /* The CPU goes on alone, and would otherwise pack each row in each pass. */
    else if (offload->use == RK_USE_ITERATING && !offload->screen->packed)
        rk_screen_keep_packed(offload->screen, offload->arena, offload->store);
}

const RkAnswer *rk_offload_answers(const RkSearch *search, RkTile *tile)
{
    RkOffload *offload = search->screen->offload;

    return offload->answered == search && !search->moved && tile->store == offload->store
               ? rk_column_open(offload->answers, tile, RK_READ)
               : NULL;
}

void rk_offload_note_batch(const RkFinder *finder)
{
    uint64_t *asked = finder->search->screen->offload->blocks[finder->tile->block].asked;

    RK_EACH_LANE (lane, finder->batch.wanted)
        asked[finder->rows[lane] / 64] |= (uint64_t)1 << finder->rows[lane] % 64;
}
