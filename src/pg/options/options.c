/*
 * options.c: decides which options a call takes, fills in the rest, and checks them together.
 */
#include "postgres.h"

#include <math.h>

#include "port/pg_bitutils.h"
#include "utils/float.h"

#include "pg/options/options_table.h"

static OptionSet options_with_role(OptionRole role)
{
    OptionSet set = 0;

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (option_table[id].role == role)
            set |= OPTION_BIT(id);
    }
    return set;
}

static void copy_options(Options *to, const Options *from, OptionSet set)
{
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (set & OPTION_BIT(id))
            memcpy(option_field(to, id), option_field(from, id), option_table[id].size);
    }
}

/* Those that are given with another value than the model has, or that it lacks. */
static OptionSet changed_options(const GivenOptions *given, const Options *model)
{
    OptionSet changed = given->set;
    OptionSet kept = options_in_scope(model);

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (kept & OPTION_BIT(id) && memcmp(option_field(&given->values, id),
                                            option_field(model, id), option_table[id].size) == 0)
            changed &= ~OPTION_BIT(id);
    }
    return changed;
}

static OptionId first_option(OptionSet set)
{
    return pg_rightmost_one_pos32(set);
}

static void check_allowed(OptionSet given, OptionSet allowed, const char *task, Node *escontext)
{
    if (given & ~allowed)
        save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                   errmsg("option \"%s\" does not apply to %s",
                          option_table[first_option(given & ~allowed)].name, task),
                   errdetail("The options that apply are %s.", options_list_names(allowed)));
}

static void check_space_is_kept(OptionSet changed, const Options *model)
{
    OptionSet space = options_with_role(ROLE_SPACE);

    if (changed & space)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("option \"%s\" cannot change once a model exists",
                       option_table[first_option(changed & space)].name),
                errdetail("The model's space is %s.", options_json(model, space).text.data),
                errhint("Leave the option out, or fit a new model."));
}

static void check_combination(const Options *options, Node *escontext)
{
    if (options->core.split_at > 0 && !options->core.unit_length)
        save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                   errmsg("option \"split_at\" applies only with unit_length"),
                   errhint("Add unit_length => true."));
    if (options->core.standardize && options->core.metric != RK_EUCLIDEAN)
        save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                   errmsg("option \"standardize\" does not apply to metric \"%s\"",
                          options_metric_name(options)),
                   errdetail("It applies only to metric \"euclidean\"."));
    if (options->how.sub_threshold > options->how.threshold)
        save_error(
            escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid value for option \"sub_threshold\": %.15g", options->how.sub_threshold),
            errdetail("It must be from 0 to the threshold, %.15g.", options->how.threshold));
}

static const char *describe_method(const Options *options)
{
    if (options->kind == RK_KMEANS_MODEL)
        return "k-means";
    return options->how.method == RK_ROUNDS ? "threshold clustering by method \"rounds\""
                                            : "threshold clustering by method \"sequential\"";
}

static Options overlay(Options options, const GivenOptions *given, Node *escontext)
{
    copy_options(&options, &given->values, given->set);
    check_allowed(given->set, options_in_scope(&options), describe_method(&options), escontext);
    check_combination(&options, escontext);
    return options;
}

Options options_resolve(const GivenOptions *given, double threshold, Node *escontext)
{
    return overlay(options_defaults(threshold), given, escontext);
}

static Options overlay_for_fit(Options base, const GivenOptions *given)
{
    Options options = overlay(base, given, NULL);

    options.makes_centers = true;
    options_check_threshold(&options);
    return options;
}

Options options_for_kmeans(Jsonb *json)
{
    GivenOptions given = options_from_jsonb(json);

    return overlay_for_fit(options_defaults(0), &given);
}

Options options_for_threshold(Jsonb *json, double threshold)
{
    GivenOptions given = options_from_jsonb(json);

    if (!(threshold > 0 && isfinite(threshold)))
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("threshold must be positive and finite, not %s", float8out_internal(threshold)),
            errhint(
                "It is a distance: under metric \"pearson\", 0.3 means a correlation above 0.7."));
    return overlay_for_fit(options_defaults(threshold), &given);
}

/* Restating what the model has is harmless, so the options from ringkm_info can be passed back. */
Options options_for_refine(Jsonb *json, const Options *model)
{
    GivenOptions given = options_from_jsonb(json);
    OptionSet allowed = options_with_role(ROLE_ROWS);
    Options options = *model;
    const char *task = "recounting a threshold model";

    if (model->kind == RK_KMEANS_MODEL) {
        /* One recount with max_iter => 0 must not freeze the model for every later refit. */
        OptionSet stopping = options_with_role(ROLE_STOPPING);
        Options defaults = options_defaults(0);

        copy_options(&options, &defaults, stopping);
        allowed |= stopping;
        task = "refining a model";
    } else if (given.values.core.max_iter == 0) {
        /* That only asks for the recount. */
        given.set &= ~OPTION_BIT(OPTION_MAX_ITER);
    }

    OptionSet changed = changed_options(&given, model);

    check_space_is_kept(changed, model);
    check_allowed(changed, allowed, task, NULL);
    return model->kind == RK_KMEANS_MODEL ? overlay_for_fit(options, &given)
                                          : overlay(options, &given, NULL);
}

Options options_for_extend(Jsonb *json, const Options *model)
{
    GivenOptions given = options_from_jsonb(json);

    if (model->kind == RK_KMEANS_MODEL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("a k-means model cannot be extended"),
                errdetail("It has no threshold to say when a row founds a cluster."),
                errhint("Move its centers with ringkm_refine, or fit with ringkm_incremental."));
    check_space_is_kept(changed_options(&given, model), model);
    return overlay_for_fit(*model, &given);
}

void options_check_lengths(const Options *options, int dims, Node *escontext)
{
    if (options->core.split_at >= dims)
        save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                   errmsg("invalid value for option \"split_at\": %d", options->core.split_at),
                   errdetail("It must be less than the length of the vectors, %d.", dims));
    if (options->dim_names.count > 0 && options->dim_names.count != dims)
        save_error(escontext, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                   errmsg("option \"dim_names\" has length %d, but the vectors have length %d",
                          options->dim_names.count, dims));
}

void options_check_dims(const Options *options, int dims)
{
    options_check_lengths(options, dims, NULL);
    if (options->makes_centers)
        options_check_resolution(options, dims);
}

void options_check_k(const Options *options, int64 k)
{
    if (k < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("k must be at least 1, not %lld", (long long)k));
    if (options->core.max_k > 0 && options->core.max_k < k)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for option \"max_k\": %d", options->core.max_k),
                errdetail("It must be at least k, %lld.", (long long)k));
}
