/*
 * four_lanes.h: the primitives that need no intrinsics where a vector is four floats.
 */

INLINE Doubles double_greatest(Doubles a, Doubles b)
{
    for (int i = 0; i < RK_DOUBLE_LANES; i++)
        a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

INLINE Doubles double_root(Doubles a)
{
    return (Doubles){sqrt(a[0]), sqrt(a[1]), sqrt(a[2]), sqrt(a[3])};
}

INLINE Floats join_quads(const FloatQuad *quads)
{
    return quads[0];
}

INLINE LaneShorts to_shorts(Ints values)
{
    return __builtin_convertvector(values, LaneShorts);
}

INLINE Doubles double_widen(FloatQuad values)
{
    return __builtin_convertvector(values, Doubles);
}

INLINE Doubles shorts_to_doubles(const char *at)
{
    return (Doubles){AT(int16_t, at), AT(int16_t, at + 2), AT(int16_t, at + 4),
                     AT(int16_t, at + 6)};
}
