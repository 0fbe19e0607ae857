/*
 * campaign.c: surveys the rows, fits a weighted sample of them, and polishes that on all.
 */
#include "core/shard/campaign.h"

#include "core/observe/observer.h"
#include "core/store/store.h"

/* As in kmeans/start.c, a few scouts show which rows are far from the crowd. */
#define SCOUTS 16

/* Where rows have little structure, a smaller sample costs several more passes over them all. */
#define SAMPLE_PER_CLUSTER 2048
#define LEAST_SAMPLE 32768
#define MOST_SAMPLE 262144

/* Small fits differ most from one optimum to the next, and cost little beside a pass. */
#define SMALL_FIT_RESTARTS 3
#define SMALL_FIT_WORK 0x1p32

/* A row takes the room and time of so many values besides its own. */
#define ROW_OVERHEAD 32

typedef void Stage(RkCampaign *campaign, RkPartial *result);

struct RkCampaign {
    RkArena *arena;
    RkOptions options;
    int64_t k;
    double tolerance;
    RkErrand errand;
    Stage *stage; /* takes the errand's result; NULL once the fit is over */

    int64_t rows;
    RkStore *surveyed; /* the survey's sample */
    double distinct;   /* rows, by its estimate */
    double *columns, *deviations;

    RkModel *model;
    RkArena *model_arena;
    const RkTrial *trials;
    int trial_count, iterations;
    bool converged;
    bool settled; /* the sample had all rows, so its fit is the last */
};

static RkObserver *observer_of(const RkCampaign *campaign)
{
    return rk_arena_host(campaign->arena)->observer;
}

static void send(RkCampaign *campaign, RkErrandKind kind, const RkModel *model, Stage *stage)
{
    const RkPhase phase = kind == RK_STEP   ? RK_PHASE_ITERATING
                          : campaign->model ? RK_PHASE_COUNTING
                          : model           ? RK_PHASE_SEEDING
                                            : RK_PHASE_PREPARING;

    rk_enter_phase(observer_of(campaign), phase, NULL);
    campaign->errand.kind = kind;
    campaign->errand.model = model;
    campaign->stage = stage;
}

/* Models */

typedef struct Adoption {
    int kept;  /* of the model's clusters; empty ones come last */
    int count; /* any further centers repeat the first, so they stay empty and take far rows */
    bool keep_order; /* or else the largest comes first */
} Adoption;

/* Makes a copy of the model the current one. Returns whether its clusters changed order. */
static bool adopt(RkCampaign *campaign, const RkModel *model, Adoption how)
{
    RkArena *arena = rk_arena_child(campaign->arena);
    RkModel *copy = RK_NEW(arena, RkModel, 1);
    RkCluster *clusters = RK_NEW_ZERO(arena, RkCluster, how.count);
    double *values = RK_NEW(arena, double, (size_t)how.count * model->dims);
    RkTop order = rk_top_create(arena, model->cluster_count);
    bool reordered = false;

    for (int c = 0; c < model->cluster_count; c++) {
        const double weight = model->clusters[c].weight;

        rk_top_offer(&order, (RkRanked){how.keep_order ? weight > 0 : weight, ~(uint64_t)c, 0, c});
    }
    rk_top_sort(&order, rk_arena_host(arena));
    for (int c = 0; c < how.count; c++) {
        const int from = order.items[c < how.kept ? c : 0].row;

        if (c < how.kept) {
            clusters[c] = model->clusters[from];
            reordered |= from != c;
        }
        clusters[c].number = c + 1;
        clusters[c].stored = (uint32_t)model->dims;
        clusters[c].first_value = (uint32_t)c * (uint32_t)model->dims;
        rk_model_center(model, from, values + clusters[c].first_value);
        rk_poll(rk_arena_host(arena));
    }
    *copy = (RkModel){.options = campaign->options,
                      .dims = model->dims,
                      .cluster_count = how.count,
                      .trial_count = campaign->trial_count,
                      .iterations = campaign->iterations,
                      .converged = campaign->converged,
                      .rows = model->rows,
                      .cost = model->cost,
                      .clusters = clusters,
                      .values = values,
                      .deviations = campaign->deviations,
                      .trials = campaign->trials};
    rk_offer_model(observer_of(campaign), copy);
    RK_REPORT(observer_of(campaign), iteration, copy->iterations);
    RK_REPORT(observer_of(campaign), cost, copy->cost);
    if (campaign->model_arena)
        rk_arena_destroy(campaign->model_arena);
    campaign->model_arena = arena;
    campaign->model = copy;
    return reordered;
}

static int clusters_with_rows(const RkModel *model)
{
    int count = 0;

    for (int c = 0; c < model->cluster_count; c++)
        count += model->clusters[c].size > 0;
    return count;
}

static bool adopt_counted(RkCampaign *campaign, const RkModel *counted, bool keep_order)
{
    const int count = clusters_with_rows(counted);

    return adopt(campaign, counted, (Adoption){count, count, keep_order});
}

/* Polishing */

static void after_last_count(RkCampaign *campaign, RkPartial *result)
{
    adopt_counted(campaign, rk_partial_counts(result->arena, result), true);
    campaign->stage = NULL;
}

/* A tie goes to the lower number, so the rows are counted again if the numbers change. */
static void conclude(RkCampaign *campaign, const RkModel *counted)
{
    if (adopt_counted(campaign, counted, false))
        send(campaign, RK_COUNT, campaign->model, after_last_count);
    else
        campaign->stage = NULL;
}

static void after_count(RkCampaign *campaign, RkPartial *result)
{
    conclude(campaign, rk_partial_counts(result->arena, result));
}

static Stage after_step;

static void send_step(RkCampaign *campaign)
{
    if (campaign->settled || campaign->iterations >= campaign->options.max_iter ||
        rk_is_finishing(observer_of(campaign)))
        send(campaign, RK_COUNT, campaign->model, after_count);
    else
        send(campaign, RK_STEP, campaign->model, after_step);
}

/* A step also counts the rows. So the last one leaves the centers, and saves a pass. */
static void after_step(RkCampaign *campaign, RkPartial *result)
{
    const RkModel *counted = rk_partial_counts(result->arena, result);
    RkModel *moved = rk_partial_counts(result->arena, result);
    const RkMovement movement = rk_partial_move(result->arena, result, moved);

    campaign->converged = !movement.moved || (campaign->iterations > 0 && !movement.repaired &&
                                              movement.fall < campaign->tolerance * counted->cost);
    if (campaign->converged || rk_is_finishing(observer_of(campaign))) {
        conclude(campaign, counted);
        return;
    }
    campaign->iterations++;
    /* Left where it is, an empty center could win rows that differ from theirs only by rounding. */
    adopt(campaign, moved,
          (Adoption){.kept = clusters_with_rows(moved) + movement.repaired,
                     .count = moved->cluster_count});
    send_step(campaign);
}

/* Sampling */

/* Each row stands for its copies, and for more if it needed luck to beat the cutoff. */
static RkStore *store_sample(RkCampaign *campaign, RkPartial *result, double *cutoff)
{
    RkPicks *picks = &result->picks;
    const RkSpace *space = &result->space;
    RkArena *arena = rk_arena_child(campaign->arena);
    RkStore *sample = rk_store_create(arena, &campaign->options, space->dims, true);
    double *row = RK_NEW(arena, double, 2 * space->stride);

    rk_picks_settle(picks);
    if (picks->count == picks->capacity)
        *cutoff = picks->items[picks->count - 1].score;
    for (int i = 0; i < picks->count && i < picks->capacity - 1; i++) {
        const RkPicked *pick = &picks->items[i];
        /* Few significant bits make a weight's products with rows cheaper to add up. */
        const float share = (float)fmin(fmax(*cutoff / pick->value, 1), 0x1p60);

        rk_store_add(sample, rk_record_vector(space, pick->record, row),
                     (double)pick->copies * share);
        rk_poll(sample->host);
    }
    if (sample->rows == 0)
        rk_fail(sample->host, RK_FAIL_RANGE, "Run the fit while nothing deletes from the table.",
                "the shards sent an empty sample");
    return sample;
}

/* In the space of all rows, whose deviations are not quite the sample's. */
static RkModel *fit_sample(RkCampaign *campaign, RkStore *sample, int64_t k, RkOptions options,
                           RkObserver *observer)
{
    RkObserver *outer = observer_of(campaign);

    options.standardize = false;
    if (campaign->deviations) {
        rk_space_scale(&sample->space, sample->arena, campaign->deviations, false);
        sample->tiny = false;
    }
    sample->host->observer = observer;

    RkModel *model = rk_cluster(sample->arena, sample, k, &options, NULL);

    sample->host->observer = outer;
    return model;
}

static void leave_waiting(RkObserver *observer)
{
    (void)observer;
}

/* That fit's own models lack the deviations, so a peek at them must wait for the campaign's. */
static RkObserver *observer_of_sample(const RkCampaign *campaign)
{
    RkObserver *observer = observer_of(campaign);

    if (!observer || !campaign->deviations)
        return observer;

    RkObserver *deaf = RK_NEW(campaign->arena, RkObserver, 1);

    *deaf = (RkObserver){.gauges = observer->gauges, .answer = leave_waiting};
    return deaf;
}

static RkOptions options_of_sample(const RkCampaign *campaign, const RkStore *sample)
{
    const double work =
        (double)sample->rows * (double)campaign->k * (sample->space.dims + ROW_OVERHEAD);
    RkOptions options = campaign->options;

    if (options.init == RK_INIT_AUTO && options.max_k == 0 && sample->rows < campaign->rows &&
        work < SMALL_FIT_WORK && options.restarts < SMALL_FIT_RESTARTS)
        options.restarts = SMALL_FIT_RESTARTS;
    return options;
}

static void start_polishing(RkCampaign *campaign, RkStore *sample, bool has_all_rows)
{
    const RkModel *model =
        fit_sample(campaign, sample, campaign->k, options_of_sample(campaign, sample),
                   observer_of_sample(campaign));
    const int found = model->cluster_count;
    const int wanted = (int)(campaign->k < campaign->rows ? campaign->k : campaign->rows);
    RkTrial *trials = RK_NEW(campaign->arena, RkTrial, model->trial_count + 1);

    for (int i = 0; i < model->trial_count; i++)
        trials[i] = model->trials[i];
    campaign->trials = trials;
    campaign->trial_count = model->trial_count;
    if (has_all_rows) {
        campaign->iterations = model->iterations;
        campaign->converged = model->converged;
        campaign->settled = true;
    }
    adopt(campaign, model,
          (Adoption){.kept = found, .count = has_all_rows || found > wanted ? found : wanted});
    rk_arena_destroy(sample->arena);
    send_step(campaign);
}

static void after_draw(RkCampaign *campaign, RkPartial *result)
{
    double cutoff = campaign->errand.draw.least_score;
    RkStore *sample = store_sample(campaign, result, &cutoff);

    start_polishing(campaign, sample, cutoff == 0);
}

/* The rows' weights add up to twice their number, so about 7/8 of a full sample will pass. */
static void after_scouting(RkCampaign *campaign, RkPartial *result)
{
    RkDraw *draw = &campaign->errand.draw;
    const double rows = (double)result->rows;

    draw->mean_cost = rk_partial_counts(result->arena, result)->cost / rows;
    draw->least_score = (draw->mean_cost > 0 ? 2 : 1) * rows / (0.875 * (double)draw->rows);
    send(campaign, RK_DRAW, campaign->errand.model, after_draw);
}

static void start_sampling(RkCampaign *campaign)
{
    RkOptions scouting = campaign->options;

    if (campaign->distinct == 0) {
        start_polishing(campaign, campaign->surveyed, true);
        return;
    }
    scouting.init = RK_INIT_KMEANS_PLUS_PLUS;
    scouting.restarts = 1;
    scouting.max_k = scouting.max_iter = 0;

    RkModel *scouts = fit_sample(campaign, campaign->surveyed,
                                 campaign->k < SCOUTS ? campaign->k : SCOUTS, scouting, NULL);

    scouts->options = campaign->options;
    scouts->deviations = campaign->deviations;
    if (campaign->distinct < (double)campaign->errand.draw.rows * 0.875)
        send(campaign, RK_DRAW, scouts, after_draw);
    else
        send(campaign, RK_COUNT, scouts, after_scouting);
}

/* Standardizing, with the arithmetic of pass/standardize.c */

static void mean_of_all(const RkPartial *result, double *mean)
{
    result->space.kernels->divide(result->groups->sums, (RkWide){(double)result->rows, 0}, mean);
}

static void after_spread(RkCampaign *campaign, RkPartial *result)
{
    const int stride = result->space.stride;
    const double *units = campaign->columns + stride;
    double *deviations = campaign->deviations = RK_NEW(campaign->arena, double, stride);

    mean_of_all(result, deviations);
    for (int j = 0; j < stride; j++) {
        const double deviation = deviations[j] > 0 ? sqrt(deviations[j]) * units[j] : 0;

        deviations[j] = deviation > 0 ? deviation : 1;
    }
    start_sampling(campaign);
}

static void start_spread(RkCampaign *campaign, const RkPartial *survey)
{
    const int stride = survey->space.stride;
    double *means = RK_NEW(campaign->arena, double, 2 * stride), *units = means + stride;

    mean_of_all(survey, means);
    for (int j = 0; j < stride; j++) {
        const double range = survey->extremes[stride + j] - survey->extremes[j];
        const double rounding = survey->space.unit_length ? 0x1p-46 * fabs(means[j]) : 0;

        units[j] = range > rounding ? ldexp(1, ilogb(range)) : INFINITY;
    }
    campaign->errand.columns = campaign->columns = means;
    send(campaign, RK_SPREAD, NULL, after_spread);
}

/* Surveying */

static int64_t sample_size(const RkCampaign *campaign, int dims)
{
    const double k =
        fmin(fmax((double)campaign->k, campaign->options.max_k), (double)campaign->rows);

    if (k * dims > RK_MAX_CENTER_VALUES)
        rk_fail(rk_arena_host(campaign->arena), RK_FAIL_LIMIT, "Ask for fewer clusters.",
                "%.0f centers of %d dimensions are more than the %d values that a model can hold",
                k, dims, RK_MAX_CENTER_VALUES);

    const double affordable =
        fmin(MOST_SAMPLE, (double)RK_MAX_CENTER_VALUES / (dims + ROW_OVERHEAD));

    return (int64_t)fmax(fmin(fmax(LEAST_SAMPLE, SAMPLE_PER_CLUSTER * k), affordable), 2 * k);
}

static double usual_copies(const RkPicks *picks, const RkCopies *sketch)
{
    double copies = 1, rows = 1;

    for (const RkPicked *pick = picks->items; pick < picks->items + picks->count; pick++) {
        if (!sketch || rk_copies_estimate(sketch, pick->hash) == 0) {
            copies += (double)pick->copies;
            rows++;
        }
    }
    return copies / rows;
}

static void after_survey(RkCampaign *campaign, RkPartial *survey)
{
    RkErrand *errand = &campaign->errand;
    double cutoff = 0;

    campaign->rows = survey->rows;
    errand->dims = survey->space.dims;
    errand->draw.rows = sample_size(campaign, errand->dims);
    campaign->surveyed = store_sample(campaign, survey, &cutoff);
    campaign->distinct = cutoff * (double)campaign->surveyed->rows;
    if (rk_copies_sharpen(survey->sketch))
        errand->sketch =
            memcpy(RK_NEW(campaign->arena, RkCopies, 1), survey->sketch, sizeof(RkCopies));
    errand->draw.usual_copies = usual_copies(&survey->picks, errand->sketch);
    if (campaign->options.standardize)
        start_spread(campaign, survey);
    else
        start_sampling(campaign);
}

RkCampaign *rk_campaign_create(RkArena *arena, const RkOptions *options, int64_t k,
                               double pass_tolerance)
{
    RkCampaign *campaign = RK_NEW(arena, RkCampaign, 1);

    *campaign = (RkCampaign){.arena = arena,
                             .options = *options,
                             .k = k,
                             .tolerance = pass_tolerance,
                             .errand.options = &campaign->options};
    send(campaign, RK_SURVEY, NULL, after_survey);
    return campaign;
}

const RkErrand *rk_campaign_errand(const RkCampaign *campaign)
{
    return campaign->stage ? &campaign->errand : NULL;
}

void rk_campaign_advance(RkCampaign *campaign, RkPartial *result)
{
    campaign->stage(campaign, result);
}

RkModel *rk_campaign_model(const RkCampaign *campaign)
{
    return campaign->model;
}
