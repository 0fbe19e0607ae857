/*
 * shape_functions.c: ringkm_layout, ringkm_tree and ringkm_cut.
 *
 * A NULL model gives no rows. Any other NULL means that argument's default.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "pg/arguments.h"
#include "pg/picture/shape.h"

#define MOST_COLUMNS 5

static void put_row(FunctionCallInfo fcinfo, Datum *values)
{
    const ReturnSetInfo *result = (const ReturnSetInfo *)fcinfo->resultinfo;
    bool nulls[MOST_COLUMNS] = {false};

    CHECK_FOR_INTERRUPTS();
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static Model read_model(FunctionCallInfo fcinfo, int argument)
{
    return model_open(model_copy(PG_GETARG_DATUM(argument)));
}

static RkLinkage read_linkage(FunctionCallInfo fcinfo, int argument)
{
    static const char *const names[] = {
        [RK_LINK_CENTROID] = "centroid", [RK_LINK_AVERAGE] = "average", [RK_LINK_WARD] = "ward"};

    if (PG_ARGISNULL(argument))
        return RK_LINK_CENTROID;

    const char *name = text_to_cstring(PG_GETARG_TEXT_PP(argument));

    for (int i = 0; i < (int)lengthof(names); i++)
        if (pg_strcasecmp(name, names[i]) == 0)
            return (RkLinkage)i;
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown linkage \"%s\"", name),
            errhint("The linkages are \"centroid\", \"average\" and \"ward\"."));
}

/* Someone who gave no min_size would not know why there are no rows. */
static RkSelection select_or_explain(const Model *model, FunctionCallInfo fcinfo, int argument)
{
    RkSelection selection = shape_select(model, fcinfo, argument);

    if (selection.count == 0 && PG_ARGISNULL(argument))
        ereport(NOTICE, errmsg("no cluster has more than %d rows", RK_SIGNIFICANT_SIZE - 1),
                errhint("Pass min_size => 1 to include the small clusters."));
    return selection;
}

PG_FUNCTION_INFO_V1(ringkm_layout);
Datum ringkm_layout(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);
    if (PG_ARGISNULL(0))
        return (Datum)0;

    Model model = read_model(fcinfo, 0);
    Model anchor = PG_ARGISNULL(2) ? (Model){} : read_model(fcinfo, 2);
    RkSelection selection = select_or_explain(&model, fcinfo, 1);
    const RkPoint *points = shape_layout(&selection, PG_ARGISNULL(2) ? NULL : &anchor);

    for (int item = 0; item < selection.count; item++) {
        const RkCluster *cluster = rk_selected(&selection, item);

        put_row(fcinfo, (Datum[]){Int32GetDatum(cluster->number), Int64GetDatum(cluster->size),
                                  Float8GetDatum(points[item].x), Float8GetDatum(points[item].y)});
    }
    return (Datum)0;
}

/* A leaf is its cluster's number, and a merged node minus its step. */
static Datum node_name(const RkSelection *selection, int node)
{
    return Int32GetDatum(node < selection->count ? rk_selected(selection, node)->number
                                                 : selection->count - 1 - node);
}

PG_FUNCTION_INFO_V1(ringkm_tree);
Datum ringkm_tree(PG_FUNCTION_ARGS)
{
    RkLinkage linkage = read_linkage(fcinfo, 2);

    InitMaterializedSRF(fcinfo, 0);
    if (PG_ARGISNULL(0))
        return (Datum)0;

    Model model = read_model(fcinfo, 0);
    RkSelection selection = select_or_explain(&model, fcinfo, 1);
    const RkMerge *merges = shape_tree(&selection, linkage);

    for (int i = 0; i < selection.count - 1; i++)
        put_row(fcinfo, (Datum[]){Int32GetDatum(i + 1), node_name(&selection, merges[i].left),
                                  node_name(&selection, merges[i].right),
                                  Float8GetDatum(merges[i].height), Int64GetDatum(merges[i].size)});
    return (Datum)0;
}

static int read_groups(FunctionCallInfo fcinfo, int argument, const RkSelection *selection)
{
    check_not_null(argument_at(fcinfo, argument), "groups");

    int64 groups = PG_GETARG_INT64(argument);
    int left_out = selection->model->cluster_count - selection->count;

    if (groups < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("groups must be at least 1, not %lld", (long long)groups));
    if (groups > selection->count)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("groups must be at most the number of clusters, %d, not %lld",
                       selection->count, (long long)groups),
                left_out > 0 ? errhint("A min_size below %lld would include up to %d more.",
                                       (long long)selection->min_size, left_out)
                             : 0);
    return (int)groups;
}

PG_FUNCTION_INFO_V1(ringkm_cut);
Datum ringkm_cut(PG_FUNCTION_ARGS)
{
    RkLinkage linkage = read_linkage(fcinfo, 3);

    InitMaterializedSRF(fcinfo, 0);
    if (PG_ARGISNULL(0))
        return (Datum)0;

    Model model = read_model(fcinfo, 0);
    RkSelection selection = shape_select(&model, fcinfo, 2);
    int groups = read_groups(fcinfo, 1, &selection);
    const int32 *group_ids = shape_cut(&selection, shape_tree(&selection, linkage), groups);

    for (int item = 0; item < selection.count; item++)
        put_row(fcinfo, (Datum[]){Int32GetDatum(rk_selected(&selection, item)->number),
                                  Int32GetDatum(group_ids[item])});
    return (Datum)0;
}
