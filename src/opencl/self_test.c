/*
 * self_test.c: a small search whose answers are known, with ragged tiles and more than one step.
 */
#include <math.h>
#include <stdlib.h>

#include "opencl/engine.h"

#define ROWS (RK_SWEEP_TILE + 3)
#define CENTERS (RK_SWEEP_TILE + 13)
#define VALUES (2 * RK_DEVICE_STEP)
#define WIDTH 2

typedef struct Vector {
    RkVectorHead head;
    int16_t values[VALUES];
} Vector;

static int planted_center(int row)
{
    return row * 37 % CENTERS;
}

static void make_vector(Vector *vector, int center, int slot)
{
    unsigned short state[3] = {0x5eed, (unsigned short)(center * 7919), (unsigned short)center};
    double square = 0;

    for (int i = 0; i < VALUES; i++) {
        vector->values[i] = (int16_t)(jrand48(state) % 2800);
        square += vector->values[i] * vector->values[i];
    }
    vector->head = (RkVectorHead){
        .terms = {.square = (float)square * (1 - 0x1p-19F), .step = 1, .length = sqrtf(square)},
        .radius = INFINITY,
        .slot = (uint32_t)slot};
}

static bool found_planted(const char *answers)
{
    for (int row = 0; row < ROWS; row++) {
        int32_t shortlist[WIDTH];

        memcpy(shortlist, answers + rk_answer_bytes(WIDTH) * row + sizeof(float), sizeof shortlist);
        if (shortlist[0] != planted_center(row) || shortlist[1] != RK_NO_MORE)
            return false;
    }
    return true;
}

static void read_top_lists(const Engine *engine, const RkRequest *request, Trace *trace)
{
    trace->bytes = top_list_bytes(engine, request);
    trace->top_lists = malloc(trace->bytes);
    check(trace->top_lists ? clEnqueueReadBuffer(engine->queue, engine->top_lists.memory, CL_TRUE,
                                                 0, trace->bytes, trace->top_lists, 0, NULL, NULL)
                           : CL_OUT_OF_HOST_MEMORY,
          "testing the kernels");
}

bool self_test(Engine *engine, Trace *trace)
{
    static Vector centers[CENTERS], rows[ROWS];
    const RkRequest sending = {.table = 0, .capacity = CENTERS, .values = VALUES, .sent = CENTERS};
    const RkRequest searching = {.table = 1,
                                 .capacity = ROWS,
                                 .values = VALUES,
                                 .sent = ROWS,
                                 .searched = ROWS,
                                 .centers = CENTERS,
                                 .width = WIDTH};

    for (int center = 0; center < CENTERS; center++)
        make_vector(&centers[center], center, center);
    for (int row = 0; row < ROWS; row++)
        make_vector(&rows[row], planted_center(row), row);
    /* So that a sweep that writes nothing cannot pass on what the last one left. */
    if (engine->top_lists.memory)
        check(clEnqueueFillBuffer(engine->queue, engine->top_lists.memory, &(cl_uint){},
                                  sizeof(cl_uint), 0, engine->top_lists.bytes, 0, NULL, NULL),
              "testing the kernels");

    trace->error = run_request(engine, &sending, (char *)centers);
    if (trace->error == CL_SUCCESS)
        trace->error = run_request(engine, &searching, (char *)rows);

    const bool passed = trace->error == CL_SUCCESS && found_planted((const char *)rows);

    if (passed)
        read_top_lists(engine, &searching, trace);
    free_table(&engine->tables[0]);
    free_table(&engine->tables[1]);
    return passed;
}
