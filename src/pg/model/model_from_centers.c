/*
 * model_from_centers.c: ringkm_from_centers, and its test that centers lie where rows can.
 *
 * Only this function applies that test: a model that was stored must open whatever its centers.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"
#include "utils/array.h"

#include "core/core.h"
#include "pg/memo.h"
#include "pg/model/model.h"

/* A limit may be passed by this share, which covers centers that were kept in half precision. */
#define LIMIT_SLACK 1e-3

/*
 * A zero may be negative by this share of the largest element. A program that takes off the mean,
 * fits in single precision and adds the mean back leaves such values.
 */
#define ZERO_SLACK 1e-5

static void check_center_array(ArrayType *centers)
{
    if (ARR_NDIM(centers) == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("centers must not be empty"));
    if (ARR_NDIM(centers) != 2)
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                errmsg("centers must be an array of 2 dimensions, not %d", ARR_NDIM(centers)),
                errhint("Give one inner array for each center, as in '{{1,2},{3,4}}'."));
    if (ARR_DIMS(centers)[1] > RK_MAX_DIMS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("centers have length %d, but the limit is %d", ARR_DIMS(centers)[1],
                       RK_MAX_DIMS));
    if (array_contains_nulls(centers))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("centers must not contain NULL"));
}

/* The least magnitude that rounds to this one, if it looks rounded to 1 to 4 decimals. */
static double least_before_rounding(double magnitude)
{
    for (int scale = 10; scale <= 10000; scale *= 10) {
        double scaled = magnitude * scale;

        if (fabs(scaled - rint(scaled)) <= FLT_EPSILON * scaled)
            return fmax(magnitude - 0.5 / scale, 0);
    }
    return magnitude;
}

static const char *preparation_hint(const RkOptions *options)
{
    const char *step = options->transform == RK_SQRT ? "take each element's square root"
                                                     : "take ln(1 + x) of each element x";
    const char *scaling =
        options->split_at > 0 ? "scale each part to length 1" : "scale each center to length 1";

    if (options->unit_length)
        step = options->transform == RK_NO_TRANSFORM ? scaling
                                                     : psprintf("%s, then %s", step, scaling);
    return psprintf("Give centers as ringkm_centers shows them. To use rows as centers, first %s.",
                    step);
}

/* A mean of vectors of length 1 or 0 is no longer than 1. */
static void check_length(const double *part, int count, int32 number, const char *name,
                         const RkOptions *options)
{
    const double most = (1 + LIMIT_SLACK) * (1 + LIMIT_SLACK);
    double square = 0, least_square = 0;

    for (int i = 0; i < count; i++)
        square += part[i] * part[i];
    for (int i = 0; square > most && i < count; i++)
        least_square += pow(least_before_rounding(fabs(part[i])), 2);
    if (least_square > most)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%scenter %d has length %g", name, number, sqrt(square)),
                errdetail("Under option \"unit_length\", no mean of rows is longer than 1."),
                errhint("%s", preparation_hint(options)));
}

static void check_lengths(const double *center, int dims, int32 number, const RkOptions *options)
{
    int split = options->split_at;

    if (split > 0) {
        check_length(center, split, number, "the first part of ", options);
        check_length(center + split, dims - split, number, "the second part of ", options);
    } else if (!rk_metric(options->metric)->is_angular || options->transform != RK_NO_TRANSFORM) {
        /* Otherwise a row and its scaled form are the same center. */
        check_length(center, dims, number, "", options);
    }
}

/* largest is the magnitude of the largest element of any center. */
static void check_transformed(const double *center, int dims, int32 number, double largest,
                              const RkOptions *options)
{
    bool is_sqrt = options->transform == RK_SQRT;
    double most = is_sqrt ? sqrt(RK_MAX_MAGNITUDE) : log1p(RK_MAX_MAGNITUDE);
    double least = is_sqrt ? 0 : log1p(nextafter(-1, 0));

    /* Under Pearson, a center may come with its mean taken off. */
    if (rk_metric(options->metric)->is_centered)
        least -= most;
    for (int i = 0; i < dims; i++) {
        if (center[i] > most * (1 + LIMIT_SLACK) ||
            center[i] < least * (1 + LIMIT_SLACK) - (is_sqrt ? ZERO_SLACK * largest : 0))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("element %d of center %d is %g", i + 1, number, center[i]),
                    errdetail("Under transform \"%s\", the elements of a center are from %g to %g.",
                              is_sqrt ? "sqrt" : "log1p", least, most),
                    errhint("%s", preparation_hint(options)));
    }
}

/* Returns the magnitude of the largest element. */
static double check_elements(const double *values, int32 count, int dims)
{
    double largest = 0;

    for (int32 number = 1; number <= count; number++, values += dims) {
        CHECK_FOR_INTERRUPTS();
        for (int i = 0; i < dims; i++) {
            if (!(fabs(values[i]) <= RK_MAX_MAGNITUDE))
                ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                        errmsg("element %d of center %d is %g", i + 1, number, values[i]),
                        errdetail("Elements must be from -1e100 to 1e100."));
            largest = Max(largest, fabs(values[i]));
        }
    }
    return largest;
}

/* Normalizes the center in place if the model needs that. scratch has room for one center. */
static void prepare_center(double *center, int dims, int32 number, const Options *options,
                           double *scratch)
{
    RkMetric metric = options->core.metric;

    if (!rk_metric(metric)->prepare)
        return;

    /* A threshold model's centers are plain means, which keep their scale. */
    if (options->kind == RK_THRESHOLD_MODEL)
        center = memcpy(scratch, center, sizeof(double) * dims);
    if (!rk_center_normalize(metric, center, dims))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("center %d has no direction under metric \"%s\"", number,
                       options_metric_name(options)),
                errdetail("Its elements are all %s.",
                          rk_metric(metric)->is_centered ? "equal" : "zero"),
                errhint("Leave it out, or use metric => 'euclidean'."));
}

static Options options_for_centers(FunctionCallInfo fcinfo)
{
    Jsonb *given = PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1);
    Options options = PG_ARGISNULL(2) ? options_for_kmeans(given)
                                      : options_for_threshold(given, PG_GETARG_FLOAT8(2));

    if (options.core.standardize)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("option \"standardize\" does not apply to ringkm_from_centers"),
                errdetail("The standard deviations come from the rows of a fit."),
                errhint("Scale the rows and the centers yourself, or fit with ringkm_cluster."));
    return options;
}

static Datum model_of_centers(PG_FUNCTION_ARGS)
{
    Options options = options_for_centers(fcinfo);

    if (PG_ARGISNULL(0))
        PG_RETURN_NULL();

    ArrayType *centers = PG_GETARG_ARRAYTYPE_P_COPY(0);

    check_center_array(centers);

    int32 count = ARR_DIMS(centers)[0];
    int32 dims = ARR_DIMS(centers)[1];
    double *values = (double *)ARR_DATA_PTR(centers);
    double *scratch = palloc(sizeof(double) * dims);

    options_check_dims(&options, dims);

    double largest = check_elements(values, count, dims);

    /* Too many centers are for model_pack to refuse, with a better message than palloc's. */
    RkCluster *clusters = palloc_extended(sizeof(RkCluster) * count, MCXT_ALLOC_HUGE);

    for (int32 i = 0; i < count; i++) {
        double *center = values + (size_t)i * dims;

        CHECK_FOR_INTERRUPTS();
        clusters[i] = (RkCluster){.number = i + 1, .stored = dims, .first_value = i * dims};
        if (options.core.unit_length)
            check_lengths(center, dims, i + 1, &options.core);
        if (options.core.transform != RK_NO_TRANSFORM)
            check_transformed(center, dims, i + 1, largest, &options.core);
        prepare_center(center, dims, i + 1, &options, scratch);
    }

    RkModel model = {.dims = dims, .cluster_count = count, .clusters = clusters, .values = values};

    PG_RETURN_POINTER(model_pack(&model, &options));
}

PG_FUNCTION_INFO_V1(ringkm_from_centers);
Datum ringkm_from_centers(PG_FUNCTION_ARGS)
{
    return call_memoized(fcinfo, model_of_centers);
}
