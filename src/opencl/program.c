/*
 * program.c: builds the kernels, and keeps a fast kind only if it does what the portable one does.
 *
 * RINGKM_OPENCL_KERNEL in the environment names the only fast kind to try, or portable for none.
 */
#include <stdio.h>
#include <stdlib.h>

#include "opencl/engine.h"

static bool is_nvidia(cl_device_id device)
{
    return has_extension(device, "cl_nv_device_attribute_query");
}

static bool is_amd(cl_device_id device)
{
    return has_extension(device, "cl_amd_device_attribute_query");
}

static bool is_worth_trying(cl_device_id device, RkKernelKind kind)
{
    const char *only = getenv("RINGKM_OPENCL_KERNEL");

    if (only)
        return strcmp(only, rk_kernel_name(kind)) == 0;
    return is_nvidia(device) ||
           (kind == RK_KERNEL_DOT &&
            (has_extension(device, "cl_khr_integer_dot_product") || is_amd(device)));
}

/* Khronos's dot product is declared under a feature macro, and those came with OpenCL C 3.0. */
static const char *language(cl_device_id device, RkKernelKind kind)
{
    const bool is_khronos = kind == RK_KERNEL_DOT && !is_nvidia(device) && !is_amd(device) &&
                            has_extension(device, "cl_khr_integer_dot_product");

    return is_khronos ? "CL3.0" : "CL1.2";
}

/* Standard error is the server's log. */
static void log_build(const Engine *engine, cl_program program)
{
    static char text[1 << 16];

    if (clGetProgramBuildInfo(program, engine->device, CL_PROGRAM_BUILD_LOG, sizeof text, text,
                              NULL) == CL_SUCCESS)
        (void)fprintf(stderr, "ringkm-opencl: %.2000s\n", text);
}

static cl_kernel create_kernel(cl_program program, const char *name)
{
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, name, &error);

    check(error, "creating a kernel");
    return kernel;
}

static cl_int build(Engine *engine, RkKernelKind kind)
{
    static const char *const macros[] = {[RK_KERNEL_PORTABLE] = "KERNEL_PORTABLE",
                                         [RK_KERNEL_DOT] = "KERNEL_DOT",
                                         [RK_KERNEL_TENSOR] = "KERNEL_TENSOR"};
    const char *source = kernel_source;
    char options[128];
    cl_int error;
    cl_program program = clCreateProgramWithSource(engine->context, 1, &source, NULL, &error);

    check(error, "loading the kernels");
    (void)snprintf(options, sizeof options, "-cl-std=%s -w -D%s%s%s",
                   language(engine->device, kind), macros[kind],
                   is_nvidia(engine->device) ? " -DNVIDIA" : "",
                   engine->info.type == RK_DEVICE_CPU ? " -DKEEP_LOOPS" : "");
    error = clBuildProgram(program, 1, &engine->device, options, NULL, NULL);
    if (error == CL_SUCCESS)
        engine->kernels = (Kernels){create_kernel(program, "take"), create_kernel(program, "sweep"),
                                    create_kernel(program, "shortlist")};
    else if (kind == RK_KERNEL_PORTABLE)
        log_build(engine, program);
    clReleaseProgram(program);
    return error;
}

static bool adopt(Engine *engine, RkKernelKind kind, const Trace *expected)
{
    const Kernels portable = engine->kernels;
    Trace trace = {};
    const bool built = build(engine, kind) == CL_SUCCESS;
    const bool agrees = built && self_test(engine, &trace) &&
                        memcmp(trace.top_lists, expected->top_lists, expected->bytes) == 0;

    free(trace.top_lists);
    if (agrees)
        return true;
    (void)fprintf(stderr, "ringkm-opencl: the %s kernel %s on %s, and is not used\n",
                  rk_kernel_name(kind), built ? "fails its self-test" : "does not build",
                  engine->info.name);
    engine->kernels = portable;
    return false;
}

RkKernelKind open_engine(Engine *engine, cl_device_id device)
{
    RkKernelKind kind = RK_KERNEL_KINDS - 1;
    Trace expected = {};
    cl_int error;

    engine->device = device;
    engine->info = describe_device(device);
    check_work_groups(device);
    engine->context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error, "opening the device");
    engine->queue = clCreateCommandQueue(engine->context, device, 0, &error);
    check(error, "opening the device");
    check(build(engine, RK_KERNEL_PORTABLE), "building the kernels");
    if (!self_test(engine, &expected)) {
        /* Many drivers allocate at a buffer's first use, so a full device shows only here. */
        check(expected.error, "testing the kernels");
        give_up(RK_REPLY_FAILED, "%s fails the self-test", engine->info.name);
    }
    while (kind > RK_KERNEL_PORTABLE &&
           !(is_worth_trying(device, kind) && adopt(engine, kind, &expected)))
        kind--;
    free(expected.top_lists);
    return kind;
}
