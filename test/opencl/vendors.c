/*
 * vendors.c: whether the helper gets each vendor's fast kernel, with clang standing in for drivers.
 *
 * It is linked with program.c alone, and mocks all that this calls.
 */
#include <stdio.h>
#include <stdlib.h>

#include "opencl/engine.h"

typedef struct Vendor {
    const char *name, *extensions, *target;
    RkKernelKind expected;
} Vendor;

#define KHRONOS "cl_khr_integer_dot_product"
#define AMD "cl_amd_device_attribute_query"
#define AMD_TARGET "amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib"

static const Vendor vendors[] = {
    {"plain", "", "spir64", RK_KERNEL_PORTABLE},
    {"Khronos", KHRONOS, "spir64", RK_KERNEL_DOT},
    {"AMD", AMD, AMD_TARGET, RK_KERNEL_DOT},
    {"AMD with Khronos", AMD " " KHRONOS, AMD_TARGET, RK_KERNEL_DOT},
    {"NVIDIA", "cl_nv_device_attribute_query " KHRONOS, "nvptx64--nvidiacl", RK_KERNEL_TENSOR}};

static const Vendor *vendor;
static const char *clang;

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *), void *user_data)
{
    char command[1024];

    (void)snprintf(command, sizeof command, "%s -x cl -target %s %s -S -emit-llvm -o /dev/null -",
                   clang, vendor->target, options);

    FILE *compiler = popen(command, "w"); /* NOLINT(bugprone-command-processor): a fixed command */

    if (compiler == NULL)
        return CL_COMPILER_NOT_AVAILABLE;
    (void)fputs(kernel_source, compiler);
    return pclose(compiler) == 0 ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

bool has_extension(cl_device_id device, const char *name)
{
    return strstr(vendor->extensions, name) != NULL;
}

static void *no_object(cl_int *error)
{
    *error = CL_SUCCESS;
    return NULL;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices,
                           void (*pfn_notify)(const char *, const void *, size_t, void *),
                           void *user_data, cl_int *errcode_ret)
{
    return no_object(errcode_ret);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret)
{
    return no_object(errcode_ret);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    return no_object(errcode_ret);
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    return no_object(errcode_ret);
}

/* clang has printed its own log. */
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info param_name, size_t param_value_size,
                             void *param_value, size_t *param_value_size_ret)
{
    return CL_INVALID_PROGRAM;
}

cl_int clReleaseProgram(cl_program program)
{
    return CL_SUCCESS;
}

RkDeviceInfo describe_device(cl_device_id device)
{
    return (RkDeviceInfo){.name = "a mock device", .type = RK_DEVICE_GPU};
}

void check_work_groups(cl_device_id device)
{
}

bool self_test(Engine *engine, Trace *trace)
{
    *trace = (Trace){.top_lists = calloc(1, 1), .bytes = 1};
    return trace->top_lists != NULL;
}

void give_up(RkReplyStatus status, const char *format, ...)
{
    printf("FAILED: the helper gives up on %s\n", vendor->name);
    exit(EXIT_FAILURE);
}

void check(cl_int error, const char *doing)
{
    if (error != CL_SUCCESS)
        give_up(RK_REPLY_FAILED, "%s", doing);
}

int main(int argc, char **argv)
{
    static Engine engine;
    int status = EXIT_SUCCESS;

    clang = argc > 1 ? argv[1] : "clang";
    for (vendor = vendors; vendor < vendors + sizeof vendors / sizeof *vendors; vendor++) {
        const RkKernelKind kind = open_engine(&engine, NULL);

        printf("%s: %s gets the %s kernel\n", kind == vendor->expected ? "ok" : "FAILED",
               vendor->name, rk_kernel_name(kind));
        if (kind != vendor->expected)
            status = EXIT_FAILURE;
    }
    return status;
}
