/*
 * profile.c: ringkm_profile: each element's mean, standard deviation and count of non-zeros.
 *
 * A group keeps exact sums of its elements and of their squares, in no more limbs than its values
 * span. So row order cannot matter, and the variance loses nothing to cancellation.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/core.h"
#include "pg/bad_rows.h"
#include "pg/expansion.h"
#include "pg/host.h"
#include "pg/results.h"

/* The elements of one row that are not zero. The doubles are padded with zeros. */
typedef struct Nonzeros {
    int count;
    uint16 *indices;
    double *values, *terms, *scratch;
} Nonzeros;

/* What the groups of one call share. */
typedef struct ProfileSite {
    Reader reader;
    int capacity; /* of the row's arrays */
    Nonzeros row;
} ProfileSite;

typedef struct Profile {
    RowRules rules;
    int64 rows;
    int64 *nonzero; /* NULL until the first row */
    RkLimbs sums, squares;
} Profile;

static const RkOptions default_options;

/* Makes sure of the limbs from first to before end. */
static void widen(Profile *profile, RkLimbs *limbs, int first, int end)
{
    RkLimbs old = *limbs;

    if (old.count > 0) {
        first = Min(first, old.first);
        end = Max(end, old.first + old.count);
    }
    if (end - first == old.count)
        return;

    limbs->first = first;
    limbs->count = end - first;
    limbs->sums = MemoryContextAllocZero(GetMemoryChunkContext(profile),
                                         sizeof(int64_t) * limbs->count * old.stride);
    if (old.count > 0) {
        memcpy(limbs->sums + (size_t)(old.first - first) * old.stride, old.sums,
               sizeof(int64_t) * old.count * old.stride);
        pfree(old.sums);
    }
}

/* The limb of the last bit of a double of this magnitude, which is not 0. */
static int bottom_limb(double magnitude)
{
    return Max(ilogb(magnitude) - 52 - RK_LOWEST_EXPONENT, 0) / RK_LIMB_BITS;
}

/* There is a term for each of the row's indices. */
static void add_terms(Profile *profile, RkLimbs *limbs, const double *terms, const Nonzeros *row)
{
    double least = INFINITY;
    double most = 0;

    for (int i = 0; i < row->count; i++) {
        double magnitude = fabs(terms[i]);

        most = Max(most, magnitude);
        least = magnitude > 0 && magnitude < least ? magnitude : least;
    }
    if (most == 0)
        return;
    widen(profile, limbs, bottom_limb(least), rk_top_limb(most) + 1);
    if (!rk_kernels(fit_host.simd)
             ->accumulate(limbs, NULL, terms, row->indices, row->count, row->scratch))
        elog(ERROR, "ringkm_profile has too few limbs");
}

static void reserve_row(ProfileSite *site, int stride)
{
    Nonzeros *row = &site->row;

    if (stride <= site->capacity)
        return;
    if (row->values != NULL)
        pfree(row->values);
    row->values =
        MemoryContextAlloc(site->reader.memory, (3 * sizeof(double) + sizeof(uint16)) * stride);
    row->terms = row->values + stride;
    row->scratch = row->terms + stride;
    row->indices = (uint16 *)(row->scratch + stride);
    site->capacity = stride;
}

static void gather_nonzeros(const RowRules *rules, RkVector vector, Nonzeros *row)
{
    int count = 0;

    for (int i = 0; i < vector.dims; i++) {
        double value = vector_element(vector, i);

        if (unlikely(!(fabs(value) <= RK_MAX_MAGNITUDE)))
            reject_values(rules, vector,
                          (RkVerdict){isnan(value) ? RK_ROW_NOT_A_NUMBER : RK_ROW_TOO_LARGE, i});
        row->values[count] = value;
        row->indices[count] = i;
        count += value != 0;
    }
    row->count = count;
    for (int i = count; i < rk_round_up(count, RK_DOUBLE_LANES); i++)
        row->values[i] = row->terms[i] = 0;
}

static void add_row(Profile *profile, ProfileSite *site, RkVector vector)
{
    Nonzeros *row = &site->row;
    int stride = rk_round_up(vector.dims, RK_DOUBLE_LANES);

    if (profile->rows == 0) {
        profile->nonzero =
            MemoryContextAllocZero(GetMemoryChunkContext(profile), sizeof(int64) * vector.dims);
        profile->sums.stride = profile->squares.stride = stride;
        reserve_row(site, stride);
    }
    if (++profile->rows > RK_MAX_ROWS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a profile can have at most %d rows", RK_MAX_ROWS));

    gather_nonzeros(&profile->rules, vector, row);
    for (int i = 0; i < row->count; i++) {
        profile->nonzero[row->indices[i]]++;
        row->terms[i] = row->values[i] * row->values[i];
    }
    add_terms(profile, &profile->sums, row->values, row);
    add_terms(profile, &profile->squares, row->terms, row);

    /* What the squares lost to rounding. That of a float fits a double. */
    if (vector.is_double) {
        for (int i = 0; i < row->count; i++)
            row->terms[i] = fma(row->values[i], row->values[i], -row->terms[i]);
        add_terms(profile, &profile->squares, row->terms, row);
    }
}

static Profile *start_profile(FunctionCallInfo fcinfo)
{
    FmgrInfo *function = fcinfo->flinfo;
    MemoryContext memory;

    if (!AggCheckCallContext(fcinfo, &memory))
        elog(ERROR, "ringkm_profile_add called outside an aggregate");
    if (function->fn_extra == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
        ProfileSite *site = palloc0(sizeof(ProfileSite));

        reader_init(&site->reader, get_fn_expr_argtype(function, 1));
        function->fn_extra = site;
        MemoryContextSwitchTo(caller);
    }

    Profile *profile = MemoryContextAlloc(memory, sizeof(Profile));

    *profile = (Profile){.rules = {.options = &default_options, .source = OPTIONS_NONE}};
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

    /* Only underflow can leave it below 0. */
    return sqrt(fmax(rk_exact_value(kernels, &spread).high, 0)) / rows;
}

/* Sets the mean, stddev and nonzero arrays. */
static void describe_columns(const Profile *profile, Datum *arrays)
{
    const RkKernels *kernels = rk_kernels(fit_host.simd);
    int dims = profile->rules.dims;
    double *padded_mean = palloc(sizeof(double) * profile->sums.stride);
    ArrayType *mean = zeroed_array(FLOAT8OID, sizeof(double), dims);
    ArrayType *stddev = zeroed_array(FLOAT8OID, sizeof(double), dims);
    ArrayType *nonzero = zeroed_array(INT8OID, sizeof(int64), dims);
    double *deviations = (double *)ARR_DATA_PTR(stddev);

    kernels->divide(profile->sums, (RkWide){(double)profile->rows, 0}, padded_mean);
    memcpy(ARR_DATA_PTR(mean), padded_mean, sizeof(double) * dims);
    memcpy(ARR_DATA_PTR(nonzero), profile->nonzero, sizeof(int64) * dims);
    for (int i = 0; i < dims; i++) {
        CHECK_FOR_INTERRUPTS();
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
