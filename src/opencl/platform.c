/*
 * platform.c: the devices of all drivers, and what they say of themselves.
 */
#include <stdio.h>
#include <stdlib.h>

#include "opencl/engine.h"

#define MOST_PLATFORMS 16
#define LONGEST_NAME 1024

/* A driver without a device, or no driver at all, shows as an error and is none. */
int find_devices(cl_device_id devices[RK_MOST_DEVICES])
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0, count = 0;

    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS && count < RK_MOST_DEVICES; i++) {
        cl_uint found = 0;

        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, RK_MOST_DEVICES - count,
                           devices + count, &found) == CL_SUCCESS)
            count += found;
    }
    return count < RK_MOST_DEVICES ? (int)count : RK_MOST_DEVICES;
}

static void ask(cl_device_id device, cl_device_info what, size_t size, void *value)
{
    check(clGetDeviceInfo(device, what, size, value, NULL), "asking about a device");
}

RkDeviceInfo describe_device(cl_device_id device)
{
    RkDeviceInfo info = {};
    char name[LONGEST_NAME];
    cl_platform_id platform;
    cl_device_type type;

    ask(device, CL_DEVICE_NAME, sizeof name, name);
    (void)snprintf(info.name, sizeof info.name, "%.*s", (int)sizeof info.name - 1, name);
    ask(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform);
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL),
          "asking about a platform");
    (void)snprintf(info.platform, sizeof info.platform, "%.*s", (int)sizeof info.platform - 1,
                   name);
    ask(device, CL_DEVICE_TYPE, sizeof type, &type);
    info.type = type & CL_DEVICE_TYPE_CPU   ? RK_DEVICE_CPU
                : type & CL_DEVICE_TYPE_GPU ? RK_DEVICE_GPU
                                            : RK_DEVICE_OTHER;
    ask(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof info.compute_units, &info.compute_units);
    ask(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof info.memory, &info.memory);
    ask(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof info.largest_buffer, &info.largest_buffer);
    return info;
}

void check_work_groups(cl_device_id device)
{
    size_t items;

    ask(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof items, &items);
    if (items < RK_SWEEP_ITEMS)
        give_up(RK_REPLY_FAILED, "%s has work-groups of %zu items, and ringkm needs %d",
                describe_device(device).name, items, RK_SWEEP_ITEMS);
}

bool has_extension(cl_device_id device, const char *name)
{
    size_t size;

    check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &size), "asking about a device");

    char *extensions = calloc(size + 1, 1);

    check(extensions ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "asking about a device");
    ask(device, CL_DEVICE_EXTENSIONS, size, extensions);

    const bool found = extensions && strstr(extensions, name);

    free(extensions);
    return found;
}
