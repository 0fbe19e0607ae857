/*
 * bin.c: ringkm_bin, which sums a list of peaks into a vector.
 *
 * A group keeps its peaks, which are usually far fewer than its bins. A long list is replaced by
 * each bin's exact sum, so memory is bounded and the order of the peaks cannot matter.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/memutils.h"

#include "core/base/vector.h"
#include "pg/arguments.h"
#include "pg/host.h"
#include "pg/notice.h"
#include "pg/results.h"
#include "pg/utility/expansion.h"

enum { STATE_ARGUMENT, MZ_ARGUMENT, VALUE_ARGUMENT, FIRST_BIN_ARGUMENT, LAST_BIN_ARGUMENT };

#define FIRST_CAPACITY 16

/* A shorter list grows rather than being condensed. */
#define PEAKS_PER_BIN 16

typedef struct Peak {
    double value;
    int32 bin;     /* from 0 */
    int32 earlier; /* set by link_peaks: 1 + the position of its bin's previous peak, or 0 */
} Peak;

typedef struct PeakList {
    int32 first_bin, bins;
    int32 count, capacity;
    Peak *peaks;
} PeakList;

static void check_bin(const char *name, NullableDatum bin)
{
    check_not_null(bin, name);
    if (DatumGetInt64(bin.value) < PG_INT32_MIN || DatumGetInt64(bin.value) > PG_INT32_MAX)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("%s must be from %d to %d, not %lld", name, PG_INT32_MIN, PG_INT32_MAX,
                       (long long)DatumGetInt64(bin.value)));
}

static PeakList *start_list(FunctionCallInfo fcinfo)
{
    MemoryContext memory = aggregate_memory(fcinfo);

    check_bin("first_bin", argument_at(fcinfo, FIRST_BIN_ARGUMENT));
    check_bin("last_bin", argument_at(fcinfo, LAST_BIN_ARGUMENT));

    long long first = PG_GETARG_INT64(FIRST_BIN_ARGUMENT);
    long long last = PG_GETARG_INT64(LAST_BIN_ARGUMENT);

    if (first > last)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("first_bin, %lld, is greater than last_bin, %lld", first, last),
                errhint("Give the lower end of the range first."));
    if (last - first >= RK_MAX_DIMS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the range from %lld to %lld has too many bins", first, last),
                errdetail("It has %lld, and a vector can have at most %d elements.",
                          last - first + 1, RK_MAX_DIMS),
                errhint("Narrow the range, or divide m/z to get wider bins."));

    PeakList *list = MemoryContextAlloc(memory, sizeof(PeakList));

    *list = (PeakList){.first_bin = (int32)first,
                       .bins = (int32)(last - first + 1),
                       .capacity = FIRST_CAPACITY,
                       .peaks = MemoryContextAlloc(memory, sizeof(Peak) * FIRST_CAPACITY)};
    return list;
}

static inline bool has_range(const PeakList *list, NullableDatum first, NullableDatum last)
{
    return !first.isnull && !last.isnull && DatumGetInt64(first.value) == list->first_bin &&
           DatumGetInt64(last.value) == (int64)list->first_bin + list->bins - 1;
}

static void grow(PeakList *list)
{
    list->capacity *= 2;
    list->peaks = repalloc(list->peaks, sizeof(Peak) * list->capacity);
}

static inline void append(PeakList *list, int32 bin, double value)
{
    if (unlikely(list->count == list->capacity))
        grow(list);
    list->peaks[list->count++] = (Peak){.value = value, .bin = bin};
}

/* Returns, for each bin, 1 + the position of its last peak, or 0. */
static int32 *link_peaks(PeakList *list)
{
    int32 *latest = palloc0(sizeof(int32) * list->bins);

    for (int32 i = 0; i < list->count; i++) {
        list->peaks[i].earlier = latest[list->peaks[i].bin];
        latest[list->peaks[i].bin] = i + 1;
    }
    return latest;
}

static void sum_bin(const Peak *peaks, int32 latest, RkExact *sum)
{
    CHECK_FOR_INTERRUPTS();
    rk_exact_clear(sum);
    for (int32 link = latest; link > 0; link = peaks[link - 1].earlier)
        rk_exact_add(sum, peaks[link - 1].value);
}

static pg_noinline void condense(PeakList *list)
{
    const RkKernels *kernels = rk_kernels(fit_host.simd);
    int32 *latest = link_peaks(list);
    Peak *old = list->peaks;
    RkExact sum;
    Expansion expansion;

    list->peaks = MemoryContextAlloc(GetMemoryChunkContext(list), sizeof(Peak) * list->capacity);
    list->count = 0;
    for (int32 bin = 0; bin < list->bins; bin++) {
        sum_bin(old, latest[bin], &sum);
        expand_sum(kernels, &sum, &expansion);
        for (int i = 0; i < expansion.count; i++)
            append(list, bin, expansion.terms[i]);
    }
    pfree(old);
    pfree(latest);
    if (list->count > list->capacity / 2)
        grow(list);
}

static pg_noinline void reject_peak(double mz, double value)
{
    ereport(
        ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
        errmsg("a peak has m/z %s and value %s", float8out_internal(mz), float8out_internal(value)),
        errdetail("Its m/z must be a number, and its value one from -1e100 to 1e100."),
        errhint("Filter out such peaks, or make them NULL."));
}

static pg_noinline void drop_peak(const PeakList *list, double mz)
{
    if (notice_is_due(NOTICE_PEAK_OUT_OF_RANGE))
        ereport(NOTICE, errmsg("peaks outside the range of bins were dropped"),
                errdetail("The first has m/z %s, and the bins run from %d to %d.",
                          float8out_internal(mz), list->first_bin,
                          list->first_bin + (list->bins - 1)));
}

static inline void add_peak(PeakList *list, double mz, double value)
{
    /* Halves go away from zero, so that the two polarities mirror each other. */
    double bin = round(mz) - list->first_bin;

    if (unlikely(isnan(mz) || !(fabs(value) <= RK_MAX_MAGNITUDE)))
        reject_peak(mz, value);
    if (unlikely(bin < 0 || bin >= list->bins)) {
        drop_peak(list, mz);
        return;
    }
    if (unlikely(list->count == list->capacity) && list->count >= PEAKS_PER_BIN * list->bins)
        condense(list);
    append(list, (int32)bin, value);
}

PG_FUNCTION_INFO_V1(ringkm_bin_add);
Datum ringkm_bin_add(PG_FUNCTION_ARGS)
{
    PeakList *list = PG_ARGISNULL(STATE_ARGUMENT) ? start_list(fcinfo)
                                                  : (PeakList *)PG_GETARG_POINTER(STATE_ARGUMENT);

    if (unlikely(!has_range(list, argument_at(fcinfo, FIRST_BIN_ARGUMENT),
                            argument_at(fcinfo, LAST_BIN_ARGUMENT))))
        reject_varying("the range of bins");
    if (!PG_ARGISNULL(MZ_ARGUMENT) && !PG_ARGISNULL(VALUE_ARGUMENT))
        add_peak(list, PG_GETARG_FLOAT8(MZ_ARGUMENT), PG_GETARG_FLOAT8(VALUE_ARGUMENT));
    PG_RETURN_POINTER(list);
}

/* last is a bin's last peak. */
static float bin_total(const PeakList *list, const Peak *last)
{
    double total = last->value;

    if (last->earlier > 0) {
        RkExact sum;

        sum_bin(list->peaks, (int32)(last - list->peaks) + 1, &sum);
        total = rk_exact_value(rk_kernels(fit_host.simd), &sum).high;
    }
    if (unlikely(isinf((float)total)))
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("bin %d sums to %g, which is out of range for type real",
                       list->first_bin + last->bin, total),
                errhint("Scale the values down."));

    /* Adding 0 turns -0 into 0. */
    return (float)total + 0.0f;
}

PG_FUNCTION_INFO_V1(ringkm_bin_final);
Datum ringkm_bin_final(PG_FUNCTION_ARGS)
{
    PeakList *list = (PeakList *)PG_GETARG_POINTER(0);
    int32 *latest = link_peaks(list);
    ArrayType *result = zeroed_array(FLOAT4OID, sizeof(float), list->bins);
    float *totals = (float *)ARR_DATA_PTR(result);

    for (int32 i = 0; i < list->count; i++) {
        const Peak *peak = &list->peaks[i];

        if (latest[peak->bin] == i + 1)
            totals[peak->bin] = bin_total(list, peak);
    }
    pfree(latest);
    PG_RETURN_ARRAYTYPE_P(result);
}
