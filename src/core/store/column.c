/*
 * column.c: side columns, which hold what a fit knows of each row and spill like the rows.
 */
#include "core/store/tile.h"

/* A column this small is not worth the means to spill it. */
#define SMALL_COLUMN 32768

typedef struct Piece {
    RkExtent *extent;
    size_t offset, bytes;
} Piece;

struct RkColumn {
    Piece *pieces; /* by block */
    RkExtent small;
    char *buffers; /* by thread, for pieces in the file */
    size_t largest_piece;
};

static void place_pieces(RkColumn *column, RkArena *arena, int count, size_t left)
{
    /* Several pieces to an extent, so that little is left over at its end. */
    const size_t pages = (8 * column->largest_piece + RK_HUGE_PAGE - 1) / RK_HUGE_PAGE;
    RkExtent *extent = &column->small;
    size_t offset = 0, room = extent->memory ? left : 0;

    for (Piece *piece = column->pieces; piece < column->pieces + count; piece++) {
        if (offset + piece->bytes > room) {
            room = RK_LARGE_EXTENT + (pages - 1) * RK_HUGE_PAGE;
            room = room > left ? left : room;
            extent = rk_extent_for_column(arena, room);
            offset = 0;
            rk_poll(rk_arena_host(arena));
        }
        piece->extent = extent;
        piece->offset = offset;
        offset += piece->bytes;
        left -= piece->bytes;
    }
}

static RkColumn *create(RkArena *arena, const RkStore *store, size_t row_bytes, bool ragged,
                        int threads)
{
    RkColumn *column = RK_NEW(arena, RkColumn, 1);
    size_t total = 0;

    *column = (RkColumn){.pieces = RK_NEW(arena, Piece, store->block_count)};
    for (int i = 0; i < store->block_count; i++) {
        const RkBlock *block = &store->blocks[i];
        size_t bytes = row_bytes * rk_padded_rows(block->rows) + (ragged ? block->bytes : 0);

        bytes = (bytes + RK_ALIGNMENT - 1) / RK_ALIGNMENT * RK_ALIGNMENT;
        column->pieces[i].bytes = bytes;
        column->largest_piece = bytes > column->largest_piece ? bytes : column->largest_piece;
        total += bytes;
    }
    if (total <= SMALL_COLUMN)
        column->small.memory = rk_alloc(arena, total);
    else
        column->buffers = rk_alloc(arena, column->largest_piece * threads);
    place_pieces(column, arena, store->block_count, total);
    return column;
}

RkColumn *rk_column_create(RkArena *arena, const RkStore *store, size_t row_bytes, int threads)
{
    return create(arena, store, row_bytes, false, threads);
}

RkColumn *rk_column_create_ragged(RkArena *arena, const RkStore *store, size_t row_bytes,
                                  int threads)
{
    return create(arena, store, row_bytes, true, threads);
}

void *rk_column_open(RkColumn *column, RkTile *tile, RkAccess access)
{
    const Piece *piece = &column->pieces[tile->block];

    if (piece->extent->memory)
        return piece->extent->memory + piece->offset;

    char *buffer = column->buffers + column->largest_piece * tile->thread;

    if (access == RK_READ)
        rk_worker_check_file(tile->worker, rk_extent_read(tile->store->host, piece->extent,
                                                          piece->offset, buffer, piece->bytes));
    else /* the padding goes to the file too, and must hold nothing from elsewhere */
        memset(buffer, 0, piece->bytes);
    return buffer;
}

void rk_column_save(RkColumn *column, RkTile *tile)
{
    const Piece *piece = &column->pieces[tile->block];

    if (!piece->extent->memory)
        rk_worker_check_file(tile->worker,
                             rk_extent_write(tile->store->host, piece->extent, piece->offset,
                                             column->buffers + column->largest_piece * tile->thread,
                                             piece->bytes));
}
