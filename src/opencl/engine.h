/*
 * engine.h: the parts of the helper program, which serves one device for one backend.
 *
 * A call that fails tells the backend and ends the program, so nothing here unwinds.
 */
#ifndef RINGKM_ENGINE_H
#define RINGKM_ENGINE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "core/device/protocol.h"

typedef struct Kernels {
    cl_kernel take, sweep, shortlist;
} Kernels;

typedef struct Table {
    cl_mem vectors, bytes, byte_terms;
    uint32_t capacity, values;
} Table;

/* It only grows. */
typedef struct Scratch {
    cl_mem memory;
    size_t bytes;
} Scratch;

typedef struct Engine {
    cl_device_id device;
    RkDeviceInfo info;
    cl_context context;
    cl_command_queue queue;
    Kernels kernels;
    Table tables[RK_MOST_TABLES];
    Scratch sent, top_lists, answers;
} Engine;

/* main.c */
[[noreturn]] void give_up(RkReplyStatus status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void check(cl_int error, const char *doing);

/* platform.c */
int find_devices(cl_device_id devices[RK_MOST_DEVICES]);
RkDeviceInfo describe_device(cl_device_id device);
void check_work_groups(cl_device_id device);
bool has_extension(cl_device_id device, const char *name);

/* program.c: builds the fastest kind of kernel that passes the self-test. */
RkKernelKind open_engine(Engine *engine, cl_device_id device);

/* engine.c. run_request returns the error of a launch, which may be a fast kernel's alone. */
cl_int run_request(Engine *engine, const RkRequest *request, char *buffer);
size_t top_list_bytes(const Engine *engine, const RkRequest *request);
void free_table(Table *table);

/* self_test.c: whether the engine's kernels find planted centers. The caller frees the trace. */
typedef struct Trace {
    char *top_lists;
    size_t bytes;
    cl_int error; /* of a launch */
} Trace;

bool self_test(Engine *engine, Trace *trace);

/* kernel_source.c */
extern const char kernel_source[];

#endif
