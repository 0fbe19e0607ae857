/*
 * options_table.c: every option's name, range, default and scope, and its slot in a stored model.
 */
#include "postgres.h"

#include <float.h>

#include "core/base/vector.h"
#include "pg/options/options_table.h"

#define FIELD(member) offsetof(Options, member), sizeof(((Options *)NULL)->member)
#define CHOICE(...) TYPE_CHOICE, .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define INTEGER(from, to) TYPE_INTEGER, .least = (from), .most = (to)
#define REAL(to) TYPE_REAL, .limit = (to)

/* clang-format off */
const OptionSpec option_table[OPTION_COUNT] = {
    [OPTION_METRIC] = {"metric", FIELD(core.metric),
        ROLE_SPACE, FOR_ALL, CHOICE("euclidean", "cosine", "pearson")},
    [OPTION_TRANSFORM] = {"transform", FIELD(core.transform),
        ROLE_SPACE, FOR_ALL, CHOICE("none", "sqrt", "log1p")},
    [OPTION_UNIT_LENGTH] = {"unit_length", FIELD(core.unit_length),
        ROLE_SPACE, FOR_ALL, .type = TYPE_BOOLEAN},
    [OPTION_SPLIT_AT] = {"split_at", FIELD(core.split_at),
        ROLE_SPACE, FOR_ALL, INTEGER(1, RK_MAX_DIMS - 1)},
    [OPTION_STANDARDIZE] = {"standardize", FIELD(core.standardize),
        ROLE_SPACE, FOR_ALL, .type = TYPE_BOOLEAN},
    [OPTION_INVALID] = {"invalid", FIELD(core.invalid),
        ROLE_ROWS, FOR_ALL, CHOICE("error", "skip")},
    [OPTION_DIM_NAMES] = {"dim_names", FIELD(dim_names),
        ROLE_ROWS, FOR_ALL, .type = TYPE_NAMES},
    [OPTION_SEED] = {"seed", FIELD(core.seed),
        ROLE_SEARCH, FOR_ALL, INTEGER(PG_INT64_MIN, PG_INT64_MAX)},
    [OPTION_INIT] = {"init", FIELD(core.init),
        ROLE_SEARCH, FOR_KMEANS, CHOICE("auto", "kmeans++", "random")},
    [OPTION_RESTARTS] = {"restarts", FIELD(core.restarts),
        ROLE_SEARCH, FOR_KMEANS, INTEGER(1, PG_INT32_MAX)},
    [OPTION_MAX_K] = {"max_k", FIELD(core.max_k),
        ROLE_SEARCH, FOR_KMEANS, INTEGER(1, PG_INT32_MAX)},
    [OPTION_MAX_ITER] = {"max_iter", FIELD(core.max_iter),
        ROLE_STOPPING, FOR_KMEANS | FOR_ROUNDS, INTEGER(0, PG_INT32_MAX)},
    [OPTION_TOLERANCE] = {"tolerance", FIELD(core.tolerance),
        ROLE_STOPPING, FOR_KMEANS, REAL(1)},
    [OPTION_METHOD] = {"method", FIELD(how.method),
        ROLE_SEARCH, FOR_THRESHOLD, CHOICE("sequential", "rounds")},
    [OPTION_ROW_ORDER] = {"row_order", FIELD(how.row_order),
        ROLE_SEARCH, FOR_THRESHOLD, CHOICE("shuffled", "input")},
    [OPTION_ABSORB_BELOW] = {"absorb_below", FIELD(how.absorb_below),
        ROLE_SEARCH, FOR_THRESHOLD, INTEGER(1, PG_INT32_MAX)},
    [OPTION_ROUND_SIZE] = {"round_size", FIELD(how.round_size),
        ROLE_SEARCH, FOR_ROUNDS, INTEGER(1, PG_INT32_MAX)},
    [OPTION_SUB_THRESHOLD] = {"sub_threshold", FIELD(how.sub_threshold),
        ROLE_SEARCH, FOR_ROUNDS, REAL(DBL_MAX)},
};
/* clang-format on */

static_assert(OPTION_COUNT <= sizeof(OptionSlots) / sizeof(uint64), "too few option slots");
static_assert(sizeof(RkMetric) == sizeof(int32), "choices are accessed as int32");

/*
 * Any option not named here defaults to its first choice, false, 0 or none. The stored forms give
 * a model's kind by its threshold, and this alone reads it so.
 */
Options options_defaults(double threshold)
{
    bool is_kmeans = threshold == 0;

    return (Options){.kind = is_kmeans ? RK_KMEANS_MODEL : RK_THRESHOLD_MODEL,
                     .core = {.metric = is_kmeans ? RK_EUCLIDEAN : RK_PEARSON,
                              .restarts = 1,
                              .max_iter = is_kmeans ? 300 : 5,
                              .tolerance = 1e-5},
                     .how = {.threshold = threshold,
                             .absorb_below = 2,
                             .round_size = 96,
                             .sub_threshold = threshold / 2}};
}

OptionSet options_in_scope(const Options *options)
{
    int scope = options->how.method == RK_ROUNDS ? FOR_ROUNDS : FOR_SEQUENTIAL;
    OptionSet set = 0;

    if (options->kind == RK_KMEANS_MODEL)
        scope = FOR_KMEANS;
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (option_table[id].scope & scope)
            set |= OPTION_BIT(id);
    }
    return set;
}

const char *options_list_names(OptionSet set)
{
    StringInfoData list;

    initStringInfo(&list);
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (!(set & OPTION_BIT(id)))
            continue;
        if (list.len > 0)
            appendStringInfoString(&list, set >> id == 1 ? " and " : ", ");
        appendStringInfoString(&list, option_table[id].name);
    }
    return list.data;
}

const char *options_metric_name(const Options *options)
{
    return option_table[OPTION_METRIC].choices[options->core.metric];
}

const char *options_method_name(const Options *options)
{
    return options->kind == RK_THRESHOLD_MODEL
               ? option_table[OPTION_METHOD].choices[options->how.method]
               : "kmeans";
}

static OptionSet options_with_slots(const Options *options)
{
    return options_in_scope(options) & ~OPTION_BIT(OPTION_DIM_NAMES);
}

OptionSlots options_to_slots(const Options *options)
{
    OptionSet set = options_with_slots(options);
    OptionSlots result = {};

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (set & OPTION_BIT(id))
            memcpy(&result.slots[id], option_field(options, id), option_table[id].size);
    }
    return result;
}

Options options_from_slots(const OptionSlots *slots, double threshold)
{
    Options options = options_defaults(threshold);

    /* The method decides which of the other slots count. */
    memcpy(&options.how.method, &slots->slots[OPTION_METHOD], sizeof(options.how.method));

    OptionSet set = options_with_slots(&options);

    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (set & OPTION_BIT(id))
            memcpy(option_field(&options, id), &slots->slots[id], option_table[id].size);
    }
    return options;
}
