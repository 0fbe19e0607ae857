/*
 * page_data.c: what the report's script knows of the clusters. clusters.js reads it.
 *
 * It holds only numbers and base64, so nothing in it can end the element that it is written in.
 */
#include "postgres.h"

#include <math.h>

#include "common/base64.h"
#include "miscadmin.h"

#include "pg/json/json.h"
#include "view/scene.h"

/*
 * A center's values are rounded to whole multiples of its largest magnitude divided by levels.
 * The first of these whose bytes suffice is used.
 */
static const struct {
    double levels;
    int bytes;
} precisions[] = {{1e12, 100000}, {1e4, 400000}, {1e3, 3000000}, {1e2, PG_INT32_MAX}};

/* Seven bits to a byte, lowest first. All but the last byte have their top bit set. */
static void put_number(StringInfo bytes, uint64 number)
{
    for (; number >= 128; number /= 128)
        appendStringInfoCharMacro(bytes, (char)(128 + number % 128));
    appendStringInfoCharMacro(bytes, (char)number);
}

/* A multiple m is 2 m, or -2 m - 1 if it is negative. A 0 is followed by a count of zeros. */
static double put_center(StringInfo bytes, const RkModel *model, const RkCluster *cluster,
                         double levels)
{
    const double *values = model->values + cluster->first_value;
    bool dense = cluster->stored == (uint32)model->dims;
    double top = 0;
    uint32 next = 0;

    for (uint32 i = 0; i < cluster->stored; i++)
        top = Max(top, fabs(values[i]));
    for (uint32 i = 0; i < cluster->stored && top > 0; i++) {
        int64 multiple = llrint(values[i] / top * levels);
        uint32 element = dense ? i : model->indices[cluster->first_index + i];

        if (multiple == 0)
            continue;
        if (element > next) {
            put_number(bytes, 0);
            put_number(bytes, element - next);
        }
        put_number(bytes, multiple > 0 ? 2 * multiple : -2 * multiple - 1);
        next = element + 1;
    }
    return top;
}

/* Seven digits are more than the page shows. */
static void write_rounded(JsonWriter *writer, double value)
{
    char digits[32];

    snprintf(digits, sizeof(digits), "%.7g", value);
    json_write_token(writer, NULL, digits);
}

static void write_base64(JsonWriter *writer, const char *key, const StringInfoData *bytes)
{
    int length = pg_b64_enc_len(bytes->len);
    char *quoted = palloc0(length + 3);

    quoted[0] = '"';
    length = pg_b64_encode((void *)bytes->data, bytes->len, quoted + 1, length);
    quoted[length + 1] = '"';
    json_write_token(writer, key, quoted);
}

static void write_clusters(JsonWriter *writer, const RkSelection *drawn)
{
    double *tops = palloc(sizeof(double) * drawn->count);
    int *ends = palloc(sizeof(int) * drawn->count);
    int precision = -1;
    StringInfoData bytes;

    initStringInfo(&bytes);
    do {
        precision++;
        resetStringInfo(&bytes);
        for (int i = 0; i < drawn->count && bytes.len <= precisions[precision].bytes; i++) {
            CHECK_FOR_INTERRUPTS();
            tops[i] = put_center(&bytes, drawn->model, rk_selected(drawn, i),
                                 precisions[precision].levels);
            ends[i] = bytes.len;
        }
    } while (bytes.len > precisions[precision].bytes);

    json_write_double(writer, "levels", precisions[precision].levels);
    json_write_open(writer, "clusters", "[");
    for (int i = 0; i < drawn->count; i++) {
        json_write_open(writer, NULL, "[");
        json_write_integer(writer, NULL, rk_selected(drawn, i)->number);
        json_write_integer(writer, NULL, rk_selected(drawn, i)->size);
        write_rounded(writer, rk_selected(drawn, i)->radius);
        json_write_double(writer, NULL, tops[i]);
        json_write_integer(writer, NULL, ends[i]);
        json_write_close(writer, "]");
    }
    json_write_close(writer, "]");
    write_base64(writer, "centers", &bytes);
}

static void write_merges(JsonWriter *writer, const RkMerge *merges, int count)
{
    json_write_open(writer, "merges", "[");
    for (int i = 0; i < count; i++) {
        json_write_open(writer, NULL, "[");
        json_write_integer(writer, NULL, merges[i].left);
        json_write_integer(writer, NULL, merges[i].right);
        write_rounded(writer, merges[i].height);
        json_write_close(writer, "]");
    }
    json_write_close(writer, "]");
}

void write_page_data(StringInfo page, Scene *scene)
{
    const RkModel *model = &scene->model->core;
    JsonWriter writer = json_writer_start();

    json_write_open(&writer, NULL, "{");
    json_write_integer(&writer, "rows", model->rows);
    json_write_integer(&writer, "dims", model->dims);
    json_write_integer(&writer, "splitAt", model->options.split_at);
    write_merges(&writer, scene_merges(scene), scene->drawn.count - 1);
    write_clusters(&writer, &scene->drawn);
    json_write_close(&writer, "}");
    appendBinaryStringInfo(page, writer.text.data, writer.text.len);
}
