/*
 * engine.c: tables in device memory, and the launches that make up a request.
 */
#include "opencl/engine.h"

/* In a work-group of the kernels that give each vector one item. */
#define VECTOR_ITEMS 64
/* The sweep is split by centers until each compute unit has this many work-groups. */
#define GROUPS_PER_UNIT 4

typedef struct Argument {
    size_t size;
    const void *value;
} Argument;

#define BUFFER(memory) ((Argument){sizeof(cl_mem), &(memory)})
#define NUMBER(number) ((Argument){sizeof(number), &(number)})
/* The list ends with an empty argument. */
#define ARGUMENTS(...) ((const Argument[]){__VA_ARGS__, {0, NULL}})

static size_t groups_for(size_t count, size_t each)
{
    return (count + each - 1) / each;
}

static cl_int launch(const Engine *engine, cl_kernel kernel, size_t groups, size_t items,
                     size_t parts, const Argument *arguments)
{
    for (cl_uint i = 0; arguments[i].value; i++)
        check(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value),
              "setting a kernel's arguments");
    return clEnqueueNDRangeKernel(engine->queue, kernel, 2, NULL, (size_t[]){groups * items, parts},
                                  (size_t[]){items, 1}, 0, NULL, NULL);
}

static cl_mem allocate(const Engine *engine, size_t bytes)
{
    cl_int error;
    cl_mem memory = clCreateBuffer(engine->context, CL_MEM_READ_WRITE, bytes, NULL, &error);

    check(error, "allocating device memory");
    return memory;
}

static void make_room(const Engine *engine, Scratch *scratch, size_t bytes)
{
    if (bytes <= scratch->bytes)
        return;
    if (scratch->memory)
        clReleaseMemObject(scratch->memory);
    *scratch = (Scratch){allocate(engine, bytes), bytes};
}

void free_table(Table *table)
{
    if (table->capacity == 0)
        return;
    clReleaseMemObject(table->vectors);
    clReleaseMemObject(table->bytes);
    clReleaseMemObject(table->byte_terms);
    *table = (Table){};
}

static const Table *open_table(Engine *engine, const RkRequest *request)
{
    Table *table = &engine->tables[request->table];
    const size_t capacity = request->capacity;

    if (table->capacity == capacity && table->values == request->values)
        return table;
    free_table(table);
    *table =
        (Table){allocate(engine, capacity * rk_vector_bytes(request->values)),
                allocate(engine, capacity * request->values),
                allocate(engine, capacity * sizeof(RkRowHead)), request->capacity, request->values};
    return table;
}

static cl_int take(Engine *engine, const RkRequest *request, const char *buffer)
{
    const Table *table = open_table(engine, request);
    const size_t bytes = request->sent * rk_vector_bytes(request->values);

    make_room(engine, &engine->sent, bytes);
    check(clEnqueueWriteBuffer(engine->queue, engine->sent.memory, CL_TRUE, 0, bytes, buffer, 0,
                               NULL, NULL),
          "copying to the device");
    return launch(
        engine, engine->kernels.take, groups_for(request->sent, VECTOR_ITEMS), VECTOR_ITEMS, 1,
        ARGUMENTS(BUFFER(engine->sent.memory), NUMBER(request->sent), NUMBER(request->values),
                  BUFFER(table->vectors), BUFFER(table->bytes), BUFFER(table->byte_terms)));
}

static cl_uint parts_for(const Engine *engine, const RkRequest *request)
{
    const size_t wanted = groups_for((size_t)GROUPS_PER_UNIT * engine->info.compute_units,
                                     groups_for(request->searched, RK_SWEEP_TILE));
    const size_t tiles = groups_for(request->centers, RK_SWEEP_TILE);

    return (cl_uint)(wanted < tiles ? wanted : tiles);
}

size_t top_list_bytes(const Engine *engine, const RkRequest *request)
{
    return sizeof(cl_uint) * RK_TOP_LIST_WORDS * RK_TOP_LISTS * parts_for(engine, request) *
           request->searched;
}

static cl_int search(Engine *engine, const RkRequest *request, char *buffer)
{
    const Table *rows = &engine->tables[request->table];
    const Table *centers = &engine->tables[request->center_table];
    const cl_uint parts = parts_for(engine, request);
    const size_t answer_bytes = request->searched * rk_answer_bytes(request->width);

    make_room(engine, &engine->top_lists, top_list_bytes(engine, request));
    make_room(engine, &engine->answers, answer_bytes);

    cl_int error =
        launch(engine, engine->kernels.sweep, groups_for(request->searched, RK_SWEEP_TILE),
               RK_SWEEP_ITEMS, parts,
               ARGUMENTS(BUFFER(rows->bytes), BUFFER(rows->byte_terms), NUMBER(request->first),
                         NUMBER(request->searched), BUFFER(centers->bytes),
                         BUFFER(centers->byte_terms), NUMBER(request->centers),
                         NUMBER(request->values), BUFFER(engine->top_lists.memory)));

    if (error == CL_SUCCESS)
        error = launch(engine, engine->kernels.shortlist,
                       groups_for(request->searched, VECTOR_ITEMS), VECTOR_ITEMS, 1,
                       ARGUMENTS(BUFFER(rows->vectors), BUFFER(rows->byte_terms),
                                 NUMBER(request->first), NUMBER(request->searched),
                                 BUFFER(centers->vectors), BUFFER(centers->byte_terms),
                                 NUMBER(request->centers), NUMBER(request->values),
                                 BUFFER(engine->top_lists.memory), NUMBER(parts),
                                 NUMBER(request->width), NUMBER(request->margin),
                                 BUFFER(engine->answers.memory)));
    if (error == CL_SUCCESS)
        error = clEnqueueReadBuffer(engine->queue, engine->answers.memory, CL_TRUE, 0, answer_bytes,
                                    buffer, 0, NULL, NULL);
    return error;
}

cl_int run_request(Engine *engine, const RkRequest *request, char *buffer)
{
    const cl_int error = request->sent > 0 ? take(engine, request, buffer) : CL_SUCCESS;

    if (error != CL_SUCCESS)
        return error;
    return request->searched > 0 ? search(engine, request, buffer) : clFinish(engine->queue);
}
