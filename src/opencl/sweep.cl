/*
 * sweep.cl: 8-bit products of rows and centers, fused with the search for each row's least lower
 * bounds.
 *
 * A work-group takes a tile of rows through tiles of centers, RK_DEVICE_STEP values at a time, by
 * way of local memory. It has four by two warps of 32 items, and a warp has 32 rows by 64 centers.
 * Within a warp the products lie as NVIDIA's mma.m16n8k32 leaves them, whatever computes them, so
 * that every kind of kernel gives the same bits and one can be checked against another.
 */

/* An item's products: rows eight apart, by pairs of centers eight apart. */
#define ROWS 4
#define CENTERS 16
/* A step of a vector, in uint4s. */
#define QUADS (RK_DEVICE_STEP / 16)
#define TILE_QUADS (RK_SWEEP_TILE * QUADS)
#define FETCHES (2 * TILE_QUADS / RK_SWEEP_ITEMS)

/* A GPU keeps arrays in registers only if loops are unrolled. A CPU would just compile for long. */
#ifdef KEEP_LOOPS
#define UNROLLED _Pragma("nounroll")
#else
#define UNROLLED _Pragma("unroll")
#endif

/* The ith center, within a tile, of one of the RK_TOP_LISTS. */
uint top_list_center(uint list, uint i)
{
    return list / 4 * 64 + i / 2 * 8 + list % 4 * 2 + i % 2;
}

uint item_top_list(uint item)
{
    return item / 32 % 2 * 4 + item % 4;
}

uint item_row(uint item, uint i)
{
    return item / 64 * 32 + i * 8 + item % 32 / 4;
}

#ifndef SPARE_QUADS
#define SPARE_QUADS 0
#endif

#ifdef KERNEL_TENSOR

#ifndef MMA
#define MMA(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)                                                \
    __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "                            \
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"             \
                     : "+r"(c0), "+r"(c1), "+r"(c2), "+r"(c3)                                      \
                     : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#endif

/*
 * The order of the values is free so long as rows and centers agree. So each item feeds two mma
 * from one 16-byte load, and a warp's loads are contiguous and meet no bank twice.
 */
__attribute__((always_inline)) void multiply(__local uint4 *tiles, uint item, uint centers,
                                             int sums[ROWS][CENTERS])
{
    __local const uint4 *columns = tiles + TILE_QUADS + item / 32 % 2 * 64 * QUADS + item % 32;
    uint4 rows[ROWS];

    UNROLLED for (uint r = 0; r < ROWS; r++)
        rows[r] = tiles[item_row(item, r) * QUADS + item % 4];
    UNROLLED for (uint c = 0; c < CENTERS; c += 2) {
        const uint4 center = columns[c / 2 * 8 * QUADS];

        UNROLLED for (uint r = 0; r < ROWS; r += 2) {
            MMA(sums[r][c], sums[r][c + 1], sums[r + 1][c], sums[r + 1][c + 1], rows[r].x,
                rows[r + 1].x, rows[r].y, rows[r + 1].y, center.x, center.y);
            MMA(sums[r][c], sums[r][c + 1], sums[r + 1][c], sums[r + 1][c + 1], rows[r].z,
                rows[r + 1].z, rows[r].w, rows[r + 1].w, center.z, center.w);
        }
    }
}

#else

#if !defined(KERNEL_DOT) || defined(DOT)
#elif defined(NVIDIA)
#define DOT dp4a
int dp4a(uint a, uint b, int sum)
{
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#elif defined(__AMDGCN__)
#define DOT(a, b, sum) __builtin_amdgcn_sdot4((int)(a), (int)(b), sum, false)
#else
#define DOT(a, b, sum) ((sum) + dot_4x8packed_ss_int(a, b))
#endif

int add_products(uint4 a, uint4 b, int sum)
{
#ifdef KERNEL_DOT
    return DOT(a.w, b.w, DOT(a.z, b.z, DOT(a.y, b.y, DOT(a.x, b.x, sum))));
#else
    const short16 products = convert_short16(as_char16(a)) * convert_short16(as_char16(b));
    /* No value is -128, so two products fit a short. */
    const int8 eight = convert_int8(products.lo + products.hi);
    const int4 four = eight.lo + eight.hi;

    return sum + four.x + four.y + four.z + four.w;
#endif
}

/* Neighbouring items start at different quads, and so in different banks. */
__attribute__((always_inline)) void multiply(__local uint4 *tiles, uint item, uint centers,
                                             int sums[ROWS][CENTERS])
{
    _Pragma("nounroll") for (uint turn = 0; turn < QUADS; turn++) {
        const uint quad = (turn + item) % QUADS;
        uint4 rows[ROWS];

        UNROLLED for (uint r = 0; r < ROWS; r++)
            rows[r] = tiles[item_row(item, r) * QUADS + quad];
        UNROLLED for (uint c = 0; c < CENTERS; c++) {
            const uint column = top_list_center(item_top_list(item), c);

            if (column / 8 * 8 < centers) {
                const uint4 center = tiles[TILE_QUADS + column * QUADS + quad];

                UNROLLED for (uint r = 0; r < ROWS; r++)
                    sums[r][c] = add_products(rows[r], center, sums[r][c]);
            }
        }
    }
}

#endif

TopList enter(TopList list, float low, int center)
{
    list.third = fmin(list.third, fmax(list.second, low));
    list.runner_up = low < list.first ? list.leader : low < list.second ? center : list.runner_up;
    list.second = fmin(list.second, fmax(list.first, low));
    list.leader = low < list.first ? center : list.leader;
    list.first = fmin(list.first, low);
    return list;
}

/* An item's part of a step of both tiles. Past the last vector of either, that one is repeated. */
__attribute__((always_inline)) void fetch(uint4 fetched[FETCHES], uint item, uint quad, uint quads,
                                          __global const uint4 *rows, uint row_count,
                                          __global const uint4 *centers, uint center_count)
{
    for (uint i = 0; i < FETCHES / 2; i++) {
        const uint vector = (item + i * RK_SWEEP_ITEMS) / QUADS, at = quad + item % QUADS;

        fetched[i] = rows[min(vector, row_count - 1) * quads + at];
        fetched[FETCHES / 2 + i] = centers[min(vector, center_count - 1) * quads + at];
    }
}

/*
 * The groups of the second dimension share out the tiles of centers, each with top lists of its
 * own, so that a few rows can fill a device. top_lists is by top list, then by row.
 */
__kernel __attribute__((reqd_work_group_size(RK_SWEEP_ITEMS, 1, 1))) void
sweep(__global const uint4 *rows, __global const float4 *row_terms, uint first, uint count,
      __global const uint4 *centers, __global const float4 *center_terms, uint center_count,
      uint values, __global TopList *top_lists)
{
    __local uint4 tiles[2 * TILE_QUADS + SPARE_QUADS];
    const uint item = get_local_id(0), quads = values / 16;
    const uint top = get_group_id(0) * RK_SWEEP_TILE, row_count = count - top;
    TopList own[ROWS];

    rows += (size_t)(first + top) * quads;
    row_terms += first + top;
    UNROLLED for (uint r = 0; r < ROWS; r++)
        own[r] = (TopList){INFINITY, INFINITY, INFINITY, RK_NO_MORE, RK_NO_MORE};
    for (uint left = get_group_id(1) * RK_SWEEP_TILE; left < center_count;
         left += get_num_groups(1) * RK_SWEEP_TILE) {
        __global const uint4 *columns = centers + (size_t)left * quads;
        int sums[ROWS][CENTERS] = {{0}};
        uint4 fetched[FETCHES];

        fetch(fetched, item, 0, quads, rows, row_count, columns, center_count - left);
        for (uint quad = 0; quad < quads; quad += QUADS) {
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint i = 0; i < FETCHES; i++)
                tiles[item + i * RK_SWEEP_ITEMS] = fetched[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            /* The next step is on its way while this one is multiplied. */
            fetch(fetched, item, min(quad + QUADS, quads - QUADS), quads, rows, row_count, columns,
                  center_count - left);
            multiply(tiles, item, center_count - left, sums);
        }
        UNROLLED for (uint c = 0; c < CENTERS; c++) {
            const uint center = left + top_list_center(item_top_list(item), c);

            if (center >= center_count)
                continue;
            UNROLLED for (uint r = 0; r < ROWS; r++) {
                const float4 row = row_terms[min(item_row(item, r), row_count - 1)];

                own[r] = enter(own[r], score(sums[r][c], row, center_terms[center]) + row.SQUARE,
                               (int)center);
            }
        }
    }
    top_lists += (size_t)(get_group_id(1) * RK_TOP_LISTS + item_top_list(item)) * count + top;
    UNROLLED for (uint r = 0; r < ROWS; r++)
        if (item_row(item, r) < row_count)
            top_lists[item_row(item, r)] = own[r];
}
