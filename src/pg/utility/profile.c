/*
 * profile.c: ringkm_profile: each element's mean, standard deviation and count of non-zeros.
 *
 * A group keeps exact sums of its elements and of their squares, in no more limbs than its values
 * span. So row order cannot matter, and the variance loses nothing to cancellation.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/core.h"
#include "core/store/record.h"
#include "pg/arguments.h"
#include "pg/host.h"
#include "pg/results.h"
#include "pg/utility/expansion.h"
#include "pg/vector/bad_rows.h"

/* The values of a row; their squares, in two parts; and scratch. */
#define WORKING_ROWS 4

/* A square may be this far off, so that a smaller variance could be that of equal values. */
#define LOST_TO_UNDERFLOW (4 * DBL_TRUE_MIN)

/* What the groups of one call share. */
typedef struct ProfileSite {
    Reader reader;
    const RkKernels *kernels;
    int capacity;   /* the stride that there is room for */
    double *memory; /* for a record, then the working rows */
} ProfileSite;

typedef struct Profile {
    RowRules rules;
    RkSpace space;
    int64 rows;
    int32 *nonzero; /* NULL until the first row */
    RkLimbs sums, squares;
} Profile;

static const RkOptions default_options;

static pg_noinline void replace_limbs(Profile *profile, RkLimbs *limbs, RkLimbs wider)
{
    wider.sums = MemoryContextAllocZero(GetMemoryChunkContext(profile),
                                        sizeof(int64_t) * wider.count * wider.stride);
    if (limbs->count > 0) {
        rk_limbs_merge(wider, *limbs);
        pfree(limbs->sums);
    }
    *limbs = wider;
}

/* Makes sure of limbs for terms up to this magnitude, with no bit below this power of two. */
static inline void widen(Profile *profile, RkLimbs *limbs, int last_bit, double most)
{
    RkLimbs wider = rk_limbs_spanning(*limbs, rk_limb_of_bit(last_bit), rk_top_limb(most) + 1);

    if (unlikely(wider.count > limbs->count))
        replace_limbs(profile, limbs, wider);
}

/* There is a term for each of the row's values. */
static void add_terms(const Profile *profile, const RkLimbs *limbs, const RkRow *row,
                      const double *terms, double *scratch)
{
    if (!profile->space.kernels->accumulate(limbs, NULL, terms, row->indices, row->count, scratch))
        elog(ERROR, "ringkm_profile has too few limbs");
}

/* The row's values are followed by the other working rows. */
static void add_values(Profile *profile, const RkRow *row, int type)
{
    const RkKernels *kernels = profile->space.kernels;
    const int stride = rk_round_up(row->count, RK_DOUBLE_LANES);
    double *high = row->values + stride, *low = high + stride, *scratch = low + stride;
    double most = kernels->largest(row->values, stride);

    if (most == 0)
        return;

    int last_bit = rk_last_bit(kernels->smallest(row->values, stride),
                               type == RK_FORM_DOUBLE ? DBL_MANT_DIG : FLT_MANT_DIG);

    widen(profile, &profile->sums, last_bit, most);
    widen(profile, &profile->squares, 2 * last_bit, most * most);
    kernels->square_exactly(row->values, stride, high, low);
    add_terms(profile, &profile->sums, row, row->values, scratch);
    add_terms(profile, &profile->squares, row, high, scratch);

    /* The square of a float fits a double. */
    if (type == RK_FORM_DOUBLE)
        add_terms(profile, &profile->squares, row, low, scratch);
}

static void count_nonzeros(int32 *restrict counts, const RkRow *row)
{
    const int count = row->count;

    if (row->indices != NULL)
        for (int i = 0; i < count; i++)
            counts[row->indices[i]]++;
    else
        for (int i = 0; i < count; i++)
            counts[i] += row->values[i] != 0;
}

static pg_noinline void start_sums(Profile *profile, ProfileSite *site, int dims)
{
    profile->space = rk_space(site->kernels, &default_options, dims);
    profile->nonzero = MemoryContextAllocZero(GetMemoryChunkContext(profile), sizeof(int32) * dims);

    int stride = profile->sums.stride = profile->squares.stride = profile->space.stride;

    if (stride <= site->capacity)
        return;

    double *larger =
        MemoryContextAlloc(site->reader.memory, sizeof(double) * (WORKING_ROWS + 1) * stride);

    if (site->memory != NULL)
        pfree(site->memory);
    site->memory = larger;
    site->capacity = stride;
}

static void add_row(Profile *profile, ProfileSite *site, RkVector vector)
{
    if (unlikely(profile->rows == 0))
        start_sums(profile, site, vector.dims);
    if (unlikely(++profile->rows > RK_MAX_ROWS))
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a profile can have at most %d rows", RK_MAX_ROWS));

    RkRow row = {.values = site->memory + site->capacity};
    RkRecord record;
    RkVerdict verdict = rk_record_view(&profile->space, vector, (char *)site->memory, &record);

    if (unlikely(verdict.status != RK_ROW_USABLE))
        reject_values(&profile->rules, vector, verdict);
    rk_record_read(&profile->space, record, &row);
    count_nonzeros(profile->nonzero, &row);
    add_values(profile, &row, record.form & RK_FORM_TYPE);
}

static Profile *start_profile(FunctionCallInfo fcinfo)
{
    FmgrInfo *function = fcinfo->flinfo;
    MemoryContext memory = aggregate_memory(fcinfo);

    if (function->fn_extra == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
        ProfileSite *site = palloc0(sizeof(ProfileSite));

        reader_init(&site->reader, get_fn_expr_argtype(function, 1));
        site->kernels = rk_kernels(fit_host.simd);
        function->fn_extra = site;
        MemoryContextSwitchTo(caller);
    }

    Profile *profile = MemoryContextAllocZero(memory, sizeof(Profile));

    profile->rules = (RowRules){.options = &default_options, .source = OPTIONS_NONE};
    return profile;
}

PG_FUNCTION_INFO_V1(ringkm_profile_add);
Datum ringkm_profile_add(PG_FUNCTION_ARGS)
{
    Profile *profile = PG_ARGISNULL(0) ? start_profile(fcinfo) : (Profile *)PG_GETARG_POINTER(0);
    ProfileSite *site = fcinfo->flinfo->fn_extra;

    profile->rules.number++;
    if (!PG_ARGISNULL(1))
        add_row(profile, site, read_row(&profile->rules, &site->reader, PG_GETARG_DATUM(1)));
    PG_RETURN_POINTER(profile);
}

static void expand_column(const RkKernels *kernels, const RkLimbs *limbs, int column,
                          Expansion *expansion)
{
    RkExact sum;

    sum.first = limbs->first;
    sum.end = limbs->first + limbs->count;
    for (int i = 0; i < limbs->count; i++)
        sum.limbs[sum.first + i] = limbs->sums[(size_t)i * limbs->stride + column];
    expand_sum(kernels, &sum, expansion);
}

static void add_product(RkExact *sum, double a, double b)
{
    rk_exact_add(sum, a * b);
    rk_exact_add(sum, fma(a, b, -(a * b)));
}

/* The root of n times the sum of squares less the square of the sum, over n. */
static double deviation(const RkKernels *kernels, const Profile *profile, int column)
{
    double rows = (double)profile->rows;
    Expansion sum, squares;
    RkExact spread;

    expand_column(kernels, &profile->sums, column, &sum);
    expand_column(kernels, &profile->squares, column, &squares);
    rk_exact_clear(&spread);
    for (int i = 0; i < squares.count; i++)
        add_product(&spread, squares.terms[i], rows);
    for (int i = 0; i < sum.count; i++) {
        for (int j = 0; j < sum.count; j++)
            add_product(&spread, -sum.terms[i], sum.terms[j]);
    }

    double value = rk_exact_value(kernels, &spread).high;

    return value > rows * rows * LOST_TO_UNDERFLOW ? sqrt(value) / rows : 0;
}

/* Sets the mean, stddev and nonzero arrays. */
static void describe_columns(const Profile *profile, Datum *arrays)
{
    const RkKernels *kernels = profile->space.kernels;
    int dims = profile->rules.dims;
    double *padded_mean = palloc(sizeof(double) * profile->sums.stride);
    ArrayType *mean = zeroed_array(FLOAT8OID, sizeof(double), dims);
    ArrayType *stddev = zeroed_array(FLOAT8OID, sizeof(double), dims);
    ArrayType *nonzero = zeroed_array(INT8OID, sizeof(int64), dims);
    double *deviations = (double *)ARR_DATA_PTR(stddev);
    int64 *counts = (int64 *)ARR_DATA_PTR(nonzero);

    kernels->divide(profile->sums, (RkWide){(double)profile->rows, 0}, padded_mean);
    memcpy(ARR_DATA_PTR(mean), padded_mean, sizeof(double) * dims);
    for (int i = 0; i < dims; i++) {
        CHECK_FOR_INTERRUPTS();
        counts[i] = profile->nonzero[i];
        if (profile->nonzero[i] > 0)
            deviations[i] = deviation(kernels, profile, i);
    }
    arrays[0] = PointerGetDatum(mean);
    arrays[1] = PointerGetDatum(stddev);
    arrays[2] = PointerGetDatum(nonzero);
}

PG_FUNCTION_INFO_V1(ringkm_profile_final);
Datum ringkm_profile_final(PG_FUNCTION_ARGS)
{
    const Profile *profile = PG_ARGISNULL(0) ? NULL : (const Profile *)PG_GETARG_POINTER(0);
    int64 rows = profile != NULL ? profile->rows : 0;
    Datum values[4] = {Int64GetDatum(rows)};
    bool nulls[lengthof(values)] = {false, rows == 0, rows == 0, rows == 0};

    if (rows > 0)
        describe_columns(profile, values + 1);
    return result_row(fcinfo, values, nulls, lengthof(values));
}
