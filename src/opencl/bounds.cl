/*
 * bounds.cl: tables of vectors, and the bounds on a distance that follow from a product.
 *
 * A table has each vector as kernels/pack.h packs it in 16 bits, and an 8-bit copy. Either has four
 * terms, as in RkRowHead: square, step, error and length. Products are exact integers, so by the
 * argument in pack.h the true product is within
 *
 *     doubt = error(x) * length(c) + (length(x) + error(x)) * error(c)
 *
 * of the scaled one. Errors are stored a thousandth too large, which pays for the roundings of the
 * doubt. The squares' own allowance pays for the others, and for a device that flushes denormals.
 */

typedef struct Head {
    float4 terms;
    float radius;
    uint slot;
    uint2 unused;
} Head;

/* Of a row's centers in one top list: the three least lower bounds, and whose the first two are. */
typedef struct TopList {
    float first, second, third;
    int leader, runner_up;
} TopList;

#define SQUARE x
#define STEP y
#define ERROR z
#define LENGTH w

/* A head takes the room of one short16, and the values follow it. */
#define VECTOR_AT(table, slot, values) ((table) + (size_t)(slot) * (1 + (values) / 16))
#define HEAD_OF(vector) (*(__global const Head *)(vector))

/* At most the squared distance, less the row's square. */
float score(int product, float4 row, float4 center)
{
    const float sure = fma(-2 * (row.LENGTH + row.ERROR), center.ERROR,
                           fma(-2 * row.ERROR, center.LENGTH, center.SQUARE));

    return fma(-2 * row.STEP, (float)product * center.STEP, sure);
}

float high_from_low(float low, float4 row, float4 center)
{
    const float doubt = row.ERROR * center.LENGTH + (row.LENGTH + row.ERROR) * center.ERROR;
    const float margin = (row.LENGTH * row.LENGTH + center.LENGTH * center.LENGTH) * 0x1p-17f;

    /* A center too long to pack has a square, but no length. */
    if (center.LENGTH == 0 && center.SQUARE > 1)
        return INFINITY;
    return low + 4 * doubt + margin + 0x1p-58f;
}

int total(int16 values)
{
    const int8 eight = values.lo + values.hi;
    const int4 four = eight.lo + eight.hi;

    return four.x + four.y + four.z + four.w;
}

/* The least whole divisor that brings the values into a byte. */
int byte_divisor(__global const short16 *values, uint count)
{
    ushort16 largest = 1;

    for (uint i = 0; i < count; i++)
        largest = max(largest, abs(values[i]));

    const ushort8 eight = max(largest.lo, largest.hi);
    const ushort4 four = max(eight.lo, eight.hi);

    return (max(max(four.x, four.y), max(four.z, four.w)) + 126) / 127;
}

/* Puts each vector that was sent into its slot of a table, and makes the 8-bit copy. */
__kernel void take(__global const short16 *sent, uint count, uint values, __global short16 *vectors,
                   __global char16 *bytes, __global float4 *byte_terms)
{
    if (get_global_id(0) >= count)
        return;

    __global const short16 *from = VECTOR_AT(sent, get_global_id(0), values);
    Head head = HEAD_OF(from);
    __global short16 *to = VECTOR_AT(vectors, head.slot, values);
    const int divisor = byte_divisor(from + 1, values / 16);
    const float per_divisor = 1.0f / (float)divisor;
    int16 residue = 0;

    bytes += (size_t)head.slot * (values / 16);
    for (uint i = 0; i < values / 16; i++) {
        const int16 value = convert_int16(to[1 + i] = from[1 + i]);
        const int16 rounded = convert_int16(rint(convert_float16(value) * per_divisor));
        const int16 miss = value - rounded * divisor;

        bytes[i] = convert_char16(rounded);
        residue += miss * miss;
    }

    float4 terms = head.terms;

    terms.ERROR = isinf(terms.ERROR) ? 0 : terms.ERROR * 1.001f;
    head.terms = terms;
    *(__global Head *)to = head;
    terms.ERROR += terms.STEP * sqrt((float)total(residue)) * 1.001f;
    terms.STEP *= (float)divisor;
    byte_terms[head.slot] = terms;
}
