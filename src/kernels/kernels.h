/*
 * kernels.h: the table of inner loops, one for each instruction set.
 *
 * The loops are written once, in generic vector code (lanes.h says how). Those on doubles and on
 * records give the same bits under every table. The screens need only keep their bounds.
 */
#ifndef RINGKM_KERNELS_H
#define RINGKM_KERNELS_H

#include <stdint.h>
#include <string.h>

#include "core/base/host.h"
#include "core/base/vector.h"

/* Arrays of doubles are padded with zeros to a multiple of this. */
#define RK_DOUBLE_LANES 4
/* A screen takes this many rows at a time, so that a set of them is one word. */
#define RK_BATCH 32
/* Packed centers are padded to a multiple of this, which no table's lanes or step exceed. */
#define RK_MAX_LANES 16

static inline int rk_round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Records: a row's values in the narrowest form that loses nothing. */

enum { RK_FORM_INT16, RK_FORM_FLOAT, RK_FORM_DOUBLE, RK_FORM_TYPE = 3, RK_FORM_SPARSE = 4 };

typedef struct RkInspection {
    bool valid; /* every value is from lowest to RK_MAX_MAGNITUDE */
    int type;
} RkInspection;

/* Exact sums: limb i counts units of 2^(RK_LIMB_BITS * i + RK_LOWEST_EXPONENT). */

#define RK_LIMB_BITS 32
#define RK_LOWEST_EXPONENT (-1074)
#define RK_HIGHEST_LIMB 65

/* The lowest limb in which a finite magnitude is less than 2^(RK_LIMB_BITS - 1) units. */
static inline int rk_top_limb(double magnitude)
{
    uint64_t bits;

    memcpy(&bits, &magnitude, sizeof bits);
    return (int)((bits >> 52) + 52) / RK_LIMB_BITS;
}

typedef struct RkLimbs {
    int64_t *sums; /* [count][stride] */
    int first;
    int count;
    int stride;
} RkLimbs;

/* A value to twice the precision of a double. */
typedef struct RkWide {
    double high, low;
} RkWide;

/* Screens. pack.h derives the bounds. */

/* A 32-bit word holds one, two or four values. */
typedef enum RkPrecision { RK_FLOAT32, RK_INT16, RK_INT8 } RkPrecision;

/* Maps a row to the screen's space: (value - origin) * scale, column by column. */
typedef struct RkFrame {
    const double *origin;
    const double *scale;
    int stride;
} RkFrame;

typedef struct RkRowHead {
    float square; /* at most the squared length */
    float step;   /* the row is about step times its packed values */
    float error;  /* and at most this far from that */
    float length;
} RkRowHead;

typedef struct RkCenterHead {
    float square;
    float ratio; /* step / length */
    float margin;
    float length;
} RkCenterHead;

/* Some tables add up RK_INT8 products in 16 bits for this many words, a sum for each half word. */
#define RK_STRETCH 16

typedef struct RkPackedCenters {
    RkPrecision precision;
    int count;
    int words;  /* that hold a vector */
    int stride; /* in words, of rows as well; a multiple of 4 */
    float relative_error;
    RkCenterHead *heads;
    uint32_t *values;
    /* RK_INT8: what cancels the rows' bias in a product, and then in each half of each stretch. */
    uint32_t *offsets;
    int16_t *columns; /* for sparse rows: [dims][rk_column_stride], by rk_column_position */
} RkPackedCenters;

static inline size_t rk_offset_stride(const RkPackedCenters *centers)
{
    return 1 + (size_t)(centers->words + RK_STRETCH - 1) / RK_STRETCH;
}

static inline int rk_column_stride(int count, int lanes)
{
    return rk_round_up(count, 2 * lanes);
}

/* Zipping two columns works within 128 bits, and leaves the centers in order if they lie thus. */
static inline int rk_column_position(int center, int lanes)
{
    const int lane = center % lanes, half = center / lanes % 2;

    return center - center % (2 * lanes) + lane / 4 * 8 + half * 4 + lane % 4;
}

/* Always RK_INT16. A zero follows an odd number of values. */
typedef struct RkSparseRow {
    const int16_t *values;
    const uint16_t *indices;
    int count;
} RkSparseRow;

/* Packed rows by lane. Every lane's pointers can be read, wanted or not. */
typedef struct RkBatch {
    uint32_t wanted;
    const void *heads[RK_BATCH];
    const void *values[RK_BATCH];
    const RkSparseRow *sparse; /* by lane, in place of values; or NULL */
    /* Memory that the next batch will want, for the products to fetch a little at a time. */
    const char *ahead, *ahead_end;
} RkBatch;

/* Each lane's center of least lower bound. Distances here are not squared. */
typedef struct RkLeaders {
    int32_t center[RK_BATCH];
    float upper[RK_BATCH]; /* bounds the distance to it from above */
    float lower[RK_BATCH]; /* and to every other center from below */
    uint32_t close;        /* the lanes where upper is not below lower */
} RkLeaders;

typedef struct RkPair {
    uint32_t lane;
    uint32_t center;
} RkPair;

/*
 * A block of centers has a level from 0 to 15 for each column and slot: [column][pitch]. Of
 * each 64 slots, the first 32 are the low halves of 32 bytes and the others the high halves.
 */
#define RK_PEAK_RUN 256 /* a column has room for a multiple of this many slots */

typedef uint8_t RkPeakTable[16];

typedef struct RkPeak {
    uint16_t column;
    int16_t weight;
} RkPeak;

typedef struct RkPeakHit {
    uint16_t slot;
    int16_t score;
} RkPeakHit;

typedef struct RkKernels {
    const char *name;
    int lanes;     /* floats in a vector; a sweep takes rows by two vectors */
    int byte_bias; /* RK_INT8 rows are stored with this added */
    /* Cycles that a sweep spends on one vector of words, by precision: only their ratios count. */
    float word_cost[3];

    /*
     * Of 32 or more values, lists those that are not zero, in the vector's type, and their
     * positions; both have room for RK_BATCH + 4 beyond most. Returns how many, or -1 if there are
     * more than most.
     */
    int (*compact)(RkVector vector, int most, uint16_t *indices, void *values);
    RkInspection (*inspect)(RkVector vector, double lowest);
    /* Zeros lose their sign. */
    void (*encode)(RkVector vector, int type, char *out);
    /* Writes count values, padded. */
    void (*decode)(const char *values, int type, int count, double *out);
    void (*scatter)(const double *values, const uint16_t *indices, int count, double fill,
                    double *out, int dims);

    /* The squared distance, each difference times scale unless that is NULL. */
    double (*judge)(const double *a, const double *b, const double *scale, int stride);
    /* The same from a row to each of some centers that lie side by side. */
    void (*judge_all)(const double *row, const double *centers, int count, const double *scale,
                      int stride, double *squares);
    /* Magnitudes. The smallest leaves out zeros, and is infinite if there is nothing else. */
    double (*largest)(const double *values, int stride);
    double (*smallest)(const double *values, int stride);

    /* These five take any count of values, padded or not. A shift is taken off them first. */
    double (*sum)(const double *values, int count);
    double (*square)(const double *values, int count); /* the sum of squares */
    double (*shift_and_sum)(double *values, int count, double shift);
    double (*shift_and_square)(double *values, int count, double shift);
    void (*rescale)(double *values, int count, double factor);

    /* The mean of count rows, from that of the others and the last. */
    void (*blend)(const double *mean, const double *row, double count, int stride, double *out);
    void (*square_root)(double *values, int stride);
    void (*log_one_plus)(double *values, int stride);

    /* high + low is exactly values times factor, short of underflow. */
    void (*multiply_exactly)(const double *values, int stride, double factor, double *high,
                             double *low);
    void (*square_exactly)(const double *values, int stride, double *high, double *low);
    /*
     * Adds values to the columns at indices, or to the first count if that is NULL, and takes them
     * off the like sums at from, unless that is NULL. rest is scratch. Returns false, with the sums
     * spoilt, if that takes more limbs.
     */
    bool (*accumulate)(const RkLimbs *limbs, int64_t *from, const double *values,
                       const uint16_t *indices, int count, double *rest);
    /* The first column's sum. */
    RkWide (*round_limbs)(RkLimbs limbs);
    /* Each column's sum over the divisor, rounded once. */
    void (*divide)(RkLimbs limbs, RkWide divisor, double *out);

    /* words is a multiple of 4. scratch holds the frame's stride plus RK_MAX_LANES. */
    void (*pack)(const double *row, const RkFrame *frame, RkPrecision precision, bool is_center,
                 float *scratch, uint32_t *values, int words, RkRowHead *head);
    /*
     * Packs (values - fill) * scale in place in out, which holds count plus RK_MAX_LANES floats.
     * scale is by column, or NULL for uniform_scale.
     */
    void (*pack_sparse)(const double *values, const uint16_t *indices, int count, double fill,
                        int dims, const double *scale, double uniform_scale, float *out,
                        RkRowHead *head);

    /*
     * Distance fused with argmin. Unless it is NULL, lower_bounds[center][lane] receives a lower
     * bound on each squared distance. scratch holds RK_BATCH times the larger of stride and padded
     * count.
     */
    void (*sweep)(const RkPackedCenters *centers, const RkBatch *batch, uint32_t *scratch,
                  float *lower_bounds, RkLeaders *leaders);
    /* Bounds on squared distances. All three arrays are padded to RK_MAX_LANES, pairs by it. */
    void (*pairs)(const RkPackedCenters *centers, const RkBatch *batch, RkPair *pairs, int count,
                  float *lower_bounds, float *upper_bounds);
    /*
     * Lists a pair for each bit of each center's lanes, and returns how many; -1 if more than most.
     * lanes is padded to RK_BATCH, and pairs has room for four beyond most.
     */
    int (*list_pairs)(const uint32_t *lanes, int count, RkPair *pairs, int most);

    /*
     * Takes its label's loss off each row's lead, and lists the rows that are left with none. All
     * three arrays are padded to RK_BATCH, and open by three more.
     */
    int (*spend_leads)(const int32_t *labels, const float *losses, float *leads, int rows,
                       uint16_t *open);

    /* For each center, the lanes whose lower bound is at most their cutoff. */
    void (*lower_bounds_within)(const float *lower_bounds, int count, const float *cutoffs,
                                uint32_t *lanes);
    /* Sets bytes[center][lane], in the wanted lanes, to at most sqrt(low) * per_unit. */
    void (*lower_bounds_to_bytes)(const float *lower_bounds, int count, float per_unit,
                                  uint32_t wanted, uint8_t *bytes);
    /* Takes drift, unless NULL, off each center's bytes; then as lower_bounds_within. */
    void (*bytes_within)(uint8_t *bytes, int count, const uint8_t *drift, const uint8_t *cutoffs,
                         uint32_t *lanes);

    /*
     * Lists the slots whose score is at least floor, from 0 to 255; it may write one hit more. A
     * score is the sum over the peaks of tables[weight][level], up to 255.
     */
    int (*peak_hits)(const uint8_t *block, int pitch, int slots, const RkPeak *peaks,
                     int peak_count, const RkPeakTable *tables, int floor, RkPeakHit *hits);
} RkKernels;

#define RK_MAX_TABLES 4

/* The tables that this CPU can run and the cap allows, slowest first. Returns their number. */
int rk_kernel_tables(RkSimd cap, const RkKernels *tables[RK_MAX_TABLES]);
const RkKernels *rk_kernels(RkSimd cap);

#endif
