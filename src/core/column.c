/*
 * column.c: side columns, which hold what a fit knows of each row and spill like the rows.
 */
#include "core/tile.h"

/* A column this small is not worth the means to spill it. */
#define SMALL_COLUMN 32768

typedef struct Piece {
    RkExtent *extent;
    size_t offset;
} Piece;

struct RkColumn {
    size_t row_bytes;
    Piece *pieces; /* by block */
    RkExtent small;
    char *buffers; /* by thread, for pieces in the file */
    size_t buffer_bytes;
};

static size_t piece_bytes(const RkColumn *column, int rows)
{
    size_t bytes = column->row_bytes * rk_padded_rows(rows);

    return (bytes + RK_ALIGNMENT - 1) / RK_ALIGNMENT * RK_ALIGNMENT;
}

RkColumn *rk_column_create(RkArena *arena, const RkStore *store, size_t row_bytes, int threads)
{
    RkColumn *column = RK_NEW(arena, RkColumn, 1);
    size_t left = 0, room = 0;

    *column =
        (RkColumn){.row_bytes = row_bytes, .pieces = RK_NEW(arena, Piece, store->block_count)};
    for (int i = 0; i < store->block_count; i++) {
        size_t bytes = piece_bytes(column, store->blocks[i].rows);

        left += bytes;
        column->buffer_bytes = bytes > column->buffer_bytes ? bytes : column->buffer_bytes;
    }

    Piece next = {&column->small, 0};

    if (left <= SMALL_COLUMN) {
        column->small.memory = rk_alloc(arena, left);
        room = left;
    } else {
        column->buffers = rk_alloc(arena, column->buffer_bytes * threads);
    }
    for (int i = 0; i < store->block_count; i++) {
        size_t bytes = piece_bytes(column, store->blocks[i].rows);

        if (bytes > room) {
            /* Several pieces to an extent, so that little is left over at its end. */
            size_t pages = (8 * column->buffer_bytes + RK_HUGE_PAGE - 1) / RK_HUGE_PAGE;

            room = RK_LARGE_EXTENT + (pages - 1) * RK_HUGE_PAGE;
            room = room > left ? left : room;
            next = (Piece){rk_extent_for_column(arena, room), 0};
            rk_poll(store->host);
        }
        column->pieces[i] = next;
        next.offset += bytes;
        room -= bytes;
        left -= bytes;
    }
    return column;
}

void *rk_column_open(RkColumn *column, RkTile *tile, RkAccess access)
{
    const Piece *piece = &column->pieces[tile->block];

    if (piece->extent->memory)
        return piece->extent->memory + piece->offset;

    char *buffer = column->buffers + column->buffer_bytes * tile->thread;

    if (access == RK_READ)
        rk_member_check_file(tile->member,
                             rk_extent_read(tile->store->host, piece->extent, piece->offset, buffer,
                                            piece_bytes(column, tile->rows)));
    return buffer;
}

void rk_column_save(RkColumn *column, RkTile *tile)
{
    const Piece *piece = &column->pieces[tile->block];

    if (!piece->extent->memory)
        rk_member_check_file(tile->member,
                             rk_extent_write(tile->store->host, piece->extent, piece->offset,
                                             column->buffers + column->buffer_bytes * tile->thread,
                                             piece_bytes(column, tile->rows)));
}
