/*
 * options_table.h: the list of options, and their forms as JSON and in a stored model.
 */
#ifndef RINGKM_PG_OPTIONS_TABLE_H
#define RINGKM_PG_OPTIONS_TABLE_H

#include "pg/json/json.h"
#include "pg/options/options.h"

#pragma GCC visibility push(hidden)

/* In the order of ringkm_options's arguments and of a stored model's slots: only append. */
typedef enum OptionId {
    OPTION_METRIC,
    OPTION_TRANSFORM,
    OPTION_UNIT_LENGTH,
    OPTION_SPLIT_AT,
    OPTION_STANDARDIZE,
    OPTION_INVALID,
    OPTION_DIM_NAMES,
    OPTION_SEED,
    OPTION_INIT,
    OPTION_RESTARTS,
    OPTION_MAX_K,
    OPTION_MAX_ITER,
    OPTION_TOLERANCE,
    OPTION_METHOD,
    OPTION_ROW_ORDER,
    OPTION_ABSORB_BELOW,
    OPTION_ROUND_SIZE,
    OPTION_SUB_THRESHOLD,
    OPTION_COUNT
} OptionId;

typedef uint32 OptionSet;
#define OPTION_BIT(id) ((OptionSet)1 << (id))

typedef enum OptionType {
    TYPE_CHOICE,
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_REAL,
    TYPE_NAMES
} OptionType;

/* What an option governs, which decides whether a call that starts from a model may change it. */
typedef enum OptionRole { ROLE_SPACE, ROLE_ROWS, ROLE_SEARCH, ROLE_STOPPING } OptionRole;

typedef enum OptionScope {
    FOR_KMEANS = 1,
    FOR_SEQUENTIAL = 2,
    FOR_ROUNDS = 4,
    FOR_THRESHOLD = FOR_SEQUENTIAL | FOR_ROUNDS,
    FOR_ALL = FOR_KMEANS | FOR_THRESHOLD
} OptionScope;

typedef struct OptionSpec {
    const char *name;
    size_t offset; /* in Options */
    size_t size;
    OptionRole role;
    int scope;
    OptionType type;
    int64 least, most;          /* of an integer; where least is 1, a 0 means none */
    double limit;               /* of a real, which is never negative */
    const char *const *choices; /* by value, ending in NULL */
} OptionSpec;

extern const OptionSpec option_table[OPTION_COUNT];

static inline void *option_field(const Options *options, OptionId id)
{
    return (char *)options + option_table[id].offset;
}

Options options_defaults(double threshold);

/* The options that mean something under this method. */
OptionSet options_in_scope(const Options *options);

/* "a, b and c" */
const char *options_list_names(OptionSet set);

/* Each within its own range, but not yet checked against one another or a call. */
typedef struct GivenOptions {
    OptionSet set;
    Options values;
} GivenOptions;

GivenOptions options_read(JsonReader *reader);
GivenOptions options_from_jsonb(Jsonb *given);

/* threshold is 0 for k-means. */
Options options_resolve(const GivenOptions *given, double threshold, Node *escontext);

/* What options_check_dims asks of the options of a stored model too. */
void options_check_lengths(const Options *options, int dims, Node *escontext);

/* Each raises an error if a fit under these options would take unlike rows for alike. */
void options_check_resolution(const Options *options, int dims);
void options_check_threshold(const Options *options);

/* Leaves out any of the set that stands at none. */
void options_write(JsonWriter *writer, const char *key, const Options *options, OptionSet set);
JsonWriter options_json(const Options *options, OptionSet set);
Jsonb *options_jsonb(const Options *options, OptionSet set);

/* Everything but the threshold and dim_names. Spare slots, and those out of scope, are zero. */
typedef struct OptionSlots {
    uint64 slots[24];
} OptionSlots;

OptionSlots options_to_slots(const Options *options);
Options options_from_slots(const OptionSlots *slots, double threshold);

#pragma GCC visibility pop

#endif
