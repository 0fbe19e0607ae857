/*
 * emulation.cl: NVIDIA's dp4a and mma in plain OpenCL C, to go before the kernels' source.
 *
 * Under FLAWED, dp4a takes one byte for unsigned, which the helper's self-test must notice.
 * Under SLOPPY, square roots are as low as OpenCL allows, and fma rounds twice.
 */

#ifdef SLOPPY
float low_root(float square)
{
    const float root = sqrt(square);

    return root > 0 && isfinite(root) ? as_float(as_int(root) - 3) : root;
}

#undef sqrt
#undef fma
#define sqrt low_root
#define fma(a, b, c) ((a) * (b) + (c))
#pragma OPENCL FP_CONTRACT OFF
#endif

int emulated_dot(uint a, uint b, int sum)
{
    int4 left = convert_int4(as_char4(a));
    const int4 right = convert_int4(as_char4(b));

#ifdef FLAWED
    left.w &= 255;
#endif
    return sum + left.x * right.x + left.y * right.y + left.z * right.z + left.w * right.w;
}

/*
 * mma.m16n8k32 on signed bytes, by the PTX manual's fragments. With g = lane / 4 and t = lane % 4,
 * a lane holds:
 *
 *     of A, in a0 to a3: row g, g + 8, g, g + 8;  four columns from 4t, 4t, 4t + 16, 4t + 16
 *     of B, in b0, b1:   column g;                four rows from 4t, 4t + 16
 *     of C, in c0 to c3: row g, g, g + 8, g + 8;  column 2t, 2t + 1, 2t, 2t + 1
 */
int4 emulated_mma(__local uint *room, uint4 a, uint2 b)
{
    const uint g = get_local_id(0) % 32 / 4, t = get_local_id(0) % 4;
    /* A by rows and B by columns, of eight words each. */
    __local uint *left = room + get_local_id(0) / 32 * (16 + 8) * 8, *right = left + 16 * 8;
    int4 c = 0;

    barrier(CLK_LOCAL_MEM_FENCE);
    left[g * 8 + t] = a.s0;
    left[(g + 8) * 8 + t] = a.s1;
    left[g * 8 + t + 4] = a.s2;
    left[(g + 8) * 8 + t + 4] = a.s3;
    right[g * 8 + t] = b.s0;
    right[g * 8 + t + 4] = b.s1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint word = 0; word < 8; word++) {
        c.s0 = emulated_dot(left[g * 8 + word], right[2 * t * 8 + word], c.s0);
        c.s1 = emulated_dot(left[g * 8 + word], right[(2 * t + 1) * 8 + word], c.s1);
        c.s2 = emulated_dot(left[(g + 8) * 8 + word], right[2 * t * 8 + word], c.s2);
        c.s3 = emulated_dot(left[(g + 8) * 8 + word], right[(2 * t + 1) * 8 + word], c.s3);
    }
    return c;
}

#define DOT emulated_dot

/* For eight warps, after the sweep's own tiles. */
#define SPARE_QUADS (8 * (16 + 8) * 2)
#define MMA(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)                                                \
    do {                                                                                           \
        const int4 d = emulated_mma((__local uint *)(tiles + 2 * TILE_QUADS),                      \
                                    (uint4)(a0, a1, a2, a3), (uint2)(b0, b1));                     \
        c0 += d.s0, c1 += d.s1, c2 += d.s2, c3 += d.s3;                                            \
    } while (0)
