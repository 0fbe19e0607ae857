/*
 * view.c: the SQL functions that draw a model.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "view/scene.h"

typedef void (*Picture)(StringInfo svg, Scene *scene);

static Picture find_picture(const char *kind)
{
    static const struct {
        const char *kind;
        Picture draw;
    } pictures[] = {
        {"map", draw_map}, {"sizes", draw_sizes}, {"tree", draw_tree}, {"centers", draw_centers}};

    for (size_t i = 0; i < lengthof(pictures); i++) {
        if (pg_strcasecmp(kind, pictures[i].kind) == 0)
            return pictures[i].draw;
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("there is no plot of kind \"%s\"", kind),
            errhint("The kinds are \"map\", \"sizes\", \"tree\" and \"centers\"."));
}

PG_FUNCTION_INFO_V1(ringkm_plot);
Datum ringkm_plot(PG_FUNCTION_ARGS)
{
    enum { MODEL, KIND, MIN_SIZE };

    if (PG_ARGISNULL(MODEL) || PG_ARGISNULL(KIND))
        PG_RETURN_NULL();

    Picture draw = find_picture(text_to_cstring(PG_GETARG_TEXT_PP(KIND)));
    Model model = model_open(PG_GETARG_STORED_MODEL(MODEL));
    RkSelection chosen = shape_select(&model, fcinfo, MIN_SIZE);
    Scene scene = scene_open(&model, &chosen, NULL);
    StringInfoData svg;

    initStringInfo(&svg);
    draw(&svg, &scene);
    PG_RETURN_TEXT_P(cstring_to_text_with_len(svg.data, svg.len));
}

PG_FUNCTION_INFO_V1(ringkm_report);
Datum ringkm_report(PG_FUNCTION_ARGS)
{
    enum { MODEL, TITLE, MIN_SIZE, ANCHOR };

    if (PG_ARGISNULL(MODEL))
        PG_RETURN_NULL();

    Model model = model_open(PG_GETARG_STORED_MODEL(MODEL));
    Model anchor = PG_ARGISNULL(ANCHOR) ? model : model_open(PG_GETARG_STORED_MODEL(ANCHOR));
    RkSelection chosen = shape_select(&model, fcinfo, MIN_SIZE);
    Scene scene = scene_open(&model, &chosen, PG_ARGISNULL(ANCHOR) ? NULL : &anchor);
    StringInfoData page;

    initStringInfo(&page);
    write_page(&page, &scene,
               PG_ARGISNULL(TITLE) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(TITLE)));
    PG_RETURN_TEXT_P(cstring_to_text_with_len(page.data, page.len));
}
